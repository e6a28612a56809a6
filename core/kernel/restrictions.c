// SPDX-License-Identifier: GPL-2.0-only
#include "kernel/restrictions.h"
#include "util/index.h"
#include "util/text.h"

struct range {
	u64 start, end;
};

struct restrictions {
	struct text traceable_names;
	struct index traceable;
	vec(struct range) blacklist;
};

static void traceable_read(struct restrictions *r, int tracefs_fd)
{
	struct text *names = &r->traceable_names;
	size_t count = 0;
	char *rest, *line;

	if (text_read_file(names, tracefs_fd, "available_filter_functions"))
		return;
	for (rest = names->data; (rest = strchr(rest, '\n')); rest++)
		count++;
	if (!count || index_init(&r->traceable, count + 1))
		return;
	for (rest = names->data; (line = text_next_line(&rest));)
		index_add(&r->traceable, strsep(&line, " "), 1);
}

static void blacklist_read(struct restrictions *r, int debugfs_fd)
{
	struct text list = {};
	char *line;

	if (!text_read_file(&list, debugfs_fd, "kprobes/blacklist")) {
		for (char *rest = list.data; (line = text_next_line(&rest));) {
			struct range *range = vec_push(&r->blacklist);

			if (!range)
				break;
			range->start = strtoull(line, &line, 16);
			range->end = *line ? strtoull(line + 1, NULL, 16) : 0;
		}
	}
	text_free(&list);
}

struct restrictions *restrictions_read(int tracefs_fd, int debugfs_fd)
{
	struct restrictions *r = calloc(1, sizeof(*r));

	if (r && tracefs_fd >= 0)
		traceable_read(r, tracefs_fd);
	if (r && debugfs_fd >= 0)
		blacklist_read(r, debugfs_fd);
	return r;
}

void restrictions_free(struct restrictions *r)
{
	if (!r)
		return;
	index_free(&r->traceable);
	text_free(&r->traceable_names);
	vec_free(&r->blacklist);
	free(r);
}

const char *restrictions_forbid(const struct restrictions *r,
				const struct ksym *symbol)
{
	vec_for_each(range, &r->blacklist)
		if (symbol->address >= range->start &&
		    symbol->address < range->end)
			return "is on the kernel's kprobe blacklist, since a probe there could crash it";
	if (r->traceable.slots && !index_find(&r->traceable, symbol->name))
		return "is notrace: it was built without the hook that probes need";
	return NULL;
}
