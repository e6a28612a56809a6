// SPDX-License-Identifier: GPL-2.0-only
/* Fields that were kept earlier: SPAN.NAME, and the arguments of a system call. */
#include <assert.h>

#include "lang/checker.h"

bool is_span_member(const struct checker *c, const struct expr *e)
{
	const char *span = actions_span_found(c->plan->actions);

	return span && e->kind == EXPR_DOT && e->left->kind == EXPR_NAME &&
	       streq(e->left->name, span);
}

static const struct node *kept_word(struct checker *c, enum keeper keeper, size_t at, size_t size)
{
	return node_new(c->arena, (struct node){ NODE_KEPT_WORD, .number = at, .size = size,
						 .keeper = keeper });
}

struct operand operand_of_kept(struct checker *c, const struct field *f, enum keeper keeper)
{
	struct arena *a = c->arena;
	const struct node *fields = node_new(a, (struct node){ NODE_KEPT, .keeper = keeper }), *bad;
	struct operand o = { .field = *f, .kept = f, .keeper = keeper, .space = SPACE_OWN };

	o.field.status = o.field.process = o.field.path = 0;
	o.is_variable = field_is_number(f);
	o.in_memory = !field_is_number(f);
	if (field_is_number(f)) {
		operand_set_stored(c, &o, kept_word(c, keeper, f->offset, f->size));
	} else if (shape_is_located(f->shape)) {
		o.node = node_sum(a, fields, kept_word(c, keeper, f->offset, 2));
		o.length = kept_word(c, keeper, f->offset + offsetof(struct locator, length), 2);
	} else {
		o.node = node_add(a, fields, f->offset);
	}
	/* A path was kept as its text. A socket or a packet was too, but is not shown as a string. */
	if (f->shape == SHAPE_PATH && !f->type->print)
		o.field = field_of_type(type_find("string"), 0);
	if (!f->can_fail)
		return o;

	/* The node is made to fail if the field had no value when it was kept. */
	static_assert(STATUS_FAULT == 1 && STATUS_NULL == 2 && STATUS_CUT == 3 &&
			      STATUS_UNSET == 5 && STATUS_UNAVAILABLE == 6,
		      "bit 1 of status + 1 is set only where there is no value");
	bad = node_bits(a, node_add(a, kept_word(c, keeper, f->status, 1), 1), 1, 1, false);
	o.node = node_sum(a, o.node, node_pair(a, NODE_BOUND, bad, node_constant(a, 1)));
	return o;
}

int span_member_check(struct checker *c, const struct expr *e, struct operand *out)
{
	const struct field *f = layout_field(c->kept, e->name);
	struct suggestion near = suggestion_for(e->name);
	struct layout *used = &c->plan->kept_used;

	if (streq(e->name, "latency")) {
		*out = operand_of_time(c, NODE_SPAN_LATENCY);
		return 0;
	}
	if (!f) {
		diag_set(c->d, ENOENT, e->column, "the span %s keeps no field \"%s\"; it has",
			 e->left->name, e->name);
		name_list(c, "latency", &near);
		for (size_t i = 0; i < c->kept->field_count; i++)
			name_list(c, c->kept->fields[i].name, &near);
		if (!near.best)
			diag_append(c->d, "; all probes that begin it must list a field alike, "
					  "and in the same place");
		return suggestion_add(&near, c->d);
	}
	if (f->shape == SHAPE_STRING && f->count)
		return check_fail(c, e->column,
				  "an array of strings shows in the file \"open\" only");
	if (!arena_push(c->arena, used->fields, used->field_count))
		return diag_no_memory(c->d);
	used->fields[used->field_count - 1] = *f;
	*out = operand_of_kept(c, f, KEPT_BY_SPAN);
	return 0;
}
