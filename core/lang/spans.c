// SPDX-License-Identifier: GPL-2.0-only
/* Checks a probe's spans: their keys, and the fields that a begin keeps. */
#include "lang/checker.h"

/* All idle tasks have the id 0, so their key gets the CPU in its upper half, which is not shown. */
static const struct node *task_key(struct arena *a, const struct node *tid)
{
	const struct node *is_idle = node_bits(a, node_add(a, tid, -1ULL), 63, 1, false);
	const struct node *cpu = node_leaf(a, NODE_HELPER, BPF_FUNC_get_smp_processor_id);

	cpu = node_by(a, BPF_LSH, node_add(a, cpu, 1), 32);
	return node_sum(a, tid, node_arithmetic(a, BPF_MUL, false, is_idle, cpu));
}

/* Checks one key. Sets its value, and the field that shows it within the whole key. */
static int key_check(struct checker *c, const struct expr *e, struct value *v, struct field *slot)
{
	struct operand o;

	if (expr_check(c, e, &o))
		return diag_code(c->d);
	socket_text_take(c, &o);
	cgroup_name_fetch(c, &o);
	*v = operand_value(c, &o);
	*slot = v->field;
	slot->can_fail = false;
	slot->status = slot->process = slot->path = 0;
	if (operand_is_text(&o)) {
		*slot = field_of_type(&type_chars, 0);
		slot->count = LIMIT_KEY_STRING + 1;
	} else if (shape_is_located(slot->shape) || (slot->parts && slot->parts->is_cut)) {
		return check_fail(c, e->start,
				  "a span's key is a number, a string or an array of numbers, "
				  "or a struct that is not cut");
	} else if (slot->type->flags & (TYPE_USER_SYMBOL | TYPE_KERNEL_SYMBOL)) {
		slot->type = type_hex(slot->size);
	} else if (slot->type->flags & TYPE_DESCRIPTOR) {
		slot->type = type_decimal(slot->size, true);
	}
	slot->name = "key";
	if (e->kind == EXPR_VARIABLE && streq(e->name, "tid"))
		v->node = task_key(c->arena, v->node);
	return 0;
}

static int keys_check(struct checker *c, const struct span_use *use, struct packing *keys)
{
	struct layout *l = &keys->layout;

	keys->values = arena_alloc(c->arena, use->key_count * sizeof(*keys->values));
	l->fields = arena_alloc(c->arena, use->key_count * sizeof(*l->fields));
	if (!keys->values || !l->fields)
		return diag_no_memory(c->d);
	for (size_t i = 0; i < use->key_count; i++) {
		struct field *slot = &l->fields[l->field_count++];

		if (key_check(c, use->keys[i], &keys->values[i], slot))
			return diag_code(c->d);
		slot->offset = l->size;
		l->size += ALIGN(field_fixed_size(slot), sizeof(u64));
		if (l->size > LIMIT_SPAN_KEY_BYTES)
			return diag_fail(
				c->d, E2BIG, use->keys[i]->start,
				"the keys need more than the limit of %d bytes; a string takes 256",
				LIMIT_SPAN_KEY_BYTES);
	}
	return 0;
}

static bool packing_uses_span(const struct packing *p)
{
	for (size_t i = 0; i < p->layout.field_count; i++)
		if (node_uses_span(p->values[i].node) || node_uses_span(p->values[i].length))
			return true;
	return false;
}

int values_arrange(struct checker *c, struct value *values, struct layout *l)
{
	l->fields = arena_alloc(c->arena, l->field_count * sizeof(*l->fields));
	if (!values || !l->fields)
		return -ENOMEM;
	for (size_t i = 0; i < l->field_count; i++)
		l->fields[i] = values[i].field;
	if (layout_arrange(l))
		return -E2BIG;
	for (size_t i = 0; i < l->field_count; i++)
		values[i].field = l->fields[i];
	return 0;
}

static int kept_check(struct checker *c, const struct actions *a)
{
	struct plan *plan = c->plan;
	struct packing *kept = &plan->kept;
	struct layout *l = &kept->layout;
	const struct field *summed;

	*l = (struct layout){ .field_count = plan->field_count, .probe = plan->layout.probe };
	kept->values = arena_copy(c->arena, plan->fields, l->field_count * sizeof(*plan->fields));
	if (values_arrange(c, kept->values, l) || layout_kept_size(l) > LIMIT_KEY_BYTES)
		return diag_fail(
			c->d, E2BIG, a->begun.column,
			"the fields need more than the limit of %d bytes that a span keeps; "
			"a stack takes 1024 and a string 256",
			LIMIT_KEY_BYTES);
	if (actions_renew_span(a) &&
	    (packing_uses_span(kept) || packing_uses_span(&plan->begun_keys)))
		return check_fail(
			c, a->begun.column,
			"the first hit has no %s to end, so what it begins cannot come from that",
			a->begun.name);
	summed = a->summed ? layout_field(l, a->summed) : NULL;
	if (a->summed && (!summed || !field_is_number(summed)))
		return check_fail(c, a->summed_column,
				  "\"%s\" is not a number among this probe's fields", a->summed);
	return 0;
}

int spans_check(struct checker *c, const struct clauses *clauses)
{
	const struct actions *a = &clauses->actions;
	struct plan *plan = c->plan;

	if (actions_use_spans(a) && site_is(c, SITE_IN_OBJECT))
		return check_fail(
			c, a->taken.column ?: a->begun.column,
			"a b probe has no spans; its programs can keep maps of their own");
	if (a->taken.name && node_uses_span(plan->filter))
		return check_fail(
			c, clauses->filter->start,
			"this filter runs before the span is found; write it after \"do %s %s by ...\"",
			actions_taken_word(a), a->taken.name);
	if (a->taken.name && keys_check(c, &a->taken, &plan->taken_keys))
		return diag_code(c->d);
	if (packing_uses_span(&plan->taken_keys))
		return check_fail(c, a->taken.keys[0]->start,
				  "a span is found by its key, which so cannot come from it");
	if (a->taken_filter && condition_check(c, a->taken_filter, &plan->taken_filter))
		return diag_code(c->d);
	if (!a->begun.name)
		return 0;
	return keys_check(c, &a->begun, &plan->begun_keys) ?: kept_check(c, a);
}

/* The daemon adds the open entries to the table by itself, and it can only copy their fields. */
int unfinished_check(struct checker *c, const struct clauses *clauses)
{
	const struct actions *a = &clauses->actions;
	struct plan *plan = c->plan;
	struct layout *l = &plan->unfinished;
	bool is_plain = actions_follow_span(a) && !a->leaves_open &&
			a->aggregate == AGGREGATE_SUM &&
			plan->aggregated.node->kind == NODE_SPAN_LATENCY;

	if (clauses->filter || a->taken_filter || a->every || a->rate || a->limit || a->one_cpu ||
	    a->interval_ns)
		return check_fail(c, a->unfinished_column,
				  "what is unfinished has no hit to filter, thin or put in an "
				  "interval; choose where the span begins");
	l->fields = arena_alloc(c->arena, a->key_count * sizeof(*l->fields));
	if (!l->fields)
		return diag_no_memory(c->d);
	for (size_t i = 0; is_plain && i < a->key_count; i++) {
		const struct expr *e = a->keys[i].expr;
		const struct field *kept = is_span_member(c, e) ? layout_field(c->kept, e->name) :
								  NULL;

		is_plain = kept && !kept->path && kept->shape == plan->stored[i].field.shape;
		if (is_plain)
			l->fields[l->field_count++] = *kept;
	}
	if (is_plain)
		return 0;
	return check_fail(c, a->unfinished_column,
			  "\"unfinished\" goes with \"do end SPAN by ... do sum $latency\", "
			  "whose keys are SPAN.FIELD");
}
