// SPDX-License-Identifier: GPL-2.0-only
/* One site's fields, keys and layout. */
#include "base/limits.h"
#include "base/number.h"
#include "lang/resolver.h"

struct places {
	struct place *items;
	size_t count;
};

static int name_check(struct resolver *r, const struct places *list, const char *name, int column)
{
	static const char *const reserved[] = {
		"common_type", "common_flags", "common_preempt_count", "common_pid",
		"common_tgid", "__probe_ip",   "__probe_ret_ip",       "__probe_func",
	};

	for (size_t i = 0; !r->event && i < ARRAY_SIZE(reserved); i++)
		if (streq(name, reserved[i]))
			return resolve_fail(r, column,
					    "the kernel keeps the name \"%s\" for itself", name);
	for (size_t i = 0; i < list->count; i++)
		if (streq(name, list->items[i].value.field.name))
			return resolve_fail(r, column, "two fields are named \"%s\"", name);
	if (list->count == LIMIT_FIELDS)
		return diag_fail(r->d, E2BIG, column, "more fields than the limit of %d",
				 LIMIT_FIELDS);
	return 0;
}

/* The kernel's own choices, and for keys whatever reads best. */
static const char *default_name(const struct fetch *f, bool key)
{
	if (f->kind == FETCH_NAME)
		return f->name;
	if (key && (f->kind == FETCH_ARROW || f->kind == FETCH_DOT || f->kind == FETCH_VARIABLE ||
		    f->kind == FETCH_REGISTER))
		return f->name;
	return f->kind == FETCH_VARIABLE ? variable_field_name(f->name) : NULL;
}

static int place_add(struct resolver *r, struct places *list, const struct field_spec *spec)
{
	const char *name = spec->name ?: default_name(spec->fetch, r->own);
	struct place place, *slot;
	int ret = operand_resolve(r, spec, &place);

	if (ret)
		return ret;
	if (name && !spec->name && r->own && name_check(r, list, name, 0))
		name = NULL;
	name = name ? arena_strdup(r->arena, name) :
		      arena_printf(r->arena, r->own ? "key%zu" : "arg%zu", list->count + 1);
	ret = name ? name_check(r, list, name, spec->column) : diag_no_memory(r->d);
	if (ret)
		return ret;
	slot = arena_push(r->arena, list->items, list->count);
	if (!slot)
		return diag_no_memory(r->d);
	*slot = place;
	slot->value.field.name = name;
	return 0;
}

static int named_add(struct resolver *r, struct places *list, const char *name,
		     const struct field_spec *like)
{
	struct fetch fetch = { .kind = FETCH_NAME, .name = name, .column = like->column };
	struct field_spec spec = { .column = like->column, .fetch = &fetch, .type = like->type };

	return place_add(r, list, &spec);
}

/* As in the kernel, $arg* and a $argN with no NAME= are the arguments by name. */
static int field_add(struct resolver *r, struct places *list, const struct field_spec *spec)
{
	const char *which = !spec->name && spec->fetch->kind == FETCH_VARIABLE ?
				    skip_prefix(spec->fetch->name, "arg") :
				    NULL;
	int ret = 0;
	u64 n;

	if (which && number_parse(which, &n) && n && n <= parameter_count(r) && r->proto_is_exact &&
	    *parameter_name(r, n - 1))
		return named_add(r, list, parameter_name(r, n - 1), spec);
	if (!which || !streq(which, "*") || spec->type.name)
		return place_add(r, list, spec);
	if (!r->proto.btf)
		return resolve_fail(r, spec->column,
				    "$arg* needs BTF, and %s has none; use $arg1, $arg2 and so on",
				    r->site.name);
	for (size_t i = 0; !ret && i < parameter_count(r); i++)
		ret = named_add(r, list, parameter_name(r, i), spec);
	return ret;
}

static int fields_resolve(struct resolver *r, struct places *list)
{
	const struct definition *def = r->def;
	bool all = r->event && !def->field_count && !def->actions.aggregate;
	int ret = 0;

	for (size_t i = 0; !ret && i < def->field_count; i++)
		ret = field_add(r, list, &def->fields[i]);
	for (struct tep_format_field *f = all ? r->event->format.fields : NULL; !ret && f;
	     f = f->next)
		if (f->size && tep_find_field(r->event, f->name) == f)
			ret = named_add(r, list, f->name, &(struct field_spec){});
	return ret;
}

static struct value *values_of(struct resolver *r, const struct places *list)
{
	struct value *values = arena_alloc(r->arena, list->count * sizeof(*values));

	for (size_t i = 0; values && i < list->count; i++)
		values[i] = list->items[i].value;
	return values;
}

static int aggregate_resolve(struct resolver *r, struct places *keys)
{
	const struct actions *a = &r->def->actions;
	const struct field *f = &r->plan->operand.field;
	struct place operand = {};
	int ret = a->operand.fetch ? operand_resolve(r, &a->operand, &operand) : 0;

	r->plan->operand = operand.value;
	if (!ret && (f->shape != SHAPE_INTEGER || f->count))
		return resolve_fail(r, a->operand.column,
				    "\"%s\" needs a number; to group by this, put it after \"by\"",
				    aggregate_names[a->aggregate]);
	for (size_t i = 0; !ret && i < a->key_count; i++)
		ret = place_add(r, keys, &a->keys[i]);
	return ret;
}

static int layout_site_set(struct resolver *r, struct layout *l)
{
	const struct site *site = &r->site;
	enum hook hook = r->plan->hook;
	bool scoped = hook == HOOK_TRACEPOINT || hook == HOOK_UPROBE;

	if (hook == HOOK_KPROBE && site->offset)
		l->site = arena_printf(r->arena, "%s+0x%llx", site->name, site->offset);
	else
		l->site = arena_strdup(r->arena, hook == HOOK_CLOCK ? "" : site->name);
	l->site_scope = scoped ? arena_strdup(r->arena, site->scope) : NULL;
	l->site_address = hook == HOOK_KPROBE && site->address ? site->address + site->offset : 0;
	return l->site && (!scoped || l->site_scope) ? 0 : diag_no_memory(r->d);
}

static int layout_fill(struct resolver *r, const struct places *list)
{
	struct plan *plan = r->plan;
	struct layout *l = &plan->layout;
	bool records = !r->def->actions.aggregate;

	plan->stored = values_of(r, list);
	*l = (struct layout){
		.fields = arena_alloc(r->arena, list->count * sizeof(*l->fields)),
		.field_count = list->count,
		.probe = r->def->name,
		.has_caller = records && plan->hook == HOOK_KPROBE && r->def->is_return,
		.takes_extra = records && r->def->actions.run_object,
	};
	if (!l->fields || !plan->stored)
		return diag_no_memory(r->d);
	for (size_t i = 0; i < list->count; i++) {
		l->fields[i] = plan->stored[i].field;
		l->fields[i].can_fail = value_can_fail(&plan->stored[i]);
	}
	/* With room for extra data. */
	if (layout_arrange(l) || l->size > TRACEFS_RECORD_MAX - 512)
		return diag_fail(r->d, E2BIG, 0,
				 "the fields make a record larger than the limit of %d bytes",
				 TRACEFS_RECORD_MAX);
	for (size_t i = 0; i < list->count; i++) {
		plan->stored[i].field = l->fields[i];

		if (plan->stored[i].source == SOURCE_LATENCY && l->fields[i].size == 8) {
			l->has_latency = true;
			l->latency = l->fields[i].offset;
		}
	}
	return layout_site_set(r, l);
}

static void value_describe(const struct value *v, struct text *out)
{
	const struct field *f = &v->field;

	text_printf(out, "%s %s %d %llx %u %u %u %d %u %u %u %u %s", f->name ?: "",
		    f->type ? f->type->name : "", v->source, v->constant, v->load_size,
		    v->bit_offset, v->bit_width, v->bits_signed, v->max_length, f->shape, f->size,
		    f->count, v->text ?: "");
	for (size_t i = 0; i < v->step_count; i++)
		text_printf(out, " %lld/%d", v->steps[i].offset, v->steps[i].space);
	for (size_t i = 0; f->names && i < f->names->count; i++)
		text_printf(out, " %s", f->names->items[i].name);
	text_putc(out, '\n');
}

static void test_describe(const struct test *t, struct text *out)
{
	for (; t; t = t->next) {
		value_describe(&t->left, out);
		value_describe(&t->right, out);
		test_describe(t->first, out);
	}
}

static int signature_set(struct resolver *r)
{
	struct plan *plan = r->plan;
	struct text text = {};

	/* A site that waits for its module has no address to be told apart by. */
	if (!r->site.address)
		text_printf(&text, "%s\n", r->site.name);
	for (size_t i = 0; i < plan->field_count; i++)
		value_describe(&plan->fields[i], &text);
	for (size_t i = 0; r->def->actions.aggregate && i < plan->layout.field_count; i++)
		value_describe(&plan->stored[i], &text);
	value_describe(&plan->operand, &text);
	test_describe(plan->filter, &text);
	plan->signature = text.failed ? NULL : arena_strdup(r->arena, text_string(&text));
	text_free(&text);
	return plan->signature ? 0 : diag_no_memory(r->d);
}

int plan_fill(struct resolver *r)
{
	static struct place none;
	struct places fields = {}, keys = {};
	bool aggregates = r->def->actions.aggregate;
	int ret = fields_resolve(r, &fields);

	if (ret)
		return ret;
	r->own = fields.items ?: &none;
	r->plan->field_count = fields.count;
	r->plan->fields = values_of(r, &fields);
	if (!r->plan->fields)
		return diag_no_memory(r->d);
	return filter_resolve(r, r->def->filter, &r->plan->filter)    ?:
		       (aggregates ? aggregate_resolve(r, &keys) : 0) ?:
		       layout_fill(r, aggregates ? &keys : &fields)   ?:
									signature_set(r);
}
