/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A user's BPF object, linked with the code behind <tracefs/tracefs.bpf.h>.
 *
 * Threads: an instance's control thread; the mount lock's holder may look at an attached one.
 */
#ifndef SOURCE_OBJECT_OBJECT_H
#define SOURCE_OBJECT_OBJECT_H

#include "source/source.h"

struct object;

struct object_use {
	const char *path;
	int column; /* of the path */
	const char *probe;
	const struct object_word *words;
	size_t word_count;
	/* For "do run": the one program to load, and what it must be. Else NULL, for all. */
	const char *program, *section;
	enum bpf_prog_type type;
};

/* It lies in the arena, as its layouts do. */
int object_open(const struct object_use *use, const struct instance_maps *maps, struct arena *arena,
		struct object **out, struct diag *d);
/* Takes it out of the kernel. Accepts NULL. */
void object_close(struct object *o);

/* Fills in the outputs, and unless it is for "do run", the buffers and maps. */
void object_describe(const struct object *o, struct resolution *out);
/* So many of the first outputs are of calls to the header's macros. */
size_t object_call_count(const struct object *o);

/* Once, after the layouts have their ids. */
int object_load(struct object *o, const struct object_spec *spec, struct diag *d);
/* Negative until it is loaded. */
int object_run_fd(const struct object *o);

/* Each program where its section says. */
int object_attach(struct object *o, const struct arming *arming, struct diag *d);
void object_detach(struct object *o);
u64 object_missed(const struct object *o);
void object_sites_print(const struct object *o, struct text *out);

#endif
