/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A probed file has uprobes in it. The kernel keeps a uprobe on an inode and an offset, with a copy
 * of the instruction, so a program that is rewritten under one crashes. A read lease makes any
 * writer wait, and sends the daemon SIGIO, until the probes are out and the file is closed.
 *
 * Only inspectors touch the file. The daemon has two descriptors that never block on it.
 */
#pragma once

#include "process/inspector.h"

enum lease_state {
	LEASE_NONE,
	LEASE_HELD,
	LEASE_HAS_WRITER, /* refused only because the file was open for writing */
};

struct probed_file {
	int fd; /* opened with O_PATH; -1 if it is not open */
	int parked_fd; /* from descriptor_park(), for the open file that has the lease */
	struct lease {
		enum lease_state state;
		bool is_overlaid;
		struct stat st; /* as of the open */
	} lease;
	const char *path; /* not owned */
};

#define PROBED_FILE_INIT ((struct probed_file){ .fd = -1, .parked_fd = -1 })

/* An inspector calls this before it reads the file. The owner is the daemon's process id. */
struct lease lease_take(int fd, pid_t owner);
void probed_file_close(struct probed_file *f);

struct probed_state {
	bool is_disturbed; /* someone waits to write the file, or has written it */
	bool is_abandoned; /* it has no name, and no process has it open or mapped */
	struct stat now; /* the file that has the path now; zeros if there is none */
	struct lease lease;
};

/* If the file is not open, this finds only what has the path now. */
int probed_file_check(struct probed_file *f, struct inspector *in, struct probed_state *out);

bool same_inode(const struct stat *a, const struct stat *b);
/* Tells whether both are the same inode, which was not written in between. */
bool same_contents(const struct stat *a, const struct stat *b);
