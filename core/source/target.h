/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One definition, from its line into the kernel and out again. A probe has one for each of
 * its targets.
 *
 * Threads: an instance's control thread. The mount lock's holder may look at one that is armed.
 */
#ifndef SOURCE_TARGET_H
#define SOURCE_TARGET_H

#include "record/record.h"
#include "source/attachment.h"

struct target {
	struct target *next;
	struct arena arena;
	const char *line; /* as it was written */
	const char *text; /* as it is printed */
	struct definition *def;
	struct resolution resolution;
	struct object *run; /* that of "do run", or NULL */
	bool joins; /* it adds sites to a probe that was there */
	size_t start; /* of the definition in the line */

	/* With SOURCE_IN_FILES. Its own file is closed, and it is not armed, once that is written. */
	char waits_for[256]; /* why it is not armed at present; or empty */
	struct stat tried; /* the file that this is about */
	struct target *former; /* the same, still armed in a file that had the path before */
};

/* Looks up all the names. Release *out whatever it returns; all else is in the arena. */
int definition_resolve(const struct definition *def, const struct attacher *attacher,
		       struct arena *arena, struct resolution *out, struct diag *d);

/* Parses line from byte start on, and resolves it for that CPU, which may be NO_CPU. */
int target_new(const struct attacher *attacher, const char *line, size_t start, int cpu,
	       struct target **out, struct diag *d);
/* Of one that is not armed. Accepts NULL. */
void target_free(struct target *t);

/* The layouts of its records, or of its table's keys. NULL past the last. */
struct layout *target_layout(const struct target *t, size_t i);
/* That of each attachment. NULL past the last. */
struct plan *target_plan(const struct target *t, size_t i);
/* Of one that aggregates. It points into the target. */
struct table_format target_table_format(const struct target *t);
bool target_needs_kernel_symbols(const struct target *t);
bool target_needs_user_symbols(const struct target *t);
bool target_walks_user_stacks(const struct target *t);

/* For these the layouts need their ids. earlier is the list of the probe's armed targets. */
int target_arm(struct target *t, const struct target *earlier, struct arming *arming,
	       struct diag *d);
/* Asks the kernel all that can be asked without attaching. */
int target_check(struct target *t, struct arming *arming, struct diag *d);
/* It may then be armed again. Returns whether its programs may still be running. */
bool target_disarm(struct target *t, const struct attacher *attacher);
/* The same, but its former files stay armed. */
bool target_disarm_own(struct target *t, const struct attacher *attacher);
/* Of one that is disarmed: has its programs made anew when it is next armed. */
void target_unload(struct target *t);
/* One that both have, or NULL. */
const struct site *target_site_shared(const struct target *t, const struct target *other);
/* Whether another target's attachment has some of its sites. */
bool target_is_hosted(const struct target *t);
void target_cpu_changed(struct target *t, const struct attacher *attacher, int cpu);
/* Returns false if it has to be loaded and armed anew for the scope that holds now. */
bool target_scope_changed(struct target *t, const struct attacher *attacher);

u64 target_missed(const struct target *t, const char *event_misses);
void target_sites_print(const struct target *t, struct text *out);
void target_format_print(const struct target *t, struct text *out);

#endif
