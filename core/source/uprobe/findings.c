// SPDX-License-Identifier: GPL-2.0-only
/* An analyser writes its answer with these. */
#include <stdarg.h>

#include "source/uprobe/analysis.h"

static void finding_add(struct analysis *s, const struct finding *finding, const char *name)
{
	message_put(s->answer, finding, sizeof(*finding));
	message_put_string(s->answer, name);
}

void finding_add_place(struct analysis *s, const struct user_place *place)
{
	finding_add(s, &(struct finding){ FOUND_PLACE, 0, *place }, place->name);
	message_put(s->answer, place->ways.items, place->ways.count * sizeof(struct way));
	message_put(s->answer, place->arrivals.items,
		    place->arrivals.count * sizeof(struct arrival));
	message_put(s->answer, place->arguments.items,
		    place->arguments.count * sizeof(struct usdt_argument));
}

void finding_add_obstacle(struct analysis *s, const struct user_place *place)
{
	finding_add(s, &(struct finding){ FOUND_OBSTACLE, s->d->code, *place }, place->name);
	message_put_string(s->answer, s->d->text);
}

void finding_add_note(struct analysis *s, const char *fmt, ...)
{
	char text[1024];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	finding_add(s, &(struct finding){ .kind = FOUND_NOTE }, text);
}

int findings_limit_check(struct analysis *s, size_t count)
{
	if (count <= LIMIT_FILE_SITES)
		return 0;
	return diag_fail(s->d, E2BIG, 0,
			 "\"%s\" matches %zu sites, more than the limit of %d; narrow it",
			 s->def->target, count, LIMIT_FILE_SITES);
}
