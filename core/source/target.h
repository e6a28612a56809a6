/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A target takes one definition from its line into the kernel and out again. A probe has one or
 * more targets.
 *
 * Threads: an instance's control thread. The mount lock's holder may read one that is armed.
 */
#pragma once

#include "record/record.h"
#include "source/attachment.h"

struct target {
	struct target *next;
	struct arena arena;
	const char *line; /* as it was written */
	const char *text; /* as it is printed */
	struct definition *def;
	struct resolution resolution;
	struct object *run; /* the object of "do run", or NULL */
	bool joins; /* the target adds sites to a probe that already existed */
	size_t start; /* where the definition starts in the line */
	struct arena renewed; /* has the remarks and refusals of the latest renewal */
	u64 retired_missed; /* what the attachments that renewals have taken out had missed */

	/* These are for SOURCE_IN_FILES. A write to the file closes it and disarms the target. */
	char waits_for[256]; /* why it is not armed at present; or empty */
	struct stat tried; /* the file that waits_for is about */
	struct target *former; /* this target in a file that had the path before; still armed */
	/* A file that was found under a scope is among the former ones, and has def->shown. */
	u64 used_ns; /* when the scope was last seen to have it */
	u64 armed_ns; /* 0 if that was before a write returned */
	bool is_spared; /* it has left the daemon's file, since the scope has others instead */
	bool is_borrowed; /* as in a struct used_file */
	bool came_late; /* a process had mapped it before the probe was in it */
	bool lacked_file; /* a process mapped a file of its name that could not be found any more */
};

/* Looks up all names, in the arena. The caller releases *out, whatever this returns. */
int definition_resolve(const struct definition *def, const struct attacher *attacher,
		       struct arena *arena, struct resolution *out, struct diag *d);

/*
 * Parses line from byte start on, and resolves it for that CPU, which may be NO_CPU. A path puts it
 * in that file, and a name is that of its probe. Either may be NULL.
 */
int target_new(const struct attacher *attacher, const char *line, size_t start, int cpu,
	       const char *path, const char *name, struct target **out, struct diag *d);
/* The target must not be armed. Accepts NULL. */
void target_free(struct target *t);

/* Returns layout number i of the target's records or keys, or NULL past the last. */
struct layout *target_layout(const struct target *t, size_t i);
/* Tells whether either layout can decode the fields of the other, and gives them its names. */
bool layouts_alike(const struct layout *a, const struct layout *b);
/* The target must aggregate. The result points into the target. */
struct table_format target_table_format(const struct target *t);
bool target_needs_kernel_symbols(const struct target *t);
/* Gives the fresh plans the ids of like layouts that they replace, lest all ids get used up. */
void layouts_inherit(const struct resolution *fresh, const struct resolution *old);

/* Arms what is not armed yet. The layouts need their ids. earlier lists the probe's targets. */
int target_arm(struct target *t, const struct target *earlier, struct arming *arming,
	       struct diag *d);
/* The target may then be armed again. Returns whether its programs may still be running. */
bool target_disarm(struct target *t, const struct attacher *attacher);
/* Returns a site that both targets have, or NULL. */
const struct site *target_site_shared(const struct target *t, const struct target *other);
/* Tells whether one of its former files was found under a scope, and is armed. */
bool target_has_scope_file(const struct target *t);
/* Tells whether old has all of t's sites already, in the same file under another name. */
bool target_repeats(const struct target *t, const struct target *old);

u64 target_missed(const struct target *t, const char *event_misses);
void target_sites_print(const struct target *t, struct text *out);
