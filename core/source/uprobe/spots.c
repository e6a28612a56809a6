// SPDX-License-Identifier: GPL-2.0-only
/* Looks in the debug information of the file that is being analysed. */
#include "process/dwarf/file.h"
#include "source/uprobe/analysis.h"

int file_spots_search(struct analysis *s, struct spot_query *query)
{
	struct message *answer = s->answer, unwanted = {};
	struct user_code *c = &s->files->code;
	symbol_list functions = {};
	char real[PATH_MAX];
	struct dwarf_file f;
	int ret;

	/* A line's function may be named as any of its symbols is. */
	s->answer = &unwanted;
	if (query->lines.kind && !query->lines.is_in_file && !functions_match(s, &functions) &&
	    functions.count) {
		query->positions = &functions.items->offset;
		query->position_count = 1;
	}
	s->answer = answer;
	ret = dwarf_file_open(&f, &c->elf, "", realpath(s->files->path, real) ?: s->files->path, s->d) ?:
		      spots_search(&f, query, answer, s->d);
	dwarf_file_close(&f);
	message_free(&unwanted);
	vec_free(&functions);
	return ret;
}
