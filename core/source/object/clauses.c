// SPDX-License-Identifier: GPL-2.0-only
/* Makes a b probe's filter and actions the body of a function in the runtime. */
#include "source/object/internal.h"

static struct insns body_for(void *context, const char *name, struct insns body)
{
	const struct code *c = context;

	return (struct insns){ c->insns.items,
			       streq(name, "tracefs_clauses") ? c->insns.count : 0 };
}

int clauses_insert(struct object *o, const struct resolution *resolution,
		   const struct plan_maps *maps, struct code *code, struct diag *d)
{
	int ret;

	for (size_t i = 0; i < resolution->plan_count; i++) {
		struct plan *plan = resolution->plans[i];

		plan->layout.id = o->layouts[plan->id].id;
	}
	ret = program_clauses(resolution, maps, code, d);
	if (ret)
		return ret;
	ret = prologues_insert(&o->image, body_for, code);
	return ret ? diag_errno(d, ret, "cannot add the filter and actions to %s", o->path) : 0;
}
