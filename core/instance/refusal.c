// SPDX-License-Identifier: GPL-2.0-only
/* Shows a refusal as a compiler would, and keeps it for the "error" file of its writer. */
#include "base/escape.h"
#include "instance/internal.h"
#include "process/process.h"

#define ANCESTORS_MAX 64

/* Appends the line up to length, safe for a terminal. Returns its width. */
static size_t line_print(const char *line, size_t length, struct text *out)
{
	size_t start = out->length, width = 0;

	for (size_t at = 0, run; at < length; at += run + 1) {
		run = min(strcspn(line + at, "\t"), length - at);
		escape_message(out, line + at, run);
		if (at + run < length)
			text_putc(out, ' ');
	}
	for (size_t i = start; i < out->length; i++)
		width += ((u8)out->data[i] & 0xc0) != 0x80;
	return width;
}

void refusal_print(const char *line, const struct diag *d, struct text *out)
{
	if (line) {
		size_t length = strlen(line),
		       before = d->column ? min((size_t)d->column - 1, length) : 0;
		size_t width = line_print(line, before, out);

		line_print(line + before, length - before, out);
		text_printf(out, "\n%*s\n", (int)width + 1, "^");
	}
	for (const char *at = d->text; *at; at += !!*at) {
		size_t length = strcspn(at, "\n");

		line_print(at, length, out);
		text_putc(out, '\n');
		at += length;
	}
}

void refusal_keep(struct instance *in, pid_t thread, const char *line, const struct diag *d)
{
	struct process writer;
	struct refusal *slot = in->refusals;

	assert_mount_locked();
	process_of(thread, &writer);
	/* Each process has one slot. A process without one takes the oldest. */
	for (struct refusal *r = in->refusals; r < in->refusals + REFUSALS_KEPT; r++) {
		if (r->number && r->lineage[0] == writer.pid) {
			slot = r;
			break;
		}
		if (r->number < slot->number)
			slot = r;
	}
	text_free(&slot->text);
	*slot = (struct refusal){ ++in->refusal_count, .lineage = { writer.pid } };
	refusal_print(line, d, &slot->text);
	for (size_t i = 1; i < ARRAY_SIZE(slot->lineage) && writer.parent; i++) {
		slot->lineage[i] = writer.parent;
		if (process_of(writer.parent, &writer))
			break;
	}
}

/*
 * After "timeout 5 tee ctl" the refusal is the shell's, although tee made it. While a process
 * between the two lives it is that one's, which may be another script.
 */
static bool refusal_belongs_to(const struct refusal *r, pid_t pid)
{
	size_t place = 0;

	while (r->lineage[place] != pid)
		if (++place == ARRAY_SIZE(r->lineage))
			return false;
	for (size_t i = 0; i < place; i++)
		if (process_exists(r->lineage[i]))
			return false;
	return true;
}

/* Returns the process's newest refusal, or with pid 0 anybody's. */
static struct refusal *newest_of(struct instance *in, pid_t pid)
{
	struct refusal *newest = NULL;

	for (struct refusal *r = in->refusals; r < in->refusals + REFUSALS_KEPT; r++)
		if (r->number > (newest ? newest->number : 0) &&
		    (!pid || refusal_belongs_to(r, pid)))
			newest = r;
	return newest;
}

/* Gives the last refusal of the reader, or of its nearest ancestor, or else of anybody. */
int report_error(struct report *r)
{
	struct process process = { .parent = r->reader };
	struct refusal *found = NULL;

	assert_mount_locked();
	for (int i = 0; !found && i < ANCESTORS_MAX; i++) {
		if (!process.parent || process_of(process.parent, &process))
			break;
		found = newest_of(r->subject.instance, process.pid);
	}
	/* A script that has read its refusal has dealt with it, so its callers keep their own. */
	for (size_t i = 1; found && !r->is_only_measured && i < ARRAY_SIZE(found->lineage); i++)
		if (found->lineage[i - 1] == process.pid || !found->lineage[i - 1])
			found->lineage[i] = 0;
	if (!found)
		found = newest_of(r->subject.instance, 0);
	if (found)
		text_puts(&r->text,
			  found->text.failed ? "out of memory\n" : text_string(&found->text));
	return 0;
}
