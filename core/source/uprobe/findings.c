// SPDX-License-Identifier: GPL-2.0-only
/* Writes a survey's answer, which file.c reads. */
#include <stdarg.h>
#include <stdio.h>

#include "base/limits.h"
#include "source/uprobe/survey.h"

static void finding_add(struct survey *s, const struct finding *finding, const char *name)
{
	parcel_put(s->answer, finding, sizeof(*finding));
	parcel_put_string(s->answer, name);
}

void finding_add_place(struct survey *s, const struct user_place *place)
{
	finding_add(s, &(struct finding){ FOUND_PLACE, 0, *place }, place->name);
	parcel_put(s->answer, place->ways, place->way_count * sizeof(*place->ways));
	parcel_put(s->answer, place->arrivals, place->arrival_count * sizeof(*place->arrivals));
	parcel_put(s->answer, place->arguments, place->argument_count * sizeof(*place->arguments));
}

void finding_add_obstacle(struct survey *s, const struct user_place *place)
{
	finding_add(s, &(struct finding){ FOUND_OBSTACLE, s->d->code, *place }, place->name);
	parcel_put_string(s->answer, s->d->text);
}

void finding_add_note(struct survey *s, const char *fmt, ...)
{
	char text[1024];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	finding_add(s, &(struct finding){ .kind = FOUND_NOTE }, text);
}

int findings_limit_check(struct survey *s, size_t count)
{
	if (count <= LIMIT_FILE_SITES)
		return 0;
	return diag_fail(s->d, E2BIG, 0,
			 "\"%s\" matches %zu sites, more than the limit of %d; narrow it",
			 s->def->target, count, LIMIT_FILE_SITES);
}
