// SPDX-License-Identifier: GPL-2.0-only
#include "kernel/restrictions.h"

void restrictions_read_ranges(struct restrictions *r, const struct ksyms *all, int debugfs_fd)
{
	const struct ksym *start = ksyms_named(all, "_sinittext");
	const struct ksym *end = ksyms_named(all, "_einittext");
	struct text list = {};
	char *line;

	r->has_ranges = true;
	if (start && end)
		r->boot_code = (struct range){ start->address, end->address };
	if (debugfs_fd >= 0 && !text_read_file(&list, debugfs_fd, "kprobes/blacklist")) {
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

void restrictions_read_traceable(struct restrictions *r, int tracefs_fd)
{
	struct text *names = &r->traceable_names;
	size_t count = 0;
	char *rest, *line;

	r->has_traceable = true;
	if (tracefs_fd < 0 || text_read_file(names, tracefs_fd, "available_filter_functions"))
		return;
	for (rest = names->data; (rest = strchr(rest, '\n')); rest++)
		count++;
	if (!count || index_init(&r->traceable, count + 1))
		return;
	for (rest = names->data; (line = text_next_line(&rest));)
		index_add(&r->traceable, strsep(&line, " "), 1);
}

void restrictions_free(struct restrictions *r)
{
	index_free(&r->traceable);
	text_free(&r->traceable_names);
	vec_free(&r->blacklist);
	*r = (struct restrictions){};
}

static bool range_has(const struct range *range, u64 address)
{
	return address >= range->start && address < range->end;
}

const char *restrictions_by_address(const struct restrictions *r, u64 address)
{
	if (range_has(&r->boot_code, address))
		return "ran only during boot, and the kernel has freed its code";
	vec_for_each(range, &r->blacklist)
		if (range_has(range, address))
			return "is on the kernel's kprobe blacklist, since a probe there could crash it; probe its caller";
	return NULL;
}

bool restrictions_allow(const struct restrictions *r, const char *name)
{
	return !r->traceable.slots || index_find(&r->traceable, name);
}
