/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The files that processes have mapped, and their symbols. A file may be rewritten where it is,
 * so its symbols are those of one version, and name only what was mapped while that was there.
 *
 * Threads: usyms.c's lock guards them, but for file_look().
 */
#ifndef PROCESS_FILES_H
#define PROCESS_FILES_H

#include "process/binary.h"

struct file;

/* A zeroed one has no files. */
struct files {
	struct file *by_name;
	size_t bytes; /* of the files themselves */
	size_t symbol_bytes;
};

/* pid is one that has it mapped. NULL if out of memory. */
struct file *file_get(struct files *all, pid_t pid, u64 inode, const char *path);
/* Accepts NULL. */
void file_put(struct files *all, struct file *file);
const char *file_path(const struct file *file);

/* Whether it is known what the file held at that time. If not, it is wanted. */
bool file_is_known(struct file *file, u64 mapped_ns);
/* The symbols that it had then, or NULL. */
const struct binary *file_symbols(const struct file *file, u64 mapped_ns);

/* A look at a wanted file, in three steps. The second is slow, and needs no lock. */
struct look {
	struct file *file;
	pid_t pid;
	size_t room;
	u64 began_ns;
	struct timespec stamp; /* the ctime last seen; then the one that it has now */
	bool is_there;
	struct version *fresh;
};

/* False if none is wanted. */
bool file_look_begin(struct files *all, struct look *look);
void file_look(struct look *look);
void file_look_end(struct files *all, struct look *look);

#endif
