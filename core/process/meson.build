core_sources += files(
  'binary.c', 'cfi.c', 'cgroup_names.c', 'container.c', 'debug.c', 'demangle.c',
  'dwarf/body.c', 'dwarf/entries.c', 'dwarf/file.c', 'dwarf/lines.c',
  'dwarf/location.c', 'dwarf/runs.c', 'dwarf/search.c', 'dwarf/types.c',
  'dwarf/variables.c', 'elf.c', 'files.c', 'golang.c', 'infer.c', 'inspector.c',
  'jit.c', 'mappings.c', 'message.c', 'notes.c', 'opened.c', 'process.c', 'python.c',
  'python_names.c', 'search.c', 'unwind.c', 'users.c', 'usyms.c')
