/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The files that processes have mapped, and their symbols. A file may be rewritten in place, so it
 * has versions, and a version's symbols name only the mappings that were made while it was current.
 * The code that a process has generated counts as a file, whose symbols are its JIT's list.
 *
 * Threads: every function but the last two needs the lock, which those take only for moments.
 */
#pragma once

#include "process/opened.h"

struct file;

/* A stamp identifies one version of one file. Its device is that of stat(), as for a subvolume. */
struct stamp {
	u64 device, inode;
	struct timespec changed;
};

struct files {
	pthread_mutex_t lock; /* it guards all of the struct usyms too */
	pthread_cond_t refreshes_ended;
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
void file_want(struct file *file, struct mapper by);
/* Returns the symbols that the file had at that time, or NULL. A missing list is noted. */
const struct binary *file_symbols(const struct file *file, u64 time_ns);
/* Works as file_lines_print() does, for the version that the file had at that time. */
bool file_lines(const struct file *file, u64 time_ns, struct mapper by, u64 offset,
		struct text *out);

/* A refresh opens a file, and reads its symbols if it has changed. */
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
		REFRESH_DONE, /* the file is unchanged, or "fresh" has its new symbols */
	} state;
	struct symbols *fresh;
};

struct refresh refresh_begin(struct file *file, struct mapper by);

/* A visitor is given the ELF files that are being refreshed, while they are open. */
typedef void refresh_visitor(void *context, const struct opened *files, size_t count);

/* Runs up to OPENED_MAX refreshes in one inspector, and ends them. The visitor may be NULL. */
void refreshes_run(struct files *all, struct refresh *refreshes, size_t count,
		   refresh_visitor *visit, void *context);
/* Refreshes the files that were wanted by that time. */
void files_load(struct files *all, u64 time_ns);
