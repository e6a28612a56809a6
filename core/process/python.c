// SPDX-License-Identifier: GPL-2.0-only
#include "process/elf.h"
#include "process/python.h"

/* The structs of a version are final from its first release candidate on. */
#define LEVEL_CANDIDATE 0xc

/* Returns the address of what the file exports by that name, even if it is stripped; or 0. */
static u64 export_find(struct elf_table table, const char *name)
{
	GElf_Sym sym;

	for (int i = 0; table.names && gelf_getsym(table.entries, i, &sym); i++)
		if (sym.st_shndx && streq(elf_name(table.names, sym.st_name), name))
			return sym.st_value;
	return 0;
}

/* Returns the first value of a variable's member, or 0 if the file does not have it. */
static u32 value_read(struct elf_file *f, int fd, u64 variable, u64 offset)
{
	u64 at = variable + offset;
	GElf_Phdr h;
	u32 value;

	for (int i = 0; variable && gelf_getphdr(f->elf, i, &h); i++)
		if (h.p_type == PT_LOAD && at - h.p_vaddr < h.p_filesz &&
		    pread(fd, &value, 4, (off_t)(at - h.p_vaddr + h.p_offset)) == 4)
			return value;
	return 0;
}

/* Returns false unless one bias holds for all the code, since a frame can lie in any of it. */
static bool runtime_locate(struct elf_file *f, u64 address, u64 *out)
{
	GElf_Phdr h;

	for (int i = 0; gelf_getphdr(f->elf, i, &h); i++) {
		if (h.p_type != PT_LOAD || !(h.p_flags & PF_X))
			continue;
		if (*out && *out != address - h.p_vaddr + h.p_offset)
			return false;
		*out = address - h.p_vaddr + h.p_offset;
	}
	return address;
}

static enum python_support build_read(struct elf_file *f, int fd, struct python_build *b)
{
	static const struct python_layout layouts[] = PYTHON_LAYOUTS;
	struct elf_table exports = elf_table_read(f, elf_section_of_type(f, SHT_DYNSYM));
	struct python_layout *l = &b->layout;
	u32 version, minor, code_size;
	u64 runtime;

	if (!export_find(exports, "PyEval_EvalCode"))
		return PYTHON_ABSENT;
	version = value_read(f, fd, export_find(exports, "Py_Version"), 0);
	minor = (version >> 16) - 0x300;
	if (minor >= ARRAY_SIZE(layouts) || !layouts[minor].thread_frame ||
	    (version >> 4 & 0xf) < LEVEL_CANDIDATE)
		return PYTHON_OTHER_VERSION;
	*l = layouts[minor];
	runtime = export_find(exports, "_PyRuntime");
	if (l->states_offsets) {
		l->runtime_interpreters = value_read(f, fd, runtime, l->runtime_interpreters);
		l->interpreter_next = value_read(f, fd, runtime, l->interpreter_next);
		l->interpreter_threads = value_read(f, fd, runtime, l->interpreter_threads);
	}
	/* In a free-threaded or 32-bit build, objects have headers of another size. */
	code_size = value_read(f, fd, export_find(exports, "PyCode_Type"), PYTHON_TYPE_BASIC_SIZE);
	if (code_size != l->code_instructions || !runtime_locate(f, runtime, &b->runtime))
		return PYTHON_OTHER_BUILD;
	return PYTHON_FOLLOWED;
}

struct python_build python_build_read(int fd)
{
	struct python_build build = {};
	struct diag ignored;
	struct elf_file f;

	if (!elf_file_open(&f, fd, budget_limit(), "", &ignored))
		build.support = build_read(&f, fd, &build);
	elf_file_close(&f);
	return build;
}
