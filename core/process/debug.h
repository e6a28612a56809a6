/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the file that has a stripped file's symbols and DWARF. Nothing is fetched from the network. */
#pragma once

#include "process/elf.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define BUILD_ID_PATH "/.build-id/%s.debug"
#define BUILD_ID_MAX 64

/* The mount's option names this further folder, or NULL. It is set before any inspector starts. */
extern const char *debug_folder;

/* A build id is kept as it stands in BUILD_ID_PATH, like "ab/cdef". It is "" if there is none. */
struct build_id {
	char text[2 * BUILD_ID_MAX + 2];
};

struct build_id build_id_of(const u8 *bytes, size_t size);
/* Finds the build id among ELF notes. */
struct build_id build_id_find(const char *notes, size_t size);

struct debug_file {
	int fd;
	struct elf_file elf;
	bool saw_other_build;
	/* The rest say what is sought. */
	struct build_id id;
	struct elf_file *own; /* the stripped file, or NULL if only the id is known */
	u32 crc; /* of the file that the link names */
};

/*
 * Tries the build id, the debug link, and the MiniDebugInfo inside f. f lies at path under root,
 * which is "" or a process's /proc/PID/root. Close *out even on failure.
 */
bool debug_file_open(struct debug_file *out, struct elf_file *f, const char *root,
		     const char *path);
/* Tries the build id, and then the paths, each of which ends with a NUL. Close *out either way. */
bool debug_file_find(struct debug_file *out, const struct build_id *id, const char *paths,
		     size_t size);
void debug_file_close(struct debug_file *debug);
