/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The files that processes have mapped, and their symbols. A file may be rewritten where it is,
 * so its symbols are those of one version, and name only what was mapped while that was there.
 * The code that a process has made itself counts as a file, whose symbols are its JIT's list.
 *
 * Threads: usyms.c's lock guards them, but for looks_run().
 */
#ifndef PROCESS_FILES_H
#define PROCESS_FILES_H

#include "process/opened.h"

struct file;

/* A zeroed one has no files. */
struct files {
	struct file *by_name;
	size_t bytes; /* of the files themselves */
	size_t symbol_bytes;
};

/* NULL if out of memory. */
struct file *file_get(struct files *all, u64 device, u64 inode, const char *path);
/* Accepts NULL. */
void file_put(struct files *all, struct file *file);
const char *file_path(const struct file *file);
bool file_is_jit(const struct file *file);

/* Whether it is known what the file held at that time. */
bool file_is_known(const struct file *file, u64 time_ns);
void file_want(struct file *file, const struct mapper *by);
/* The symbols that it had then, or NULL. */
const struct binary *file_symbols(const struct file *file, u64 time_ns);

/* One reading of a file: it is begun with the lock, run without it, and ended with it. */
struct look {
	struct file *file;
	struct mapper by;
	u64 began_ns;
	struct timespec last_stamp; /* of the version that was the latest then */
	u64 last_known_ns;
	struct opened opened;
	bool is_open, is_done, is_there;
	struct version *fresh;
};

struct look look_begin(struct file *file, const struct mapper *by);
/*
 * Begins looks at the files that were wanted by that time, up to OPENED_MAX, and returns how many.
 * *is_pending tells whether a look that another thread has begun is at such a file.
 */
size_t looks_begin_wanted(struct files *all, u64 time_ns, struct look *looks, bool *is_pending);

/* Is called with the ELF files among them while they are open. */
typedef void look_visitor(void *context, const struct opened *files, size_t count);

/* Up to OPENED_MAX of them. The visitor may be NULL. */
void looks_run(const struct files *all, struct look *looks, size_t count, look_visitor *visit,
	       void *context);
void look_end(struct files *all, struct look *look);

#endif
