// SPDX-License-Identifier: GPL-2.0-only
/* Turns clauses into a plan: the fields and their names, the filter, spans, keys and the layout. */
#include "base/number.h"
#include "lang/checker.h"
#include "record/calls.h"

/* A record's fields leave this much of it for extra data. */
#define EXTRA_ROOM 512

/* A site that has fields of its own may have fields with the reserved names. */
static bool is_reserved(const struct checker *c, const char *name)
{
	return !c->site->field &&
	       word_is_in(name, "common_type common_flags common_preempt_count common_pid "
				"common_tgid __probe_ip __probe_ret_ip __probe_func");
}

/* Appends a field or a key. If the name is NULL, its position names it. */
static void operand_add(struct checker *c, struct operands *list, const char *name, int column,
			struct operand o)
{
	const char *stem = c->knows_own ? "key" : "arg";

	name = name ? arena_strdup(c->arena, name) :
		      arena_printf(c->arena, "%s%zu", stem, list->count + 1);
	o.field.name = name;
	if (!name || is_refused(c))
		return;
	if (is_reserved(c, name))
		refuse(c, column, "the kernel keeps the name \"%s\" for itself", name);
	else if (operands_find(list, name) >= 0)
		refuse(c, column, "two fields are named \"%s\"", name);
	else if (list->count == LIMIT_FIELDS)
		refuse_as(c, E2BIG, column, "more fields than the limit of %d", LIMIT_FIELDS);
	else if (arena_push(c->arena, list->items, list->count))
		list->items[list->count - 1] = o;
}

/* Works as operand_add() does, but leaves out what has been refused since c->d was d. */
static void operand_offer(struct checker *c, struct operands *list, const char *name, int column,
			  struct operand o, struct diag *d)
{
	if (!is_refused(c))
		return operand_add(c, list, name, column, o);
	c->d = d;
}

/* If the type is NULL, the parameter's own applies. */
static void parameter_add(struct checker *c, struct operands *list, size_t i, int column,
			  const struct type_spec *type)
{
	struct operand o;

	parameter_check(c, i, column, &o);
	type_apply(c, type, NULL, &o);
	operand_add(c, list, parameter_name(c, i), column, o);
}

/* A variable that the line lists itself, or whose name is no field's, is left out. */
static void locals_add(struct checker *c, struct operands *list, int column, bool only_parameters)
{
	bool is_parameter = false;

	for_each_local(local, c->site->spots, c->site->spot) {
		const char *name = spots_text(c->site->spots, local->name);
		struct diag *d = c->d;
		struct operand o;

		/* The members of a scattered struct follow it. */
		is_parameter = strchr(name, '.') ? is_parameter : local->parameter;
		if (local->kind != LOCAL_VARIABLE || !local->type ||
		    (only_parameters && !is_parameter) || !*name || *skip_name(name, ".") ||
		    operands_find(list, name) >= 0)
			continue;
		o = operand_of_local(c, local);
		type_default(c, &o);
		operand_offer(c, list, name, column, o, d);
	}
}

static void parameters_add(struct checker *c, struct operands *list, int column)
{
	if (c->site->spot && (!c->site->proto.btf || site_is(c, SITE_ARGUMENTS_MOVED)))
		return locals_add(c, list, column, true);
	if (!c->site->proto.btf)
		check_result(
			c, diag_fail(c->d, c->site->module ? ENOENT : EINVAL, column,
				     "$arg* needs BTF, and %s has none; use $arg1, $arg2 and so on",
				     c->site->name));
	for (size_t i = 0; i < parameter_count(c); i++)
		parameter_add(c, list, i, column, NULL);
}

static void site_fields_add(struct checker *c, struct operands *list)
{
	struct operand o = {};

	for (size_t i = 0; i < c->site->default_count; i++) {
		check_result(c, c->site->field(c, i, 0, &o));
		operand_add(c, list, c->site->fields[i], 0, o);
	}
}

/* As in the kernel, $arg* and a $argN with no NAME= are the arguments by name. */
static void field_add(struct checker *c, struct operands *list, const struct field_spec *spec)
{
	const struct expr *e = spec->expr, *bare = expr_untyped(e);
	const struct type_spec *type = e == bare ? NULL : &e->type;
	const char *variable = bare->kind == EXPR_VARIABLE ? bare->name : "";
	const char *lone = spec->name || e->right ? "" : variable;
	const char *name = variable_field_name(variable);
	const struct local *local = NULL;
	u64 n = 0;

	if (skip_prefix(lone, "arg"))
		number_parse(lone + strlen("arg"), &n);
	/* A copy of a kernel's function names such a field as BTF does at its symbol. */
	if (site_is_from_source(c) && !site_is(c, SITE_IN_FILE))
		local = local_parameter(c, n);
	if (local) {
		struct operand o = operand_of_local(c, local);

		type_apply(c, type, NULL, &o);
		return operand_add(c, list, spots_text(c->site->spots, local->name), spec->column,
				   o);
	}
	if (n && n <= parameter_count(c) && c->site->proto_is_exact && *parameter_name(c, n - 1))
		return parameter_add(c, list, n - 1, spec->column, type);
	if (!type && streq(lone, "arg*") && site_is(c, SITE_NUMBERS_FIELDS | SITE_OF_SYSCALL))
		return site_fields_add(c, list);
	if (!type && streq(lone, "vars") && site_is_at(c, SPOT_INSIDE))
		return locals_add(c, list, spec->column, false);
	if (!type && (streq(lone, "arg*") || (streq(lone, "vars") && c->site->spot)))
		return parameters_add(c, list, spec->column);
	/* Any other field gets the name that the kernel would give it, if there is one. */
	if (bare->kind == EXPR_NAME || is_span_member(c, bare) ||
	    (site_is(c, SITE_NUMBERS_FIELDS) && skip_prefix(lone, "arg")))
		name = bare->name;
	operand_add(c, list, spec->name ?: name, spec->column, expr_check(c, e));
}

u64 result_form(struct ctype proto)
{
	struct ctype type = result_type(proto);
	const struct btf_type *bare = ctype_bare(type);
	u64 kind, size = ctype_size(type);

	if (!proto.btf)
		return CALL_OF_UNKNOWN;
	if (!type.id)
		return CALL_OF_VOID;
	if (btf_is_ptr(bare))
		return CALL_OF_POINTER;
	if ((!btf_is_int(bare) && !btf_is_any_enum(bare)) || size > sizeof(u64))
		return CALL_OF_UNKNOWN;
	if (btf_is_int(bare) && (btf_int_encoding(bare) & BTF_INT_BOOL))
		kind = CALL_OF_BOOL;
	else if (!ctype_is_signed(type))
		kind = CALL_OF_UNSIGNED;
	else
		kind = size < sizeof(int) ? CALL_OF_NARROW : CALL_OF_SIGNED;
	return kind | (64 - 8 * size) << FORM_SHIFT;
}

/* Appends what the root of a call tree records. The user may have listed ret and latency. */
static void root_fields_add(struct checker *c, struct operands *list)
{
	static const struct type_spec as_errno = { .name = "errno" };
	u64 form = result_form(c->site->proto);
	u8 kind = form;
	bool may_be_errno = kind == CALL_OF_SIGNED || kind == CALL_OF_POINTER;
	struct diag *d = c->d;
	struct operand o = {};

	/* A result that cannot be shown is left out. */
	if (operands_find(list, "ret") < 0 && kind != CALL_OF_VOID) {
		variable_check(c, "retval", 0, &o);
		type_apply(c, may_be_errno ? &as_errno : NULL, NULL, &o);
		operand_offer(c, list, "ret", 0, o, d);
	}
	variable_check(c, "latency", 0, &o);
	if (operands_find(list, "latency") < 0)
		operand_add(c, list, "latency", 0, o);
	c->plan->follows_calls = true;
	c->plan->result_form = c->site->proto_is_exact ? form : CALL_OF_UNKNOWN;
	o = (struct operand){ node_constant(c->arena, 0), .space = SPACE_OWN,
			      .field = field_of_type(&type_tree, 0) };
	operand_add(c, list, "cause", 0, o);
}

/* Makes the operands what the plan stores. */
static void stored_set(struct checker *c, const struct operands *list, bool *failing)
{
	struct value *values = arena_alloc(c->arena, list->count * sizeof(*values));

	c->plan->stored = values;
	c->plan->layout.field_count = values ? list->count : 0;
	for (size_t i = 0; i < c->plan->layout.field_count; i++) {
		values[i] = operand_value(c, &list->items[i]);
		if (failing && !is_refused(c))
			values[i].field.can_fail = failing[i] |= values[i].field.can_fail;
	}
}

/* Checks the probe's fields. From then on, names may refer to them. */
static void fields_check(struct checker *c, const struct clauses *clauses)
{
	struct plan *plan = c->plan;
	bool stores_fields = !clauses->actions.aggregate || clauses->actions.begun.name;
	bool needs_defaults = stores_fields && !clauses->field_count;
	struct operands fields = {};

	if (needs_defaults && site_is(c, SITE_RECORDS_ARGUMENTS))
		parameters_add(c, &fields, 0);
	else if (needs_defaults && site_is(c, SITE_RECORDS_FIELDS))
		site_fields_add(c, &fields);
	for (size_t i = 0; i < clauses->field_count; i++)
		field_add(c, &fields, &clauses->fields[i]);
	if (site_is(c, SITE_FOLLOWS_CALLS))
		root_fields_add(c, &fields);
	stored_set(c, &fields, c->failing ? c->failing->fields : NULL);
	plan->fields = plan->stored;
	plan->field_count = plan->layout.field_count;
	plan->tested = arena_alloc(c->arena, fields.count * sizeof(*plan->tested));
	c->own = fields;
	c->knows_own = true;
}

/* Checks a table's value and keys. The keys are stored in place of the fields. */
static void table_check(struct checker *c, const struct actions *a)
{
	struct operands keys = {};

	if (a->value) {
		struct operand o = expr_check(c, a->value);

		if (!field_is_number(&o.field) || (o.field.type->flags & TYPE_CGROUP_NAME))
			refuse(c, a->value->start,
			       "\"%s\" needs a number; to group by this, put it after \"by\"",
			       aggregate_names[a->aggregate]);
		if (o.field.is_time && a->size_step_column)
			refuse(c, a->size_step_column, SIZE_ON_TIME_REFUSAL);
		c->plan->aggregated = operand_value(c, &o);
	}
	for (size_t i = 0; i < a->key_count; i++) {
		const struct field_spec *key = &a->keys[i];
		const struct expr *e = expr_untyped(key->expr);
		bool has_name = e->kind == EXPR_NAME || e->kind == EXPR_ARROW ||
				e->kind == EXPR_DOT || e->kind == EXPR_VARIABLE ||
				e->kind == EXPR_REGISTER;
		/* By default a key has the last name in its expression, if that is still free. */
		bool is_free = has_name && !is_reserved(c, e->name) &&
			       operands_find(&keys, e->name) < 0;

		operand_add(c, &keys, is_free && !key->name ? e->name : key->name, key->column,
			    expr_check(c, key->expr));
	}
	stored_set(c, &keys, c->failing ? c->failing->keys : NULL);
}

/* All idle tasks have the id 0, so their key gets the CPU in its upper half, which is not shown. */
static const struct node *task_key(struct arena *a, const struct node *tid)
{
	const struct node *is_idle = node_bits(a, node_add(a, tid, -1ULL), 63, 1, false);
	const struct node *cpu = node_leaf(a, NODE_HELPER, BPF_FUNC_get_smp_processor_id);

	cpu = node_by(a, BPF_LSH, node_add(a, cpu, 1), 32);
	return node_sum(a, tid, node_arithmetic(a, BPF_MUL, false, is_idle, cpu));
}

/* Checks one key. Sets its value, and the field that shows it within the whole key. */
static void key_check(struct checker *c, const struct expr *e, struct value *v, struct field *slot)
{
	struct operand o = expr_check(c, e);

	operand_spell(c, &o);
	*v = operand_value(c, &o);
	*slot = v->field;
	slot->can_fail = false;
	slot->status = slot->process = slot->path = 0;
	if (operand_is_text(&o)) {
		*slot = field_of_type(&type_chars, 0);
		slot->count = LIMIT_KEY_STRING + 1;
	} else if (shape_is_located(slot->shape) || (slot->parts && slot->parts->is_cut)) {
		return refuse(c, e->start,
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
}

static void keys_check(struct checker *c, const struct span_use *use, struct packing *keys)
{
	struct layout *l = &keys->layout;

	keys->values = arena_alloc(c->arena, use->key_count * sizeof(*keys->values));
	l->fields = arena_alloc(c->arena, use->key_count * sizeof(*l->fields));
	for (size_t i = 0; i < use->key_count && !is_refused(c); i++) {
		struct field *slot = &l->fields[l->field_count++];

		key_check(c, use->keys[i], &keys->values[i], slot);
		slot->offset = l->size;
		l->size += ALIGN(field_fixed_size(slot), sizeof(u64));
		if (l->size > LIMIT_SPAN_KEY_BYTES)
			return refuse_as(
				c, E2BIG, use->keys[i]->start,
				"the keys need more than the limit of %d bytes; a string takes 256",
				LIMIT_SPAN_KEY_BYTES);
	}
}

static bool node_uses_span(const struct node *n)
{
	if (!n)
		return false;
	if (n->kind == NODE_SPAN_LATENCY || n->kind == NODE_KEPT || n->kind == NODE_KEPT_WORD)
		return n->keeper == KEPT_BY_SPAN;
	return node_uses_span(n->left) || node_uses_span(n->right);
}

static bool packing_uses_span(const struct packing *p)
{
	for (size_t i = 0; i < p->layout.field_count; i++)
		if (node_uses_span(p->values[i].node) || node_uses_span(p->values[i].length))
			return true;
	return false;
}

/* Gives the layout and the values their places. It fills in no diag. */
static int values_arrange(struct checker *c, struct value *values, struct layout *l)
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

static void begin_check(struct checker *c, const struct actions *a)
{
	struct plan *plan = c->plan;
	struct packing *kept = &plan->kept;
	struct layout *l = &kept->layout;
	const struct field *summed;

	keys_check(c, &a->begun, &plan->begun_keys);
	*l = (struct layout){ .field_count = plan->field_count, .probe = plan->layout.probe };
	kept->values = arena_copy(c->arena, plan->fields, l->field_count * sizeof(*plan->fields));
	if (values_arrange(c, kept->values, l) || layout_kept_size(l) > LIMIT_KEY_BYTES)
		return refuse_as(
			c, E2BIG, a->begun.column,
			"the fields need more than the limit of %d bytes that a span keeps; "
			"a stack takes 1024 and a string 256",
			LIMIT_KEY_BYTES);
	if (actions_renew_span(a) &&
	    (packing_uses_span(kept) || packing_uses_span(&plan->begun_keys)))
		return refuse(
			c, a->begun.column,
			"the first hit has no %s to end, so what it begins cannot come from that",
			a->begun.name);
	summed = a->summed ? layout_field(l, a->summed) : NULL;
	if (a->summed && (!summed || !field_is_number(summed)))
		return refuse(c, a->summed_column,
			      "\"%s\" is not a number among this probe's fields", a->summed);
}

static void spans_check(struct checker *c, const struct clauses *clauses)
{
	const struct actions *a = &clauses->actions;
	struct plan *plan = c->plan;

	if (actions_use_spans(a) && site_is(c, SITE_IN_OBJECT))
		return refuse(c, a->taken.column ?: a->begun.column,
			      "a b probe has no spans; its programs can keep maps of their own");
	if (a->taken.name && node_uses_span(plan->filter))
		return refuse(
			c, clauses->filter->start,
			"this filter runs before the span is found; write it after \"do %s %s by ...\"",
			a->taken.action, a->taken.name);
	if (a->taken.name)
		keys_check(c, &a->taken, &plan->taken_keys);
	if (packing_uses_span(&plan->taken_keys))
		return refuse(c, a->taken.keys[0]->start,
			      "a span is found by its key, which so cannot come from it");
	plan->taken_filter = condition_check(c, a->taken_filter);
	if (a->begun.name)
		begin_check(c, a);
}

/* The daemon adds the open entries to the table by itself, and it can only copy their fields. */
static void unfinished_check(struct checker *c, const struct clauses *clauses)
{
	const struct actions *a = &clauses->actions;
	struct plan *plan = c->plan;
	struct layout *l = &plan->unfinished;
	bool is_plain = actions_follow_span(a) && !a->leaves_open &&
			a->aggregate == AGGREGATE_SUM &&
			plan->aggregated.node->kind == NODE_SPAN_LATENCY;

	if (clauses->filter || a->taken_filter || a->every || a->rate || a->limit || a->one_cpu ||
	    a->interval_ns)
		return refuse(c, a->unfinished_column,
			      "what is unfinished has no hit to filter, thin or put in an "
			      "interval; choose where the span begins");
	for (size_t i = 0; is_plain && i < a->key_count; i++) {
		const struct expr *e = a->keys[i].expr;
		const struct field *kept = is_span_member(c, e) ? layout_field(c->kept, e->name) :
								  NULL;

		is_plain = kept && !kept->path && kept->shape == plan->stored[i].field.shape;
		if (is_plain && arena_push(c->arena, l->fields, l->field_count))
			l->fields[i] = *kept;
	}
	if (!is_plain)
		refuse(c, a->unfinished_column,
		       "\"unfinished\" goes with \"do end SPAN by ... do sum $latency\", "
		       "whose keys are SPAN.FIELD");
}

static void layout_fill(struct checker *c)
{
	struct plan *plan = c->plan;
	struct layout *l = &plan->layout;
	bool makes_records = actions_make_records(plan->actions) && !site_is(c, SITE_IN_OBJECT);
	bool has_kept_addresses = layout_has_kernel_addresses(&plan->kept_used) ||
				  layout_has_user_addresses(&plan->kept_used);
	const struct field *latency = NULL;

	plan->is_prefilled = makes_records && c->site->record && !plan->field_count;
	if (plan->is_prefilled)
		*l = *c->site->record;
	l->span = makes_records ? actions_span_found(plan->actions) : NULL;
	l->ends_span = l->span && !plan->actions->leaves_open;
	l->names_since = (l->span || plan->actions->aggregate) && has_kept_addresses;
	if (plan->is_prefilled)
		return;

	for (size_t i = 0; i < l->field_count; i++)
		if (plan->stored[i].node->kind == NODE_LATENCY &&
		    field_is_number(&plan->stored[i].field))
			latency = &plan->stored[i].field;
	l->has_latency = makes_records && latency;
	l->has_caller = makes_records && site_is(c, SITE_HAS_CALLER);
	l->has_time = makes_records && plan->uses_time && !site_is(c, SITE_OF_SYSCALL);
	l->hides_task = makes_records && plan->owned;
	l->takes_extra = makes_records && plan->actions->run_object;
	if (values_arrange(c, plan->stored, l) || l->size > TRACEFS_RECORD_MAX - EXTRA_ROOM)
		return refuse_as(c, E2BIG, 0,
				 "the fields make a record larger than the limit of %d bytes",
				 TRACEFS_RECORD_MAX);
	l->latency = latency ? latency->offset : 0;
}

int plan_check(struct checker *c, const struct clauses *clauses, const char *probe)
{
	const struct actions *a = &clauses->actions;
	struct diag *d = c->d;

	c->plan = arena_new(c->arena, struct plan);
	if (!c->plan)
		return diag_no_memory(d);
	c->plan->actions = a;
	c->plan->layout.probe = probe;

	if (a->task)
		task_check(c, a->task);
	if (a->owned)
		owner_check(c, a->owned);
	fields_check(c, clauses);
	c->plan->filter = condition_check(c, clauses->filter);
	spans_check(c, clauses);
	if (a->aggregate)
		table_check(c, a);
	if (a->unfinished_column && !is_refused(c))
		unfinished_check(c, clauses);
	layout_fill(c);
	if (c->arena->failed)
		return diag_no_memory(d);
	return is_refused(c) ? diag_code(d) : 0;
}

static bool values_same(const struct value *a, const struct value *b, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!value_same(&a[i], &b[i]))
			return false;
	return true;
}

bool plan_same(const struct plan *a, const struct plan *b)
{
	if (a->field_count != b->field_count || plan_stored_count(a) != plan_stored_count(b) ||
	    a->saved_count != b->saved_count || a->result_form != b->result_form)
		return false;
	for (size_t i = 0; i < a->saved_count; i++)
		if (!node_same(a->saved[i].node, b->saved[i].node))
			return false;
	return values_same(a->fields, b->fields, a->field_count) &&
	       values_same(a->taken_keys.values, b->taken_keys.values,
			   a->actions->taken.key_count) &&
	       values_same(a->begun_keys.values, b->begun_keys.values,
			   a->actions->begun.key_count) &&
	       node_same(a->taken_filter, b->taken_filter) && node_same(a->task_pid, b->task_pid) &&
	       node_same(a->receiver, b->receiver) && node_same(a->owned, b->owned) &&
	       values_same(a->stored, b->stored, plan_stored_count(a)) &&
	       value_same(&a->aggregated, &b->aggregated) && node_same(a->filter, b->filter);
}
