core_sources = files(
  'base/arena.c', 'base/base.c', 'base/budget.c', 'base/diag.c', 'base/digits.c',
  'base/escape.c', 'base/events.c', 'base/index.c', 'base/mount_lock.c', 'base/number.c',
  'base/spool.c', 'base/suggest.c', 'base/text.c', 'base/vec.c', 'base/worker.c',

  'kernel/arch' / processor + '.c', 'kernel/arch' / processor + '_code.c',
  'kernel/arch/registers.c',
  'kernel/declaration.c',
  'kernel/ctype.c', 'kernel/kernel.c', 'kernel/ksyms.c', 'kernel/ksyms_past.c',
  'kernel/ksyms_read.c', 'kernel/modules.c', 'kernel/syscalls.c',
  'kernel/system.c', 'kernel/tracepoints.c', 'kernel/types.c',

  'process/cgroup_names.c', 'process/container.c', 'process/users.c',
  'process/binary.c', 'process/cfi.c', 'process/debug.c', 'process/demangle.c', 'process/elf.c',
  'process/files.c', 'process/frames.c', 'process/inspector.c', 'process/jit.c',
  'process/golang.c', 'process/infer.c', 'process/notes.c',
  'process/mappings.c', 'process/message.c', 'process/opened.c',
  'process/process.c', 'process/python.c', 'process/python_names.c', 'process/search.c',
  'process/dwarf/answer.c', 'process/dwarf/body.c', 'process/dwarf/entries.c',
  'process/dwarf/file.c', 'process/dwarf/kernel.c', 'process/dwarf/location.c',
  'process/dwarf/lines.c', 'process/dwarf/places.c',
  'process/dwarf/runs.c', 'process/dwarf/search.c', 'process/dwarf/types.c',
  'process/dwarf/variables.c',
  'process/unwind.c', 'process/usdt.c', 'process/usyms.c', 'process/variable.c',

  'record/aggregate.c', 'record/buffer.c', 'record/field.c', 'record/flags.c', 'record/flatten.c',
  'record/parts.c', 'record/fast_field.c', 'record/layout.c', 'record/names.c',
  'record/pretty.c', 'record/pretty_record.c',
  'record/record.c', 'record/sink.c', 'record/stack.c',
  'record/tree.c', 'record/types.c',

  'bpf/code.c', 'bpf/features.c', 'bpf/link.c', 'bpf/load.c', 'bpf/maps.c', 'bpf/offsets.c',
  'bpf/orc.c', 'bpf/programs.c', 'bpf/simplify.c',

  'lang/arguments.c', 'lang/check.c', 'lang/compute.c', 'lang/constants.c', 'lang/glob.c',
  'lang/kept.c', 'lang/lines.c', 'lang/lookup.c', 'lang/members.c', 'lang/network.c', 'lang/node.c',
  'lang/locals.c', 'lang/location.c',
  'lang/operand.c', 'lang/operators.c', 'lang/owner.c',
  'lang/parse_clauses.c', 'lang/parse_expr.c', 'lang/parse_leaf.c',
  'lang/plan.c', 'lang/print.c', 'lang/scan.c', 'lang/spans.c', 'lang/system.c', 'lang/task.c', 'lang/tree.c',
  'lang/cgroup.c', 'lang/global.c', 'lang/typing.c', 'lang/variables.c',

  'compile/arithmetic.c', 'compile/call.c', 'compile/expr.c', 'compile/hit.c', 'compile/output.c',
  'compile/program.c', 'compile/read.c', 'compile/scope.c', 'compile/select.c', 'compile/span.c',
  'compile/store.c', 'compile/submit.c', 'compile/syscall.c', 'compile/table.c', 'compile/text.c',
  'compile/tree.c',

  'state/buckets.c', 'state/calls.c', 'state/collect.c', 'state/dict.c', 'state/entries.c',
  'state/interval.c', 'state/open.c', 'state/pieces.c', 'state/print.c', 'state/rows.c',
  'state/pretty_rows.c',
  'state/span.c', 'state/table.c', 'state/totals.c', 'state/unfinished.c', 'state/user_map.c',

  'source/attachment.c', 'source/clock.c', 'source/definition.c', 'source/fentry.c',
  'source/functions.c', 'source/kprobe/events.c', 'source/kprobe/fields.c',
  'source/kprobe/kprobe.c', 'source/kprobe/multi.c',
  'source/kprobe/tree.c', 'source/links.c',
  'source/object/bodies.c', 'source/object/buffers.c',
  'source/object/calls.c', 'source/object/dwarf.c', 'source/object/link.c', 'source/object/maps.c',
  'source/object/object.c', 'source/object/places.c',
  'source/object/prologue.c', 'source/object/remarks.c',
  'source/object/result.c', 'source/object/source.c', 'source/object/stacks.c',
  'source/object/uprobes.c', 'source/object/usage.c', 'source/object/variables.c',
  'source/kernel_spots.c', 'source/listing.c', 'source/spots.c', 'source/uprobe/findings.c',
  'source/uprobe/spots.c',
  'source/probed.c', 'source/registers.c', 'source/renewal.c', 'source/sites.c',
  'source/sampler.c', 'source/watch.c',
  'source/sources.c', 'source/syscall/catalog.c', 'source/syscall/prototype.c',
  'source/syscall/rows.c', 'source/syscall/syscall.c',
  'source/target.c', 'source/tracepoint/fields.c', 'source/tracepoint/hints.c',
  'source/tracepoint/tracepoint.c', 'source/uprobe/attach.c', 'source/uprobe/code.c',
  'source/uprobe/context.c', 'source/uprobe/entry.c', 'source/uprobe/file.c',
  'source/uprobe/functions.c', 'source/uprobe/linkage.c',
  'source/uprobe/list.c', 'source/uprobe/match.c', 'source/uprobe/traps.c',
  'source/uprobe/ways.c', 'source/uprobe/uprobe.c', 'source/uprobe/usdt.c',
  'source/uprobe/usdt_sites.c', 'source/words.c',

  'stream/cursor.c', 'stream/drain.c', 'stream/history.c', 'stream/inlet.c', 'stream/module.c',
  'stream/reader.c', 'stream/ringbuf.c', 'stream/snapshot.c', 'stream/spared.c', 'stream/store.c',

  'export/datevent.c', 'export/datpages.c', 'export/flame.c', 'export/metrics.c',
  'export/perfetto.c', 'export/tar.c', 'export/tracedat.c', 'export/trees.c',

  'host/cgroups.c', 'host/host.c', 'host/hotplug.c', 'host/paths.c', 'host/pids.c',
  'host/pipeline.c', 'host/preloader.c', 'host/scope.c', 'host/unwinder.c',

  'instance/arming.c', 'instance/batch.c', 'instance/commands.c', 'instance/counts.c',
  'instance/cpus.c', 'instance/define.c', 'instance/follow.c', 'instance/inlets.c',
  'instance/instance.c', 'instance/instant.c', 'instance/intervals.c', 'instance/mappings.c',
  'instance/modules.c', 'instance/named.c', 'instance/owners.c',
  'instance/probe.c', 'instance/refusal.c', 'instance/report.c', 'instance/report_counts.c',
  'instance/report_listings.c', 'instance/report_records.c', 'instance/report_state.c',
  'instance/report_tables.c',
  'instance/formers.c', 'instance/scope_files.c',
  'instance/rings.c', 'instance/session.c', 'instance/span_maps.c', 'instance/spans.c',
  'instance/stream.c', 'instance/tracer.c',
)
embed = find_program('embed')
core_sources += custom_target('flame_script.c', input: 'export/flame_script.js',
  output: 'flame_script.c', capture: true, command: [embed, '@INPUT@'])
syscall_headers = {'syscalls_native': 'asm/unistd.h'}
if processor == 'x86_64'
  syscall_headers += {'syscalls_32': 'asm/unistd_32.h'}
endif
foreach name, header : syscall_headers
  core_sources += custom_target(name + '.c', output: name + '.c', capture: true,
    command: [find_program('kernel/list-syscalls'), name, header, cc.cmd_array()])
endforeach
subdir('source/object')
runtime = custom_target('runtime_object', input: 'runtime/all.bpf.c',
  output: 'runtime_object.bin', depfile: 'runtime_object.d',
  command: bpf_compile + ['-g0', '-mcpu=v2', '-Wextra', '-Wno-unused-parameter',
    '-Wno-missing-field-initializers', '-fno-addrsig',
    '-I' + meson.current_source_dir(), '-include', 'kernel/arch' / processor + '.h',
    '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
core_sources += custom_target('runtime_object.c', input: runtime, output: 'runtime_object.c',
  capture: true, command: [embed, '@INPUT@'])

core_includes = [include_directories('.'), public_includes]
core = declare_dependency(
  link_with: static_library('core', core_sources, pic: false,
    include_directories: core_includes, dependencies: libraries),
  include_directories: core_includes,
  dependencies: libraries)
