// SPDX-License-Identifier: GPL-2.0-only
/* Turns clauses into a plan: the fields and their names, the filter, the keys and the layout. */
#include "base/number.h"
#include "lang/checker.h"
#include "lang/scan.h"
#include "record/calls.h"

/* A record's fields leave this much of it for extra data. */
#define EXTRA_ROOM 512

/* This list holds either a probe's fields or its table's keys. */
struct operands {
	struct operand *items;
	size_t count;
};

static bool has_field(const struct operands *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (streq(name, list->items[i].field.name))
			return true;
	return false;
}

static int field_name_check(struct checker *c, const struct operands *list, const char *name,
			    int column)
{
	static const char *const reserved[] = {
		"common_type", "common_flags", "common_preempt_count", "common_pid",
		"common_tgid", "__probe_ip",   "__probe_ret_ip",       "__probe_func",
	};

	/* A site that has fields of its own may have fields with the reserved names. */
	for (size_t i = 0; !c->site->field && i < ARRAY_SIZE(reserved); i++)
		if (streq(name, reserved[i]))
			return check_fail(c, column, "the kernel keeps the name \"%s\" for itself",
					  name);
	if (has_field(list, name))
		return check_fail(c, column, "two fields are named \"%s\"", name);
	if (list->count == LIMIT_FIELDS)
		return diag_fail(c->d, E2BIG, column, "more fields than the limit of %d",
				 LIMIT_FIELDS);
	return 0;
}

/* Appends a field or a key. If the name is NULL, its position names it. */
static int operand_add(struct checker *c, struct operands *list, const char *name, int column,
		       struct operand o)
{
	const char *stem = c->knows_own ? "key" : "arg";

	o.field.name = name ? arena_strdup(c->arena, name) :
			      arena_printf(c->arena, "%s%zu", stem, list->count + 1);
	if (o.field.name && field_name_check(c, list, o.field.name, column))
		return diag_code(c->d);
	if (!o.field.name || !arena_push(c->arena, list->items, list->count))
		return diag_no_memory(c->d);
	list->items[list->count - 1] = o;
	return 0;
}

static int spec_add(struct checker *c, struct operands *list, const struct field_spec *spec,
		    const char *default_name)
{
	struct operand o;

	return expr_check(c, spec->expr, &o) ?:
		       operand_add(c, list, spec->name ?: default_name, spec->column, o);
}

/* If the type is NULL, the parameter's own applies. */
static int parameter_add(struct checker *c, struct operands *list, size_t i, int column,
			 const struct type_spec *type)
{
	struct operand o;

	if (parameter_check(c, i, column, &o) || type_apply(c, type, NULL, &o))
		return diag_code(c->d);
	return operand_add(c, list, parameter_name(c, i), column, o);
}

/* A variable that the line lists itself, or whose name is no field's, is left out. */
static int locals_add(struct checker *c, struct operands *list, int column, bool only_parameters)
{
	bool is_parameter = false;

	for_each_local(local, c->site->spots, c->site->spot) {
		const char *name = spots_text(c->site->spots, local->name);
		struct operand o;

		/* The members of a scattered struct follow it. */
		is_parameter = strchr(name, '.') ? is_parameter : local->parameter;
		if (local->kind != LOCAL_VARIABLE || !local->type ||
		    (only_parameters && !is_parameter) || !*name || *skip_name(name, ".") ||
		    has_field(list, name))
			continue;
		o = operand_of_local(c, local);
		if (!type_default(c, &o) && operand_add(c, list, name, column, o))
			return diag_code(c->d);
	}
	return 0;
}

static int parameters_add(struct checker *c, struct operands *list, int column)
{
	if (c->site->spot && (!c->site->proto.btf || site_is(c, SITE_ARGUMENTS_MOVED)))
		return locals_add(c, list, column, true);
	if (!c->site->proto.btf)
		return diag_fail(c->d, c->site->module ? ENOENT : EINVAL, column,
				 "$arg* needs BTF, and %s has none; use $arg1, $arg2 and so on",
				 c->site->name);
	for (size_t i = 0; i < parameter_count(c); i++)
		if (parameter_add(c, list, i, column, NULL))
			return diag_code(c->d);
	return 0;
}

static int site_fields_add(struct checker *c, struct operands *list)
{
	const struct site_context *site = c->site;
	struct operand o;

	for (size_t i = 0; i < site->default_count; i++)
		if (site->field(c, i, 0, &o) || operand_add(c, list, site->fields[i], 0, o))
			return diag_code(c->d);
	return 0;
}

/* As in the kernel, $arg* and a $argN with no NAME= are the arguments by name. */
static int field_add(struct checker *c, struct operands *list, const struct field_spec *spec)
{
	const struct expr *e = spec->expr, *bare = expr_untyped(e);
	const struct type_spec *type = e == bare ? NULL : &e->type;
	const char *variable = bare->kind == EXPR_VARIABLE ? bare->name : "";
	const char *lone = spec->name || e->right ? "" : variable;
	const struct local *local = NULL;
	u64 n = 0;

	if (skip_prefix(lone, "arg"))
		number_parse(lone + strlen("arg"), &n);
	/* A copy of a kernel's function names such a field as BTF does at its symbol. */
	if (site_is_from_source(c) && !site_is(c, SITE_IN_FILE))
		local = local_parameter(c, n);
	if (local) {
		struct operand o = operand_of_local(c, local);

		return type_apply(c, type, NULL, &o) ?:
			       operand_add(c, list, spots_text(c->site->spots, local->name),
					   spec->column, o);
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
		return spec_add(c, list, spec, bare->name);
	return spec_add(c, list, spec, variable_field_name(variable));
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
static int root_fields_add(struct checker *c, struct operands *list)
{
	static const struct type_spec as_errno = { .name = "errno" };
	u64 form = result_form(c->site->proto);
	u8 kind = form;
	bool may_be_errno = kind == CALL_OF_SIGNED || kind == CALL_OF_POINTER;
	struct operand o;

	/* A result that cannot be shown is left out. */
	if (!has_field(list, "ret") && kind != CALL_OF_VOID &&
	    !variable_check(c, "retval", 0, &o) &&
	    !type_apply(c, may_be_errno ? &as_errno : NULL, NULL, &o) &&
	    operand_add(c, list, "ret", 0, o))
		return diag_code(c->d);
	if (variable_check(c, "latency", 0, &o) ||
	    (!has_field(list, "latency") && operand_add(c, list, "latency", 0, o)))
		return diag_code(c->d);
	c->plan->follows_calls = true;
	c->plan->result_form = c->site->proto_is_exact ? form : CALL_OF_UNKNOWN;
	o = (struct operand){ node_constant(c->arena, 0), .space = SPACE_OWN,
			      .field = field_of_type(&type_tree, 0) };
	return operand_add(c, list, "cause", 0, o);
}

static struct value *values_of(struct checker *c, const struct operands *list, bool *failing)
{
	struct value *values = arena_alloc(c->arena, list->count * sizeof(*values));

	for (size_t i = 0; values && i < list->count; i++) {
		values[i] = operand_value(c, &list->items[i]);
		if (failing)
			values[i].field.can_fail = failing[i] |= values[i].field.can_fail;
	}
	return values;
}

/* Checks the probe's fields. From then on, names may refer to them. */
static int fields_check(struct checker *c, const struct clauses *clauses)
{
	struct plan *plan = c->plan;
	bool stores_fields = !clauses->actions.aggregate || clauses->actions.begun.name;
	bool needs_defaults = stores_fields && !clauses->field_count;
	struct operands fields = {};
	int ret = 0;

	if (needs_defaults && site_is(c, SITE_RECORDS_ARGUMENTS))
		ret = parameters_add(c, &fields, 0);
	else if (needs_defaults && site_is(c, SITE_RECORDS_FIELDS))
		ret = site_fields_add(c, &fields);
	for (size_t i = 0; !ret && i < clauses->field_count; i++)
		ret = field_add(c, &fields, &clauses->fields[i]);
	if (!ret && site_is(c, SITE_FOLLOWS_CALLS))
		ret = root_fields_add(c, &fields);
	if (ret)
		return ret;
	plan->stored = plan->fields = values_of(c, &fields, c->failing ? c->failing->fields : NULL);
	plan->layout.field_count = plan->field_count = fields.count;
	plan->tested = arena_alloc(c->arena, fields.count * sizeof(*plan->tested));
	c->own = fields.items;
	c->knows_own = true;
	return plan->fields && plan->tested ? 0 : diag_no_memory(c->d);
}

/* Checks a table's value and keys. The keys are stored in place of the fields. */
static int table_check(struct checker *c, const struct actions *a)
{
	struct operands keys = {};
	struct operand o;

	if (a->value) {
		if (expr_check(c, a->value, &o))
			return diag_code(c->d);
		cgroup_name_fetch(c, &o);
		if (!field_is_number(&o.field))
			return check_fail(
				c, a->value->start,
				"\"%s\" needs a number; to group by this, put it after \"by\"",
				aggregate_names[a->aggregate]);
		if (o.field.is_time && a->size_step_column)
			return check_fail(c, a->size_step_column, SIZE_ON_TIME_REFUSAL);
		c->plan->aggregated = operand_value(c, &o);
	}
	for (size_t i = 0; i < a->key_count; i++) {
		const struct expr *e = expr_untyped(a->keys[i].expr);
		bool has_name = e->kind == EXPR_NAME || e->kind == EXPR_ARROW ||
				e->kind == EXPR_DOT || e->kind == EXPR_VARIABLE ||
				e->kind == EXPR_REGISTER;
		/* By default a key has the last name in its expression, if that is still free. */
		bool is_free = has_name && !field_name_check(c, &keys, e->name, 0);

		if (spec_add(c, &keys, &a->keys[i], is_free ? e->name : NULL))
			return diag_code(c->d);
	}
	c->plan->stored = values_of(c, &keys, c->failing ? c->failing->keys : NULL);
	c->plan->layout.field_count = keys.count;
	return c->plan->stored ? 0 : diag_no_memory(c->d);
}

static bool is_latency(const struct value *v)
{
	return v->node->kind == NODE_LATENCY && field_is_number(&v->field);
}

static int layout_fill(struct checker *c)
{
	struct plan *plan = c->plan;
	struct layout *l = &plan->layout;
	bool makes_records = actions_make_records(plan->actions) && !site_is(c, SITE_IN_OBJECT);
	bool has_kept_addresses = layout_has_kernel_addresses(&plan->kept_used) ||
				  layout_has_user_addresses(&plan->kept_used);

	plan->is_prefilled = makes_records && c->site->record && !plan->field_count;
	if (plan->is_prefilled) {
		const char *probe = l->probe;

		*l = *c->site->record;
		l->probe = probe;
	}
	l->span = makes_records ? actions_span_found(plan->actions) : NULL;
	l->ends_span = l->span && !plan->actions->leaves_open;
	l->names_since = (l->span || plan->actions->aggregate) && has_kept_addresses;
	if (plan->is_prefilled)
		return 0;

	for (size_t i = 0; i < l->field_count; i++)
		l->has_latency |= makes_records && is_latency(&plan->stored[i]);
	l->has_caller = makes_records && site_is(c, SITE_HAS_CALLER);
	l->has_time = makes_records && plan->uses_time && !site_is(c, SITE_OF_SYSCALL);
	l->hides_task = makes_records && plan->owned;
	l->takes_extra = makes_records && plan->actions->run_object;
	if (values_arrange(c, plan->stored, l) || l->size > TRACEFS_RECORD_MAX - EXTRA_ROOM)
		return diag_fail(c->d, E2BIG, 0,
				 "the fields make a record larger than the limit of %d bytes",
				 TRACEFS_RECORD_MAX);
	for (size_t i = 0; i < l->field_count; i++)
		if (is_latency(&plan->stored[i]))
			l->latency = l->fields[i].offset;
	return 0;
}

int plan_check(struct checker *c, const struct clauses *clauses, const char *probe)
{
	const struct actions *a = &clauses->actions;
	bool failed;

	c->plan = arena_new(c->arena, struct plan);
	if (!c->plan)
		return diag_no_memory(c->d);
	c->plan->actions = a;
	c->plan->layout.probe = probe;

	failed = (a->task && task_check(c, a->task)) || (a->owned && owner_check(c, a->owned)) ||
		 fields_check(c, clauses) ||
		 (clauses->filter && condition_check(c, clauses->filter, &c->plan->filter)) ||
		 spans_check(c, clauses) || (a->aggregate && table_check(c, a)) ||
		 (a->unfinished_column && unfinished_check(c, clauses)) || layout_fill(c);
	if (c->arena->failed)
		return diag_no_memory(c->d);
	return failed ? diag_code(c->d) : 0;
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
