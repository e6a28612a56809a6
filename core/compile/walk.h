/* SPDX-License-Identifier: GPL-2.0-only */
/* Calls of walk.bpf.c. */
#ifndef COMPILE_WALK_H
#define COMPILE_WALK_H

#include "bpf/load.h"
#include "bpf/maps.h"

struct own_walk {
	struct walk walk;
	struct walk_memory memory;
};

/* Walks with the struct walk at R1, whose given part is filled in, and its memory at R2. */
void emit_walk(struct code *c, const struct walk_maps *maps);
/* After the program's end, if it walks. */
void emit_walk_callback(struct code *c);
/* A program for the daemon to run, on the struct own_walk in that map. */
int program_load_walk(const struct walk_maps *maps, int walk_fd, struct diag *d);

#endif
