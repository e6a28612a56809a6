// SPDX-License-Identifier: GPL-2.0-only
#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/base.h"
#include "kernel/arch/arch.h"
#include "process/search.h"

#define CACHE_MAGIC "glibc-ld.so.cache1.1"

/* What ldconfig writes. The names are at offsets in the file, and newer versions come first. */
struct cache_header {
	char magic[sizeof(CACHE_MAGIC) - 1];
	u32 count, unused[6];
};

struct cache_entry {
	u32 kind, name, path, unused;
	u64 capabilities;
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

static bool string_read(FILE *cache, u32 offset, char out[PATH_MAX])
{
	ssize_t got = pread(fileno(cache), out, PATH_MAX, offset);

	return got > 0 && memchr(out, '\0', got);
}

static bool cache_search(FILE *cache, const char *name, char out[PATH_MAX])
{
	struct cache_header header;
	struct cache_entry entry;

	if (!fread(&header, sizeof(header), 1, cache) ||
	    memcmp(header.magic, CACHE_MAGIC, sizeof(header.magic)) != 0)
		return false;
	while (header.count-- && fread(&entry, sizeof(entry), 1, cache))
		if (entry.kind == ARCH_LIBRARY_KIND && !entry.capabilities &&
		    string_read(cache, entry.name, out) && is_version_of(out, name))
			return string_read(cache, entry.path, out);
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
	FILE *cache = fopen("/etc/ld.so.cache", "re");
	bool is_cached = cache && cache_search(cache, name, out);

	if (cache)
		fclose(cache);
	return is_cached || loaders_folders_search(name, out);
}
