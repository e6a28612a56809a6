// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <glob.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

#include "process/mappings.h"
#include "process/search.h"
#include "process/users.h"

/* A search runs in an inspector, and looks under one root after another. */
struct search {
	const char *name;
	used_file_list found;
	pid_t pid; /* whose root it is; 0 for a folder */
	const char *root;
	int root_fd;
};

/* These are the fields of a line of mountinfo. */
struct mount_line {
	const char *device, *root, *point;
	char *options;
};

bool file_is_overlaid(int fd)
{
	struct statfs system;

	return !fstatfs(fd, &system) && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

/* An overlay makes up the device, and may change the inode's top bits. */
bool same_real_file(const struct stat *a, const struct stat *b, bool is_overlaid)
{
	if (!is_overlaid)
		return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
	return (u32)a->st_ino == (u32)b->st_ino && a->st_size == b->st_size &&
	       !memcmp(&a->st_ctim, &b->st_ctim, sizeof(a->st_ctim));
}

/* Returns what follows the folder in the path, from its slash on, or NULL. */
static const char *beneath(const char *path, const char *folder)
{
	const char *rest = streq(folder, "/") ? path : skip_prefix(path, folder);

	return rest && (!*rest || *rest == '/') ? rest : NULL;
}

static bool mount_next(char **rest, struct mount_line *out)
{
	char *line = text_next_line(rest), *words[5];

	for (size_t i = 0; line && i < ARRAY_SIZE(words); i++)
		words[i] = strsep(&line, " ");
	if (line)
		*out = (struct mount_line){ words[2], words[3], words[4], strrchr(line, ' ') };
	return line && out->options;
}

/* Takes FOLDER and REST together for the file's path, if that leads to it. */
static bool path_try(struct used_file *f, const char *folder, const char *rest, bool is_layer)
{
	const char *path = path_format("%s%s", streq(folder, "/") ? "" : folder, rest);
	struct stat st;

	if (*path != '/' || stat(path, &st) || !same_real_file(&st, &f->st, is_layer))
		return false;
	memcpy(f->path, path, sizeof(f->path));
	return true;
}

static bool layers_try(struct used_file *f, char *options, const char *path)
{
	for (char *option; (option = strsep(&options, ", "));) {
		const char *key = strsep(&option, "=");

		while (option && (skip_prefix(key, "lowerdir") || streq(key, "upperdir")))
			if (path_try(f, strsep(&option, ":"), path, true))
				return true;
	}
	return false;
}

/* A mount that shows no more than the container's own is likely to be made and removed with it. */
static bool binds_try(struct used_file *f, const struct mount_line *bind, const char *path)
{
	struct text table __cleanup(text_free) = {};
	struct mount_line m;

	proc_read(getpid(), "mountinfo", &table);
	for (char *rest = (char *)text_string(&table); mount_next(&rest, &m);)
		if (streq(m.device, bind->device) && !streq(m.root, bind->root) &&
		    beneath(path, m.root) && path_try(f, m.point, beneath(path, m.root), false))
			return true;
	return false;
}

/*
 * Looks for a path to the file that uses none of a container's mounts, given its path as the
 * process sees it. A probe can then stay in the file while the container is stopped and started.
 */
static bool own_path_find(const struct search *s, struct used_file *f, const char *seen)
{
	struct text table __cleanup(text_free) = {};
	struct mount_line m, deepest = {};
	char path[PATH_MAX];

	proc_read(s->pid ?: getpid(), "mountinfo", &table);
	for (char *rest = (char *)text_string(&table); mount_next(&rest, &m);)
		if (beneath(seen, m.point) && strlen(m.point) >= strlen(deepest.point ?: ""))
			deepest = m;
	if (!deepest.point)
		return false;
	snprintf(path, sizeof(path), "%s%s", streq(deepest.root, "/") ? "" : deepest.root,
		 beneath(seen, deepest.point));
	if ((f->is_overlaid && layers_try(f, deepest.options, path)) ||
	    binds_try(f, &deepest, path))
		return true;
	return !s->pid && strlen(deepest.point) < strlen(s->root) && path_try(f, "", seen, false);
}

/* Adds the file that is open as fd, which it closes. "link" leads to the file if it is mapped. */
static void file_add(struct search *s, int fd, const char *link, bool is_mapped)
{
	struct used_file f = { .is_overlaid = file_is_overlaid(fd), .is_mapped = is_mapped };
	bool is_file = !fstat(fd, &f.st) && S_ISREG(f.st.st_mode);
	char whole[PATH_MAX], root[PATH_MAX];
	const char *seen;

	fd_path_read(fd, whole);
	fd_close(&fd);
	if (!is_file)
		return;
	vec_for_each(known, &s->found) {
		if (same_real_file(&known->st, &f.st, known->is_overlaid || f.is_overlaid)) {
			known->is_mapped |= is_mapped;
			return;
		}
	}
	fd_path_read(s->root_fd, root);
	seen = s->pid ? beneath(whole, root) ?: whole : whole;
	f.is_borrowed = !(s->pid && path_try(&f, "", whole, false)) && !own_path_find(s, &f, seen);
	if (f.is_borrowed && (!s->pid || !path_try(&f, link ?: s->root, link ? "" : seen, false)))
		return;
	/* One more than the limit tells the daemon that there are too many. */
	if (s->found.count <= LIMIT_SCOPE_FILES)
		vec_add(&s->found, f);
}

/* A symbolic link under the root is followed as the processes there would follow it. */
static void path_add(struct search *s, const char *path, bool is_mapped)
{
	struct open_how how = { O_PATH, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };

	file_add(s, (int)syscall(SYS_openat2, s->root_fd, path, &how, sizeof(how)), NULL,
		 is_mapped);
}

/* Beside what the loader's cache would give, there are libc-2.31.so, and musl in its loader. */
static bool has_name(const char *path, const char *name)
{
	const char *file = basename(path), *rest = skip_prefix(file, name);

	if (streq(name, "libc") && skip_prefix(file, "ld-musl-"))
		return true;
	return is_version_of(file, name) ||
	       (rest && (!*rest || (*rest == '-' && isdigit((u8)rest[1]) && strstr(rest, ".so"))));
}

bool is_mapped_as(const char *path, const char *name)
{
	if (*name == '/')
		return streq(path, name);
	/* A standard folder has a linker's script by this name, but a plugin can have it too. */
	return has_name(path, name) || streq(skip_prefix(basename(path), name) ?: "", ".so");
}

static void mapping_add(struct search *s, const struct mapping *m)
{
	const char *link =
		path_format("/proc/%d/map_files/%llx-%llx", s->pid, m->start, m->start + m->size);

	file_add(s, open(link, O_PATH), link, true);
}

/* What is installed under a root is probed before anything maps it, and so from its first call. */
static void installed_add(struct search *s)
{
	struct utsname system;
	glob_t files __cleanup(globfree) = {};

	uname(&system);
	glob(path_format("%s{/usr/local,/usr,}/{lib/%s-linux-gnu,lib64,lib,sbin,bin}/{%s,ld-musl-}*",
			 s->root, system.machine, s->name),
	     GLOB_BRACE, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++)
		if (has_name(files.gl_pathv[i], s->name) && skip_prefix(files.gl_pathv[i], s->root))
			path_add(s, skip_prefix(files.gl_pathv[i], s->root), false);
}

static int find_task(struct message *given, struct message *answer, struct diag *d)
{
	struct search s = { .name = message_take_string(given) };
	size_t pid_count, roots_size, paths_size;
	const pid_t *pids = message_take_array(given, sizeof(*pids), &pid_count);
	const char *roots = message_take_array(given, 1, &roots_size);
	const char *paths = message_take_array(given, 1, &paths_size);
	struct stat own = {}, last = {}, st;

	stat("/", &own);
	for (const char *next = roots; pid_count || next < roots + roots_size;) {
		s.pid = pid_count ? pids[--pid_count] : 0;
		s.root = s.pid ? path_format("/proc/%d/root", s.pid) : next;
		next += s.pid ? 0 : strlen(next) + 1;
		s.root_fd = open(s.root, O_PATH | O_DIRECTORY);
		if (fstat(s.root_fd, &st))
			continue;
		for (struct maps_reader r = { .pid = s.pid }; s.pid && maps_read(&r);)
			if (is_mapped_as(r.mapping.path, s.name))
				mapping_add(&s, &r.mapping);
		if (*s.name == '/')
			path_add(&s, s.name, false);
		else if (!same_real_file(&st, &own, false) && !same_real_file(&st, &last, false))
			installed_add(&s);
		for (const char *path = paths; path < paths + paths_size; path += strlen(path) + 1)
			if (is_mapped_as(path, s.name))
				path_add(&s, path, true);
		last = st;
		close(s.root_fd);
	}
	message_put_vec(answer, &s.found);
	vec_free(&s.found);
	return 0;
}

int used_files_find(struct inspector *in, const struct users *u, const char *name,
		    used_file_list *out, struct diag *d)
{
	struct message given = {}, answer __cleanup(message_free) = {};
	const char *subject = path_format("%s in the scope's processes", name);

	message_put_string(&given, name);
	message_put_vec(&given, &u->pids);
	message_put(&given, u->roots.data, u->roots.length);
	message_put(&given, u->paths.data, u->paths.length);
	if (inspector_run(in, subject, find_task, &given, &answer, d))
		return diag_code(d);
	message_take_vec(&answer, out);
	vec_for_each(f, out)
		f->path[PATH_MAX - 1] = '\0';
	return 0;
}

void users_free(struct users *u)
{
	vec_free(&u->pids);
	text_free(&u->roots);
	text_free(&u->paths);
}
