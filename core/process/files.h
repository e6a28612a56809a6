/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The files that processes have mapped, and their symbols. A file may be rewritten where it is,
 * so its symbols are those of one version, and name only what was mapped while that was there.
 * The code that a process has made itself counts as a file, whose symbols are its JIT's list.
 *
 * Threads: usyms.c's lock guards them, but for look_open() and look_read().
 */
#ifndef PROCESS_FILES_H
#define PROCESS_FILES_H

#include "process/jit.h"
#include "process/reach.h"

/* As perf calls it. Such a file's inode is the id of its process. */
#define ANONYMOUS_PATH "//anon"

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

/* A look at a file, in four steps. Only one thread at a time may be between the last two. */
struct look {
	struct file *file;
	struct mapper by;
	u64 began_ns;
	struct jit_process jit;
	int fd; /* from look_open() to look_read(); -1 if the file was not found */
	char root[ROOT_SIZE];
	bool is_there;
	struct version *fresh;
};

struct look look_begin(struct file *file, const struct mapper *by);
/* False if none is wanted. */
bool look_begin_wanted(struct files *all, struct look *look);
void look_open(struct look *look);
void look_read(const struct files *all, struct look *look);
void look_end(struct files *all, struct look *look);

#endif
