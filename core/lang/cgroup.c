// SPDX-License-Identifier: GPL-2.0-only
/* A cgroup's name is stored as the cgroup's id. Only what must decide at the hit gets its text. */
#include "bpf/cgroups.h"
#include "lang/checker.h"

int cgroup_name_choose(struct checker *c, enum cgroup_name which, struct operand *o)
{
	o->field = field_of_type(&cgroup_types[which], 0);
	o->is_cgroup = false;
	c->plan->names_cgroups = true;
	return 0;
}

static bool is_cgroup_name(const struct operand *o)
{
	return o->field.type && (o->field.type->flags & TYPE_CGROUP_NAME);
}

int cgroup_type_apply(struct checker *c, const struct type_spec *spec, struct operand *o)
{
	if (o->is_cgroup && streq(spec->name, "path") && !spec->count)
		return cgroup_name_choose(c, CGROUP_PATH, o);
	o->is_cgroup = false;
	if (!is_cgroup_name(o))
		return 1;
	if (streq(spec->name, "string") && !spec->count)
		return 0;
	return check_fail(c, spec->column, "this is a string, and can have no other type");
}

void cgroup_name_fetch(struct checker *c, struct operand *o)
{
	static const size_t offsets[] = { offsetof(struct cgroup_entry, container),
					  offsetof(struct cgroup_entry, unit),
					  offsetof(struct cgroup_entry, path) };
	struct node name = { .kind = NODE_CGROUP_NAME };

	if (!is_cgroup_name(o))
		return;
	c->plan->compares_cgroup_names = true;
	name.left = operand_number(c, o);
	name.number = offsets[o->field.type - cgroup_types];
	*o = (struct operand){ node_new(c->arena, name), .in_memory = true, .space = SPACE_OWN };
	o->field = field_of_type(type_find("string"), 0);
}
