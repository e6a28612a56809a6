// SPDX-License-Identifier: GPL-2.0-only
#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>

#include "kernel/arch/arch.h"
#include "process/elf.h"
#include "process/search.h"

#define CACHE_MAGIC "glibc-ld.so.cache1.1"
/* Only so many of a file's dynamic entries are read; the names of its libraries come first. */
#define ENTRIES_READ 256

/* ldconfig writes this. Names are at offsets in the file, and newer versions come first. */
struct cache_header {
	char magic[sizeof(CACHE_MAGIC) - 1];
	u32 count, unused[6];
	struct cache_entry {
		u32 kind, name, path, unused;
		u64 capabilities;
	} entries[];
};

bool program_search(const char *name, const char *folders, char out[PATH_MAX])
{
	for (const char *end;; folders = end + 1) {
		struct stat st;

		end = strchrnul(folders, ':');
		snprintf(out, PATH_MAX, "%.*s%s%s", (int)(end - folders), folders,
			 end == folders ? "./" : "/", name);
		if (!stat(out, &st) && S_ISREG(st.st_mode) && !access(out, X_OK))
			return true;
		if (!*end)
			return false;
	}
}

bool is_version_of(const char *file, const char *name)
{
	const char *rest = skip_prefix(file, name);

	if (rest && !*rest)
		return strstr(name, ".so");
	return rest && skip_prefix(rest, ".so.");
}

/* The text ends with a NUL, so any offset in it starts a string. */
static bool cache_search(const char *name, char out[PATH_MAX])
{
	struct text cache __cleanup(text_free) = {};
	const struct cache_header *header;
	const struct cache_entry *entry;

	if (text_read_file(&cache, AT_FDCWD, "/etc/ld.so.cache") || cache.length < sizeof(*header))
		return false;
	header = (const void *)cache.data;
	if (memcmp(header->magic, CACHE_MAGIC, sizeof(header->magic)) != 0 ||
	    header->count > (cache.length - sizeof(*header)) / sizeof(*entry))
		return false;
	for (entry = header->entries; entry < header->entries + header->count; entry++) {
		if (entry->kind != ARCH_LIBRARY_KIND || entry->capabilities ||
		    max(entry->name, entry->path) >= cache.length ||
		    !is_version_of(cache.data + entry->name, name))
			continue;
		snprintf(out, PATH_MAX, "%s", cache.data + entry->path);
		return true;
	}
	return false;
}

static bool loaders_folders_search(const char *name, char out[PATH_MAX])
{
	/* The program's own handle needs no closing. */
	void *self = dlopen(NULL, RTLD_LAZY);
	Dl_serinfo size, *list;

	if (dlinfo(self, RTLD_DI_SERINFOSIZE, &size))
		return false;
	list = memcpy(alloca(size.dls_size), &size, sizeof(size));
	dlinfo(self, RTLD_DI_SERINFO, list);
	for (Dl_serpath *p = list->dls_serpath; p < list->dls_serpath + list->dls_cnt; p++) {
		glob_t found __cleanup(globfree) = {};

		glob(path_format("%s/%s*", p->dls_name, name), 0, NULL, &found);
		for (size_t i = found.gl_pathc; i--;) {
			snprintf(out, PATH_MAX, "%s", found.gl_pathv[i]);
			if (is_version_of(basename(out), name))
				return true;
		}
	}
	return false;
}

static bool is_bare_name(const char *name)
{
	return *name && !strpbrk(name, "/*?[\\");
}

bool file_search(const char *name, char out[PATH_MAX])
{
	return is_bare_name(name) &&
	       (cache_search(name, out) || loaders_folders_search(name, out) ||
		program_search(name, STANDARD_PATH, out));
}

/* Adds the library to the files, unless it is among them. */
static void library_open(struct needed *files, size_t *count, const char *name)
{
	const char *program = files[0].path;
	int fd __cleanup(fd_close) = -1;
	struct stat st, other;
	char path[PATH_MAX];

	if (!is_bare_name(name))
		return;
	if (!cache_search(name, path) && !loaders_folders_search(name, path))
		snprintf(path, sizeof(path), "%.*s%s", (int)(basename(program) - program), program,
			 name);
	fd = regular_file_open(path, &(struct diag){});
	if (fd < 0 || fstat(fd, &st))
		return;
	for (size_t i = 0; i < *count; i++)
		if (!fstat(files[i].fd, &other) && st.st_dev == other.st_dev &&
		    st.st_ino == other.st_ino)
			return;
	files[*count].path = strdup(path);
	if (files[*count].path)
		files[(*count)++].fd = fd_take(&fd);
}

size_t needed_open(struct needed *files, size_t max_count)
{
	size_t count = 1;

	for (size_t n = 0; n < count; n++) {
		struct elf_file f __cleanup(elf_file_close) = {};
		struct elf_table t = {};
		GElf_Dyn e;

		if (!elf_file_open(&f, files[n].fd, budget_limit, "", &(struct diag){}))
			t = elf_table_read(&f, elf_section_of_type(&f, SHT_DYNAMIC));
		for (int i = 0; t.names && i < ENTRIES_READ && gelf_getdyn(t.entries, i, &e); i++)
			if (e.d_tag == DT_NEEDED && count < max_count)
				library_open(files, &count, elf_name(t.names, e.d_un.d_val));
	}
	return count;
}
