/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The files that processes have mapped, and their symbols. A file may be rewritten in place, so it
 * has versions, and a version's symbols name only the mappings that were made while it was current.
 * The code that a process has generated counts as a file, whose symbols are its JIT's list.
 *
 * This is the inside of a struct usyms, whose other half is each process's history in usyms.c.
 *
 * Threads: every function but the last two needs the lock, which those take only for moments.
 */
#pragma once

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "process/usyms.h"

/* This bounds the memory on a machine that never stops starting programs. */
#define EXITED_KEPT 8192

/* A stamp identifies one version of one file. Its device is that of stat(), as for a subvolume. */
struct stamp {
	u64 device, inode, size; /* a JIT's list may grow within one tick of the file's time */
	struct timespec changed;
};

/* Where each process has a struct mapped_file of its own, they share the symbols of one stamp. */
struct symbols {
	UT_hash_handle hh;
	struct stamp stamp;
	int refs;
	struct binary binary;
};

struct mapped_file {
	UT_hash_handle hh;
	int refs;
	int refreshes; /* how many are in progress */
	struct period wanted; /* the first and last request that no refresh has met, or zeros */
	struct mapper wanted_by; /* the process through which the refresh will reach it */
	bool is_jit;
	struct jit_process jit;
	u64 refreshed_ns; /* when the latest refresh began */
	u64 looked_ns; /* a JIT's list is read again once lists_due_ns is later than this */
	char label[64]; /* the inspector's name for it, since many files can have one path */
	struct version *versions;
	struct file_name name; /* the key; last, since its path follows */
};

struct usyms {
	pthread_mutex_t lock;
	pthread_cond_t refreshes_ended;
	struct space *spaces;
	struct mapped_file *files;
	struct symbols *by_stamp; /* those of the files whose names have a process */
	size_t bytes, symbol_bytes; /* the first are the spaces' and the files', without symbols */
	pid_t exited[EXITED_KEPT];
	u64 exits, exits_forgotten;
};

/* Finds or adds the file, and takes a reference. Returns NULL if out of memory. */
struct mapped_file *file_get(struct usyms *u, const struct file_name *name, const char *path);
/* Accepts NULL. */
void file_put(struct usyms *u, struct mapped_file *file);
/* Returns the symbols that the file had at that time, or NULL. A missing list is noted. */
const struct symbols *file_symbols(const struct mapped_file *file, u64 time_ns);

/* A refresh opens a file, and reads its symbols if it has changed. */
struct refresh {
	struct mapped_file *file;
	struct mapper by;
	u64 began_ns;
	struct stamp stamp, last_stamp; /* the second is the latest version's, when it began */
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

typedef vec(struct refresh) refresh_list;

/* Begins a refresh of the file and appends it, unless the list has one. */
void refresh_begin(struct mapped_file *file, struct mapper by, refresh_list *list);
/* Does that for each of the process's files. */
void usyms_refreshes_begin(struct usyms *u, pid_t pid, refresh_list *list);
/*
 * Runs up to OPENED_MAX refreshes in one inspector, and ends them. visit() may be NULL, and is given
 * the ELF files while they are open. Returns whether it has ever returned true.
 */
bool refreshes_run(struct usyms *u, struct refresh *refreshes, size_t count,
		   bool (*visit)(void *context, const struct opened *files, size_t count),
		   void *context);
