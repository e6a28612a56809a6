// SPDX-License-Identifier: GPL-2.0-only
#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/text.h"
#include "kernel/arch/arch.h"
#include "process/search.h"

#define CACHE_MAGIC "glibc-ld.so.cache1.1"

struct cache_entry {
	u32 kind, name, path, unused;
	u64 capabilities;
};

/* What ldconfig writes. The names are at offsets in the file, and newer versions come first. */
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

static bool is_version_of(const char *file, const char *name)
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
	bool is_there = false;

	snprintf(out, PATH_MAX, "%s/%s*", folder, name);
	glob(out, 0, NULL, &found);
	for (size_t i = found.gl_pathc; !is_there && i--;) {
		snprintf(out, PATH_MAX, "%s", found.gl_pathv[i]);
		is_there = is_version_of(strrchr(out, '/') + 1, name);
	}
	globfree(&found);
	return is_there;
}

static bool loaders_folders_search(const char *name, char out[PATH_MAX])
{
	void *self = dlopen(NULL, RTLD_LAZY);
	Dl_serinfo size,
		*list = dlinfo(self, RTLD_DI_SERINFOSIZE, &size) ? NULL : malloc(size.dls_size);
	bool is_there = false;

	if (list) {
		*list = size;
		dlinfo(self, RTLD_DI_SERINFO, list);
	}
	for (unsigned int i = 0; list && !is_there && i < list->dls_cnt; i++)
		is_there = folder_search(list->dls_serpath[i].dls_name, name, out);
	free(list);
	dlclose(self);
	return is_there;
}

bool library_search(const char *name, char out[PATH_MAX])
{
	struct text cache = {};
	bool is_cached = !text_read_file(&cache, AT_FDCWD, "/etc/ld.so.cache") &&
			 cache_search(&cache, name, out);

	text_free(&cache);
	return is_cached || loaders_folders_search(name, out);
}

bool file_search(const char *name, char out[PATH_MAX])
{
	if (!*name || strpbrk(name, "/*?[\\"))
		return false;
	return library_search(name, out) || program_search(name, STANDARD_PATH, out);
}
