/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A user's BPF object, linked with the code behind <tracefs/tracefs.bpf.h>.
 *
 * Threads: the control thread; the baton's holder may read an attached one.
 */
#ifndef SOURCE_OBJECT_OBJECT_H
#define SOURCE_OBJECT_OBJECT_H

#include "compile/program.h"
#include "kernel/kernel.h"
#include "lang/syntax.h"
#include "record/layout.h"

struct object;

/* The target of a b probe, or else what the probe runs. Its layouts go into the arena. */
int object_open(const struct definition *def, const struct mount_maps *maps, struct arena *arena,
		struct object **out, struct diag *d);
/* Accepts NULL. */
void object_close(struct object *o);

/* One for each call that outputs something; NULL past the last. */
struct layout *object_layout(const struct object *o, size_t i);

/* Plans a b probe's filter and actions, if it has any, for each of those. */
int object_resolve(const struct object *o, struct kernel *kernel, struct resolution *out,
		   struct diag *d);

/* Once, after the layouts have their ids. */
int object_load(struct object *o, const struct resolution *resolution, const struct plan_maps *maps,
		struct diag *d);
int object_attach(struct object *o, struct kernel *kernel, struct diag *d);
/* Takes it out of the kernel. The layouts stay. */
void object_unload(struct object *o);

int object_run_fd(const struct object *o);
u64 object_missed(const struct object *o);
void object_sites_print(const struct object *o, struct text *out);

#endif
