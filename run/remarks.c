// SPDX-License-Identifier: GPL-2.0-only
/* Says what the trace lacks. The mount goes with this program, so nobody can look that up later. */
#include "run.h"

/* A wide glob may skip hundreds of sites. */
#define LINES_OF_PROBE 10

/* The lines of "sites" that were said. A recipe's probes often share one. */
static string_list said;
static bool scope_was_waiting;

static void sites_say(const char *file, bool at_end)
{
	size_t count = 0;

	for (char *rest = mount_read(file), *line; (line = text_next_line(&rest));) {
		bool is_old = false;

		if (skip_prefix(line, "attached ") ||
		    skip_prefix(line, "note inlined copies cannot"))
			continue;
		vec_for_each(other, &said)
			is_old = is_old || streq(*other, line);
		if (!is_old)
			string_add(&said, line);
		else if (!at_end || !skip_prefix(line, "waiting "))
			continue;
		if (skip_prefix(line, "note ") || ++count <= LINES_OF_PROBE)
			warnx("%s: %s%s", folder_name(file), is_old ? "still " : "", line);
	}
	if (count > LINES_OF_PROBE)
		warnx("%s: %zu more sites are skipped or waiting; -w FILE.tar keeps the list",
		      folder_name(file), count - LINES_OF_PROBE);
}

static bool scope_is_waiting(void)
{
	for (char *rest = mount_read("status"), *line, *word; (line = text_next_line(&rest));) {
		/* The scope's own name may be that word. */
		int name_at = skip_prefix(line, "scope ") ? 2 : -1;

		for (int i = 0; (word = word_next(&line)); i++)
			if (i != name_at && streq(word, "waiting"))
				return true;
	}
	return false;
}

void remarks_of_states(bool at_end)
{
	string_list files __cleanup(strings_free) = mount_list("sites");

	if ((!at_end || scope_was_waiting) && scope_is_waiting()) {
		warnx("%swaiting for %s: nothing has that name yet", at_end ? "still " : "",
		      mount_value("status", "scope"));
		scope_was_waiting = true;
	}
	vec_for_each(file, &files)
		sites_say(*file, at_end);
}

static void counts_say(const char *file)
{
	static const char *const meanings[][2] = {
		{ "lost", "were lost; the @lost lines say where" },
		{ "missed",
		  "were missed, since the kernel could not run the probe or follow a call" },
		{ "skipped", "were skipped by every, rate or limit" },
	};

	for (char *rest = mount_read(file), *line; (line = text_next_line(&rest));) {
		const char *key = strsep(&line, " ");

		for (size_t i = 0; line && i < ARRAY_SIZE(meanings); i++)
			if (streq(key, meanings[i][0]) && !streq(line, "0"))
				warnx("%s: %s of its hits %s", folder_name(file), line,
				      meanings[i][1]);
	}
}

void remarks_end(const struct output *out)
{
	string_list files __cleanup(strings_free) = mount_list("stats");
	u64 count = 0;

	remarks_of_states(true);
	vec_for_each(file, &files)
		counts_say(*file);
	if (out->is_of_table)
		return;
	if (out->whole || out->stream_fd < 0) {
		FILE *snapshot = must_have(fdopen(mount_open("snapshot", O_RDONLY), "r"));
		char line[256], *lost;

		/* A snapshot begins with a line for each CPU whose oldest records are gone. */
		while (fgets(line, sizeof(line), snapshot) &&
		       (lost = strstr(line, " @lost - count=")))
			if (strstr(lost, " where=history"))
				count += strtoull(strchr(lost, '=') + 1, NULL, 10);
		fclose(snapshot);
	} else {
		count = strtoull(mount_value("status", "unread"), NULL, 10);
	}
	if (count)
		warnx("%llu records were lost, since newer ones took their place; raise -o %s",
		      count, out->stream_fd < 0 ? "bufsize" : "history");
}
