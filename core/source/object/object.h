/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A user's BPF object, linked with the code behind <tracefs/tracefs.bpf.h>.
 *
 * Threads: an instance's control thread; the mount lock's holder may read an attached object.
 */
#pragma once

#include "source/source.h"

struct object;

struct object_use {
	const char *path;
	int column; /* of the path */
	const char *probe;
	const struct object_word *words;
	size_t word_count;
	/* "do run" loads only this program, and checks its type. NULL means all programs. */
	const char *program, *section;
	enum bpf_prog_type type;
};

/* Reads and links the object. The object and its layouts are allocated in the arena. */
int object_open(const struct object_use *use, const struct instance_maps *maps, struct arena *arena,
		struct object **out, struct diag *d);
/* Takes the object out of the kernel. Accepts NULL. */
void object_close(struct object *o);

/* Fills in the outputs and, unless the object is for "do run", its buffers and maps. */
void object_describe(const struct object *o, struct resolution *out);

/* Loads the object. Call this once, after the layouts have their ids. */
int object_load(struct object *o, const struct object_spec *spec, struct diag *d);
/* Returns the descriptor of the "do run" program, which is negative until the load. */
int object_run_fd(const struct object *o);
