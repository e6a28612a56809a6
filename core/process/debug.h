/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the file that has a stripped file's symbols. Nothing is fetched from the network. */
#ifndef PROCESS_DEBUG_H
#define PROCESS_DEBUG_H

#include "process/elf.h"

struct debug_file {
	int fd;
	struct elf_file elf;
};

/*
 * Tries the build id, the debug link, and the MiniDebugInfo inside f. f lies at path under root,
 * which is "" or a process's /proc/PID/root. Close *out even on failure.
 */
bool debug_file_open(struct debug_file *out, struct elf_file *f, const char *root,
		     const char *path);
void debug_file_close(struct debug_file *debug);

#endif
