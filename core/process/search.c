// SPDX-License-Identifier: GPL-2.0-only
#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>

#include "base/text.h"
#include "kernel/arch/arch.h"
#include "process/elf.h"
#include "process/search.h"

#define CACHE_MAGIC "glibc-ld.so.cache1.1"
/* Only so many of a file's dynamic entries are read; the names of its libraries come first. */
#define ENTRIES_READ 256

struct cache_entry {
	u32 kind, name, path, unused;
	u64 capabilities;
};

/* ldconfig writes this. Names are at offsets in the file, and newer versions come first. */
struct cache_header {
	char magic[sizeof(CACHE_MAGIC) - 1];
	u32 count, unused[6];
	struct cache_entry entries[];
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
static bool cache_search(const struct text *cache, const char *name, char out[PATH_MAX])
{
	const struct cache_header *header = (const void *)cache->data;
	const struct cache_entry *entry;

	if (cache->length < sizeof(*header) ||
	    memcmp(header->magic, CACHE_MAGIC, sizeof(header->magic)) != 0 ||
	    header->count > (cache->length - sizeof(*header)) / sizeof(*entry))
		return false;
	for (entry = header->entries; entry < header->entries + header->count; entry++) {
		if (entry->kind != ARCH_LIBRARY_KIND || entry->capabilities ||
		    max(entry->name, entry->path) >= cache->length ||
		    !is_version_of(cache->data + entry->name, name))
			continue;
		snprintf(out, PATH_MAX, "%s", cache->data + entry->path);
		return true;
	}
	return false;
}

static bool folder_search(const char *folder, const char *name, char out[PATH_MAX])
{
	glob_t found = {};
	bool is_found = false;

	snprintf(out, PATH_MAX, "%s/%s*", folder, name);
	glob(out, 0, NULL, &found);
	for (size_t i = found.gl_pathc; !is_found && i--;) {
		snprintf(out, PATH_MAX, "%s", found.gl_pathv[i]);
		is_found = is_version_of(strrchr(out, '/') + 1, name);
	}
	globfree(&found);
	return is_found;
}

static bool loaders_folders_search(const char *name, char out[PATH_MAX])
{
	void *self = dlopen(NULL, RTLD_LAZY);
	Dl_serinfo size,
		*list = dlinfo(self, RTLD_DI_SERINFOSIZE, &size) ? NULL : malloc(size.dls_size);
	bool is_found = false;

	if (list) {
		*list = size;
		dlinfo(self, RTLD_DI_SERINFO, list);
	}
	for (unsigned int i = 0; list && !is_found && i < list->dls_cnt; i++)
		is_found = folder_search(list->dls_serpath[i].dls_name, name, out);
	free(list);
	dlclose(self);
	return is_found;
}

static bool library_search(const char *name, char out[PATH_MAX])
{
	struct text cache = {};
	bool is_cached = !text_read_file(&cache, AT_FDCWD, "/etc/ld.so.cache") &&
			 cache_search(&cache, name, out);

	text_free(&cache);
	return is_cached || loaders_folders_search(name, out);
}

static bool is_bare_name(const char *name)
{
	return *name && !strpbrk(name, "/*?[\\");
}

bool file_search(const char *name, char out[PATH_MAX])
{
	return is_bare_name(name) &&
	       (library_search(name, out) || program_search(name, STANDARD_PATH, out));
}

static bool is_open_already(const struct needed *files, size_t count, int fd)
{
	struct stat st, other;

	if (fstat(fd, &st))
		return false;
	for (size_t i = 0; i < count; i++)
		if (!fstat(files[i].fd, &other) && st.st_dev == other.st_dev &&
		    st.st_ino == other.st_ino)
			return true;
	return false;
}

static void library_open(struct needed *files, size_t *count, const char *name)
{
	const char *program = files[0].path;
	char path[PATH_MAX], *kept;
	struct diag ignored;
	int fd;

	if (!is_bare_name(name))
		return;
	if (!library_search(name, path))
		snprintf(path, sizeof(path), "%.*s%s", (int)(basename(program) - program), program,
			 name);
	fd = regular_file_open(path, &ignored);
	if (fd >= 0 && !is_open_already(files, *count, fd) && (kept = strdup(path)))
		files[(*count)++] = (struct needed){ fd, kept };
	else
		fd_close(&fd);
}

size_t needed_open(struct needed *files, size_t max_count)
{
	size_t count = 1;

	for (size_t n = 0; n < count; n++) {
		struct elf_table t = {};
		struct diag ignored;
		struct elf_file f;
		GElf_Dyn entry;

		if (!elf_file_open(&f, files[n].fd, budget_limit(), "", &ignored))
			t = elf_table_read(&f, elf_section_of_type(&f, SHT_DYNAMIC));
		for (int i = 0; t.names && i < ENTRIES_READ && gelf_getdyn(t.entries, i, &entry);
		     i++)
			if (entry.d_tag == DT_NEEDED && count < max_count)
				library_open(files, &count, elf_name(t.names, entry.d_un.d_val));
		elf_file_close(&f);
	}
	return count;
}
