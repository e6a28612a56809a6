// SPDX-License-Identifier: GPL-2.0-only
/* The names in a b probe's filter and actions: members of what it outputs. */
#include "base/limits.h"
#include "lang/resolver.h"

int outputs_resolve(struct resolver *r)
{
	int ret = 0;

	if (!r->output_count)
		return resolve_fail(
			r, r->def->target_column,
			"the object outputs nothing, so there is nothing to filter or count");
	for (size_t i = 0; !ret && i < r->output_count; i++) {
		r->output = &r->outputs[i];
		r->site.name = *r->output->site ? r->output->site : "-";
		ret = site_resolve(r, HOOK_OBJECT, i);
	}
	return ret;
}

bool is_output_name(const struct resolver *r, const struct fetch *f)
{
	while (f->kind == FETCH_DOT)
		f = f->inner;
	return r->output && f->kind == FETCH_NAME;
}

static const char *dotted_name(struct resolver *r, const struct fetch *f)
{
	const char *outer;

	if (f->kind == FETCH_NAME)
		return f->name;
	outer = dotted_name(r, f->inner);
	return outer ? arena_printf(r->arena, "%s.%s", outer, f->name) : NULL;
}

static int member_resolve(struct resolver *r, const struct field *f, struct place *p)
{
	struct value *v = &p->value;

	v->source = SOURCE_CONTEXT;
	if (step_add(r, p, f->offset, false))
		return -ENOMEM;
	if (f->shape == SHAPE_CHARS) {
		v->field = (struct field){ .type = type_find("string"), .shape = SHAPE_STRING };
		v->max_length = min(f->count, LIMIT_STRING);
		return 0;
	}
	place_set_integer(p, f->type, f->type->size);
	v->field.names = f->names;
	v->field.count = f->count;
	p->named = !f->count;
	/* A word, whatever the member's size: another type must not widen it. */
	v->load_size = 8;
	v->bit_offset = f->bit_offset;
	v->bit_width = f->bit_width ?: f->size * 8;
	v->bits_signed = f->is_signed;
	return 0;
}

int output_name_resolve(struct resolver *r, const struct fetch *f, struct place *p)
{
	const struct layout *l = r->output;
	const char *name = dotted_name(r, f);
	struct suggestion near;

	if (!name)
		return diag_no_memory(r->d);
	near = suggestion_for(name);
	for (size_t i = 0; i < l->field_count; i++) {
		if (streq(l->fields[i].name, name))
			return member_resolve(r, &l->fields[i], p);
		suggestion_offer(&near, l->fields[i].name);
	}
	diag_set(r->d, ENOENT, f->column, "this output has no member \"%s\"; it has%s", name,
		 l->field_count ? "" : " none");
	for (size_t i = 0; i < l->field_count; i++)
		diag_append(r->d, " %s", l->fields[i].name);
	return suggestion_add(&near, r->d);
}
