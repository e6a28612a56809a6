// SPDX-License-Identifier: GPL-2.0-only
/* The targets of tracepoint probes, and their fields. */
#include <fnmatch.h>

#include "lang/resolver.h"

/* The kernel puts a pointer of its own over the common fields. */
#define FIRST_READABLE 8

static bool word_in(const char *word, const char *list)
{
	size_t length = strlen(word);

	for (const char *at = list; (at = strstr(at, word)); at++)
		if (at[-1] == ' ' && at[length] == ' ')
			return true;
	return false;
}

/* Formats do not tell a name from a buffer, so the argument's name must. */
static bool is_syscall_string(const struct tep_format_field *field)
{
	if (streq(field->type, "const char *"))
		return !word_in(field->name, " buf u_msg_ptr optval ");
	return streq(field->type, "char *") && word_in(field->name, " dev_name dir_name type ");
}

/* Each is stored as an unsigned long, whatever it was declared as. */
static int syscall_argument_type(struct resolver *r, const struct tep_format_field *field,
				 struct place *p)
{
	const char *name = skip_prefix(field->type, "const ") ?: field->type;
	struct field *f = &p->value.field;

	if (is_syscall_string(field)) {
		*f = (struct field){ .type = type_find("string"), .shape = SHAPE_STRING };
		p->string_by_default = true;
		return step_add(r, p, 0, true);
	}
	if (streq(name, "long"))
		place_set_integer(p, type_find("s64"), 8);
	if (field_from_ctype(f, kernel_scalar(r->kernel, name), r->arena) < 0)
		return diag_no_memory(r->d);
	return 0;
}

static const struct type *element_type(const struct tep_format_field *field, size_t size)
{
	char letter = field->flags & TEP_FIELD_IS_POINTER ? 'x' :
		      field->flags & TEP_FIELD_IS_SIGNED  ? 's' :
							    'u';

	return letter == 'x' ? type_hex(size) : type_decimal(size, letter == 's');
}

static int array_resolve(struct resolver *r, const struct tep_format_field *field, struct place *p)
{
	/* libtraceevent takes u8 arrays for strings too. */
	bool text = (field->flags & TEP_FIELD_IS_STRING) && strstr(field->type, "char") &&
		    !strstr(field->type, "unsigned");
	const struct type *element = element_type(field, field->elementsize) ?: type_find("u8");
	struct value *v = &p->value;

	if (field->flags & TEP_FIELD_IS_DYNAMIC) {
		v->source = field->flags & TEP_FIELD_IS_RELATIVE ? SOURCE_REL_LOC : SOURCE_DATA_LOC;
		v->constant = field->offset;
	} else {
		v->source = SOURCE_CONTEXT;
	}
	place_set_integer(p, element, element->size);
	if (text) {
		v->field = (struct field){ .type = type_find("string"), .shape = SHAPE_STRING };
		v->max_length = v->source == SOURCE_CONTEXT ? field->size : 0;
	} else if (v->source == SOURCE_CONTEXT) {
		v->field.count = field->size / element->size;
	} else {
		v->field.shape = SHAPE_LIST;
	}
	return step_add(r, p, v->source == SOURCE_CONTEXT ? field->offset : 0, false);
}

int event_field_resolve(struct resolver *r, struct tep_format_field *field, struct place *p)
{
	const struct type *type = element_type(field, field->size);
	struct value *v = &p->value;
	int ret = 0;

	if (field->offset < FIRST_READABLE || !field->size)
		return resolve_fail(r, 0, "%s has no size, so a program cannot read it",
				    field->name);
	if (!type || (field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC)))
		return array_resolve(r, field, p) ?: event_field_hint(r, field, p);
	if (field->offset % field->size) {
		v->source = SOURCE_CONTEXT;
		ret = step_add(r, p, field->offset, false);
	} else {
		v->source = SOURCE_CONTEXT_WORD;
		v->context_size = field->size;
		v->constant = field->offset;
	}
	place_set_integer(p, type, field->size);
	v->bit_width = field->size * 8;
	v->bits_signed = type->flags & TYPE_SIGNED;
	p->named = true;
	if (!ret && streq(r->site.scope, "syscalls"))
		return field->size == 8 ? syscall_argument_type(r, field, p) : 0;
	return ret ?: event_field_hint(r, field, p);
}

static int event_resolve(struct resolver *r, const char *system, const char *name)
{
	int ret;

	r->site = (struct site){ .name = name, .scope = system };
	if (tracepoint_load(r->kernel, system, name, &r->event, r->d))
		return site_skip(r, HOOK_TRACEPOINT);
	ret = site_resolve(r, HOOK_TRACEPOINT, r->event->id);
	tracepoint_free(r->event);
	r->event = NULL;
	return ret;
}

static bool name_matches(const char *pattern, const char *name)
{
	return (*pattern == *name || strchr("*?[\\", *pattern)) && !fnmatch(pattern, name, 0);
}

struct event_name {
	const char *system, *name;
};

static int absence_explain(struct resolver *r)
{
	const struct definition *def = r->def;
	struct suggestion near = suggestion_for(def->target);
	struct text list = {};
	char *line;

	if (def->scope && streq(def->scope, "ftrace"))
		return resolve_fail(
			r, def->target_column,
			"the ftrace: events are the tracers' own output, and take no probes");
	tracepoints_list(r->kernel, &list, r->d);
	for (char *rest = list.data; (line = text_next_line(&rest));) {
		const char *name = strchr(line, ':');

		/* The right event in the wrong system is shown with its own. */
		if (name && streq(name + 1, def->target))
			near = (struct suggestion){ def->target, line, 0 };
		else if (name)
			suggestion_offer(&near, name + 1);
	}
	diag_set(r->d, ENOENT, def->target_column,
		 "no tracepoint \"%s%s%s\"; the file \"events\" lists them", def->scope ?: "",
		 def->scope ? ":" : "", def->target);
	suggestion_add(&near, r->d);
	text_free(&list);
	return -ENOENT;
}

static int matches_resolve(struct resolver *r)
{
	const struct definition *def = r->def;
	vec(struct event_name) matches = {};
	struct text list = {};
	int ret = tracepoints_list(r->kernel, &list, r->d);
	char *line;

	for (char *rest = list.data; !ret && (line = text_next_line(&rest));) {
		const char *system = strsep(&line, ":");
		struct event_name *match;

		if (!line || !name_matches(def->target, line) ||
		    (def->scope && !name_matches(def->scope, system)))
			continue;
		match = vec_push(&matches);
		if (match)
			*match = (struct event_name){ system, line };
		else
			ret = diag_no_memory(r->d);
	}
	ret = ret ?: matches.count ? sites_limit_check(r, matches.count) : absence_explain(r);
	vec_for_each(match, &matches)
		ret = ret ?: event_resolve(r, match->system, match->name);
	vec_free(&matches);
	text_free(&list);
	return ret;
}

int tracepoints_resolve(struct resolver *r)
{
	const struct definition *def = r->def;

	/* No event has a glob's characters in its name. */
	if (def->scope && tracepoint_exists(r->kernel, def->scope, def->target))
		return event_resolve(r, def->scope, def->target);
	return matches_resolve(r);
}
