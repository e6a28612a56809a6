/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the file that has a stripped file's symbols and DWARF. Nothing is fetched from the network. */
#pragma once

#include "base/text.h"
#include "process/elf.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define BUILD_ID_MAX 64

/* The mount's option names this further folder, or NULL. It is set before any inspector starts. */
extern const char *debug_folder;

struct build_id {
	u8 bytes[BUILD_ID_MAX];
	size_t size; /* 0 if the file has no build id */
};

struct debug_file {
	int fd;
	struct elf_file elf;
	bool saw_other_build;
};

/*
 * Tries the build id, the debug link, and the MiniDebugInfo inside f. f lies at path under root,
 * which is "" or a process's /proc/PID/root. Close *out even on failure.
 */
bool debug_file_open(struct debug_file *out, struct elf_file *f, const char *root,
		     const char *path);
/* Tries the build id, and then those paths. Close *out even on failure. */
bool debug_file_find(struct debug_file *out, const struct build_id *id, const char **paths,
		     size_t count);
/* Prints the path that a file with that id has in a folder like DEBUG_FOLDER. */
void build_id_path_print(const struct build_id *id, const char *folder, struct text *out);
void debug_file_close(struct debug_file *debug);
