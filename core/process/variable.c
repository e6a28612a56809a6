// SPDX-License-Identifier: GPL-2.0-only
#include "process/debug.h"
#include "process/mappings.h"
#include "process/variable.h"

static int table_find(struct elf_file *f, u32 type, const char *name, GElf_Sym *out)
{
	return elf_variable_find(elf_table_read(f, elf_section_of_type(f, type)), name,
				 strlen(name), out);
}

static int variable_task(struct message *given, struct message *answer, struct diag *d)
{
	const char *path = message_take_string(given), *name = message_take_string(given);
	int fd = regular_file_open(path, d), count;
	struct user_variable v = {};
	struct binary binary = {};
	struct debug_file debug;
	struct elf_file f;
	GElf_Sym sym;

	if (fd < 0 || fstat(fd, &v.file) || !realpath(path, v.path))
		return fd < 0 ? fd : diag_errno(d, errno, "cannot open %s", path);
	inspector_drop_privileges();
	if (elf_file_open(&f, fd, budget_limit(), path, d))
		return diag_code(d);
	count = table_find(&f, SHT_SYMTAB, name, &sym) ?: table_find(&f, SHT_DYNSYM, name, &sym);
	if (!count && debug_file_open(&debug, &f, "", path))
		count = table_find(&debug.elf, SHT_SYMTAB, name, &sym);
	if (count != 1 || binary_segments_read(&binary, &f) || !binary.code.count)
		return diag_fail(d, ENOENT, 0, "%s has %s \"%s\"; a thread's own cannot be watched",
				 path, count > 1 ? "several variables" : "no variable", name);
	v.address = sym.st_value;
	v.size = sym.st_size;
	v.code_shift = binary.code.items->address - binary.code.items->offset;
	message_put(answer, &v, sizeof(v));
	return 0;
}

int variable_find(const char *path, const char *name, struct user_variable *out, struct diag *d)
{
	struct message given = {}, answer __cleanup(message_free) = {};
	struct inspector in __cleanup(inspector_end) = {};
	const struct user_variable *found;

	message_put_string(&given, path);
	message_put_string(&given, name);
	if (inspector_run(&in, path, variable_task, &given, &answer, d))
		return diag_code(d);
	found = message_take(&answer, sizeof(*found));
	if (!found || !memchr(found->path, 0, sizeof(found->path)))
		return inspector_answer_refuse(path, d);
	*out = *found;
	return 0;
}

/* On an overlay and on btrfs, a mapping has another device than stat() gives. */
u64 variable_address_in(const struct user_variable *v, pid_t pid)
{
	struct maps_reader r = { .pid = pid };
	const struct mapping *m = &r.mapping;
	u64 address = 0;

	while (maps_read(&r))
		if (!address && m->inode == v->file.st_ino &&
		    (m->device == v->file.st_dev || streq(m->path, v->path)))
			address = m->start - m->offset - v->code_shift + v->address;
	return address;
}
