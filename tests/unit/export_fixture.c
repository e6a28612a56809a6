// SPDX-License-Identifier: GPL-2.0-only
#include "export_fixture.h"

struct text output;

int export_teardown(void **state)
{
	text_free(&output);
	return check_teardown(state);
}

void *allocate(size_t size)
{
	void *p = arena_alloc(&scratch, size);

	assert_non_null(p);
	return p;
}

char *copy(const char *s)
{
	return memcpy(allocate(strlen(s) + 1), s, strlen(s));
}

size_t occurrences(const char *part)
{
	size_t count = 0;

	assert_false(output.failed);
	for (const char *at = text_string(&output); (at = strstr(at, part)); at++)
		count++;
	return count;
}

void assert_has(const char *part)
{
	if (!occurrences(part))
		fail_msg("no %s in:\n%.4000s", part, text_string(&output));
}

static const struct type *type_of(const char *name)
{
	if (streq(name, "kstack"))
		return &type_kstack;
	return streq(name, "ustack") ? &type_ustack : type_find(name);
}

void layout_fill(struct layout *l, const char *probe, const char *spec)
{
	l->probe = probe;
	l->site = "func";
	l->fields = allocate(16 * sizeof(*l->fields));
	for (char *rest = copy(spec); rest && *rest; l->field_count++) {
		char *type = strsep(&rest, " "), *name = strsep(&type, ":");
		struct field *f = &l->fields[l->field_count];

		*f = field_of_type(type_of(type), 8);
		f->can_fail = *name == '?';
		f->name = name + f->can_fail;
	}
	assert_int_equal(layout_arrange(l), 0);
}
