// SPDX-License-Identifier: GPL-2.0-only
#include "process/elf.h"
#include "process/python.h"

/* The structs of a version are final from its first release candidate on. */
#define LEVEL_CANDIDATE 0xc

/* Returns the first value of a variable's member, or 0 if the file does not have it. */
static u32 value_read(struct elf_file *f, u64 variable, u64 member)
{
	off_t at = variable ? (off_t)elf_offset_of(f, variable + member, ~0U) : 0;
	u32 value;

	return at && pread(f->fd, &value, sizeof(value), at) == sizeof(value) ? value : 0;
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

struct python_build python_build_read(int fd)
{
	static const struct python_layout layouts[] = PYTHON_LAYOUTS;
	struct elf_file f __cleanup(elf_file_close) = {};
	struct python_build b = { .support = PYTHON_FOLLOWED };
	struct python_layout *l = &b.layout;
	struct elf_table exports = {};
	u32 version, minor, code_size;
	u64 runtime;

	if (!elf_file_open(&f, fd, budget_limit, "", &(struct diag){}))
		exports = elf_table_read(&f, elf_section_of_type(&f, SHT_DYNSYM));
	if (!elf_symbol_address(exports, "PyEval_EvalCode"))
		return (struct python_build){ .support = PYTHON_ABSENT };
	version = value_read(&f, elf_symbol_address(exports, "Py_Version"), 0);
	minor = (version >> 16) - 0x300;
	if (minor >= ARRAY_SIZE(layouts) || !layouts[minor].thread_frame ||
	    (version >> 4 & 0xf) < LEVEL_CANDIDATE)
		return (struct python_build){ .support = PYTHON_OTHER_VERSION };
	*l = layouts[minor];
	runtime = elf_symbol_address(exports, "_PyRuntime");
	if (l->states_offsets) {
		l->runtime_interpreters = value_read(&f, runtime, l->runtime_interpreters);
		l->interpreter_next = value_read(&f, runtime, l->interpreter_next);
		l->interpreter_threads = value_read(&f, runtime, l->interpreter_threads);
	}
	/* In a free-threaded or 32-bit build, objects have headers of another size. */
	code_size =
		value_read(&f, elf_symbol_address(exports, "PyCode_Type"), PYTHON_TYPE_BASIC_SIZE);
	if (code_size != l->code_instructions || !runtime_locate(&f, runtime, &b.runtime))
		b.support = PYTHON_OTHER_BUILD;
	return b;
}
