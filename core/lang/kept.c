// SPDX-License-Identifier: GPL-2.0-only
/* Fields that were kept earlier: SPAN.NAME, and the arguments of a system call. */
#include <assert.h>
#include <linux/bpf.h>

#include "lang/checker.h"

bool is_span_member(const struct checker *c, const struct expr *e)
{
	const char *span = actions_span_found(c->plan->actions);

	return span && e->kind == EXPR_DOT && e->left->kind == EXPR_NAME &&
	       streq(e->left->name, span);
}

struct operand operand_of_span_latency(struct checker *c)
{
	c->plan->uses_span_latency = true;
	return operand_of_time(c, NODE_SPAN_LATENCY);
}

static int member_unknown(struct checker *c, const struct expr *e)
{
	struct suggestion near = suggestion_for(e->name);

	diag_set(c->d, ENOENT, e->column, "the span %s keeps no field \"%s\"; it has latency",
		 e->left->name, e->name);
	suggestion_offer(&near, "latency");
	for (size_t i = 0; i < c->kept->field_count; i++) {
		diag_append(c->d, " %s", c->kept->fields[i].name);
		suggestion_offer(&near, c->kept->fields[i].name);
	}
	if (!near.best)
		diag_append(
			c->d,
			"; all probes that begin it must list a field alike, and in the same place");
	return suggestion_add(&near, c->d);
}

static const struct node *kept_word(struct checker *c, const struct operand *o, size_t offset,
				    size_t size)
{
	return node_new(c->arena, (struct node){ NODE_KEPT_WORD, .number = offset, .size = size,
						 .keeper = o->keeper });
}

/* Returns the operand's node, made to fail if the field had no value when it was kept. */
static const struct node *status_guard(struct checker *c, const struct operand *o)
{
	const struct field *f = o->kept;
	const struct node *n = o->node, *bad;

	if (!f->can_fail)
		return n;
	static_assert(STATUS_FAULT == 1 && STATUS_NULL == 2 && STATUS_CUT == 3 &&
			      STATUS_UNSET == 5 && STATUS_UNAVAILABLE == 6,
		      "bit 1 of status + 1 is set only where there is no value");
	bad = node_bits(c->arena, node_add(c->arena, kept_word(c, o, f->status, 1), 1), 1, 1,
			false);
	bad = node_new(c->arena,
		       (struct node){ NODE_BOUND, bad, .right = node_constant(c->arena, 1) });
	return node_arithmetic(c->arena, BPF_ADD, false, n, bad);
}

struct operand operand_of_kept(struct checker *c, const struct field *f, enum keeper keeper)
{
	const struct node *fields =
		node_new(c->arena, (struct node){ NODE_KEPT, .keeper = keeper });
	struct operand o = { .field = *f,
			     .kept = f,
			     .keeper = keeper,
			     .space = SPACE_OWN,
			     .is_variable = field_is_number(f) };

	o.field.status = o.field.process = o.field.path = 0;
	o.in_memory = !field_is_number(f);
	if (field_is_number(f)) {
		operand_set_stored(c, &o, kept_word(c, &o, f->offset, f->size));
	} else if (shape_is_located(f->shape)) {
		o.node = node_arithmetic(c->arena, BPF_ADD, false, fields,
					 kept_word(c, &o, f->offset, 2));
		o.length = kept_word(c, &o, f->offset + offsetof(struct locator, length), 2);
	} else {
		o.node = node_add(c->arena, fields, f->offset);
	}
	/* A path was kept as its text. A socket or a packet was too, but is not shown as a string. */
	if (f->shape == SHAPE_PATH && !f->type->print)
		o.field = field_of_type(type_find("string"), 0);
	o.node = status_guard(c, &o);
	return o;
}

int span_member_check(struct checker *c, const struct expr *e, struct operand *out)
{
	const struct field *f = layout_field(c->kept, e->name);
	struct layout *used = &c->plan->kept_used;
	struct field *copy;

	if (streq(e->name, "latency")) {
		*out = operand_of_span_latency(c);
		return 0;
	}
	if (!f)
		return member_unknown(c, e);
	if (f->shape == SHAPE_STRING && f->count)
		return check_fail(c, e->column,
				  "an array of strings shows in the file \"open\" only");
	copy = arena_push(c->arena, used->fields, used->field_count);
	if (!copy)
		return diag_no_memory(c->d);
	*copy = *f;
	*out = operand_of_kept(c, f, KEPT_BY_SPAN);
	return 0;
}
