/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A file that has probes in it. The kernel keeps a uprobe on an inode and an offset, with a copy
 * of the instruction, so a program that is rewritten under one crashes. A read lease makes any
 * writer wait, and sends SIGIO, until the probes are out and the file is closed.
 */
#ifndef SOURCE_PROBED_H
#define SOURCE_PROBED_H

#include <sys/stat.h>

#include "base/diag.h"

struct probed_file {
	int fd; /* -1 if it is not open */
	bool is_leased;
	bool has_writer; /* it had one at the open, and so no lease */
	struct stat st; /* at the open */
};

#define PROBED_FILE_INIT ((struct probed_file){ .fd = -1 })

int probed_file_open(struct probed_file *f, const char *path, struct diag *d);
void probed_file_close(struct probed_file *f);
/* Whether someone waits to write it, or has written it. */
bool probed_file_is_disturbed(struct probed_file *f);
/* Whether it has no name, and no process has it open or mapped. */
bool probed_file_is_abandoned(const struct probed_file *f);

bool same_inode(const struct stat *a, const struct stat *b);
/* The same inode, not written in between. */
bool same_contents(const struct stat *a, const struct stat *b);

#endif
