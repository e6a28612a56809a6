/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The files that processes have mapped, and their symbols. A file may be rewritten in place, so it
 * has versions, and a version's symbols name only the mappings that were made while it was current.
 * The code that a process has generated counts as a file, whose symbols are its JIT's list.
 *
 * Threads: every function but refreshes_run() needs the lock of the struct usyms.
 */
#pragma once

#include "process/opened.h"

struct file;

/* A stamp identifies one version of one file. Its device is that of stat(), as for a subvolume. */
struct stamp {
	u64 device, inode;
	struct timespec changed;
};

/* A zeroed struct files is empty. */
struct files {
	struct file *by_name;
	struct symbols *by_stamp; /* those of the files whose names have a process */
	size_t bytes; /* of the struct files, without their symbols */
	size_t symbol_bytes;
};

/* A living JIT's list is looked at again after this time, since a user may have ordered one. */
extern u64 lists_due_ns;

/* Finds or adds the file, and takes a reference. Returns NULL if out of memory. */
struct file *file_get(struct files *all, const struct file_name *name, const char *path);
/* Accepts NULL. */
void file_put(struct files *all, struct file *file);
const char *file_path(const struct file *file);
bool file_is_jit(const struct file *file);
/* Returns whether both have one device, inode and path. */
bool files_look_alike(const struct file *a, const struct file *b);

/* Returns whether the file has been refreshed since that time. */
bool file_is_known(const struct file *file, u64 time_ns);
/* Asks for a refresh, which will reach the file through that process. */
void file_want(struct file *file, const struct mapper *by);
/* Returns the symbols that the file had at that time, or NULL. A missing list is noted. */
const struct binary *file_symbols(const struct file *file, u64 time_ns);
/* Works as file_lines_print() does, for the version that the file had at that time. */
bool file_lines(const struct file *file, u64 time_ns, const struct mapper *by, u64 offset,
		struct text *out);

/*
 * A refresh opens a file, and reads its symbols if it has changed. Begin it with the lock, run it
 * without the lock, and end it with the lock.
 */
struct refresh {
	struct file *file;
	struct mapper by;
	u64 began_ns;
	struct stamp last_stamp; /* of the latest version, when the refresh began */
	u64 last_known_ns;
	struct opened opened;
	enum {
		REFRESH_PENDING, /* the file is yet to be opened, or its inspector was lost */
		REFRESH_OPEN,
		REFRESH_FAILED,
		REFRESH_DONE, /* the file is unchanged, or "fresh" is its new version */
	} state;
	struct version *fresh;
};

struct refresh refresh_begin(struct file *file, const struct mapper *by);
/*
 * Begins to refresh up to OPENED_MAX files that were wanted by that time, and returns how many.
 * *is_pending tells whether another thread is refreshing such a file.
 */
size_t refreshes_begin_wanted(struct files *all, u64 time_ns, struct refresh *refreshes,
			      bool *is_pending);

/* A visitor is given the ELF files that are being refreshed, while they are open. */
typedef void refresh_visitor(void *context, const struct opened *files, size_t count);

/*
 * Runs up to OPENED_MAX refreshes in one inspector. It takes the lock only for moments. The
 * visitor may be NULL.
 */
void refreshes_run(struct files *all, pthread_mutex_t *lock, struct refresh *refreshes,
		   size_t count, refresh_visitor *visit, void *context);
void refresh_end(struct files *all, struct refresh *refresh);
