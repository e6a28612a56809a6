// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <sys/stat.h>

#include "process/elf.h"
#include "process/needed.h"
#include "process/search.h"

/* Of a file's dynamic entries; the names of its libraries come first. */
#define ENTRIES_READ 256

struct search {
	struct needed *files;
	size_t count, room;
};

static bool is_open_already(const struct search *o, int fd)
{
	struct stat st, other;

	if (fstat(fd, &st))
		return false;
	for (size_t i = 0; i < o->count; i++)
		if (!fstat(o->files[i].fd, &other) && st.st_dev == other.st_dev &&
		    st.st_ino == other.st_ino)
			return true;
	return false;
}

static void library_open(struct search *o, const char *name)
{
	const char *program = o->files[0].path;
	char path[PATH_MAX], *kept;
	struct diag ignored;
	int fd;

	if (!*name || strpbrk(name, "/*?[\\"))
		return;
	if (!library_search(name, path))
		snprintf(path, sizeof(path), "%.*s%s", (int)(basename(program) - program), program,
			 name);
	fd = regular_file_open(path, &ignored);
	if (fd >= 0 && !is_open_already(o, fd) && (kept = strdup(path)))
		o->files[o->count++] = (struct needed){ fd, kept };
	else
		fd_close(&fd);
}

static void libraries_open(struct search *o, struct elf_file *f)
{
	GElf_Shdr header;
	Elf_Data *entries = elf_section_read(f, elf_section_of_type(f, SHT_DYNAMIC, &header));
	Elf_Data *names = entries ? elf_section_read(f, elf_getscn(f->elf, header.sh_link)) : NULL;
	GElf_Dyn entry;

	for (int i = 0; names && i < ENTRIES_READ && gelf_getdyn(entries, i, &entry); i++)
		if (entry.d_tag == DT_NEEDED && o->count < o->room)
			library_open(o, elf_string(names->d_buf, names->d_size, entry.d_un.d_val));
}

size_t needed_open(struct needed *files, size_t room)
{
	struct search o = { files, 1, room };
	struct diag ignored;
	struct elf_file f;

	for (size_t i = 0; i < o.count; i++) {
		if (!elf_file_open(&f, files[i].fd, budget_limit(), "", &ignored))
			libraries_open(&o, &f);
		elf_file_close(&f);
	}
	return o.count;
}
