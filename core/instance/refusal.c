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

	while (length) {
		size_t run = min(strcspn(line, "\t"), length);

		escape_message(out, line, run);
		if (run < length) {
			text_putc(out, ' ');
			run++;
		}
		line += run;
		length -= run;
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

/* Each process has one slot. A process without one takes the oldest. */
static struct refusal *slot_for(struct instance *in, pid_t pid)
{
	struct refusal *oldest = in->refusals;

	for (struct refusal *r = in->refusals; r < in->refusals + REFUSALS_KEPT; r++) {
		if (r->number && r->pid == pid)
			return r;
		if (r->number < oldest->number)
			oldest = r;
	}
	return oldest;
}

void refusal_keep(struct instance *in, pid_t thread, const char *line, const struct diag *d)
{
	struct process writer, parent;
	struct text text = {};
	struct refusal *slot;

	assert_mount_locked();
	process_of(thread, &writer);
	process_of(writer.parent, &parent);
	refusal_print(line, d, &text);
	text_string(&text);
	if (text.failed)
		text_free(&text);
	slot = slot_for(in, writer.pid);
	free(slot->text);
	*slot = (struct refusal){
		.number = ++in->refusal_count,
		.pid = writer.pid,
		.parent = streq(writer.name, parent.name) ? 0 : writer.parent,
		.text = text.data,
	};
}

/* After "cat saved > ctl" the refusal is the shell's, although cat made it. */
static bool belongs_to(const struct refusal *r, pid_t pid)
{
	struct process writer;

	return r->pid == pid || (r->parent == pid && process_of(r->pid, &writer));
}

/* Returns the process's newest refusal, or with pid 0 anybody's. */
static const struct refusal *newest_of(const struct instance *in, pid_t pid)
{
	const struct refusal *newest = NULL;

	for (const struct refusal *r = in->refusals; r < in->refusals + REFUSALS_KEPT; r++)
		if (r->number > (newest ? newest->number : 0) && (!pid || belongs_to(r, pid)))
			newest = r;
	return newest;
}

/* Gives the last refusal of the reader, or of its nearest ancestor, or else of anybody. */
int report_error(struct report *r)
{
	struct process process = { .parent = r->reader };
	const struct refusal *found = NULL;

	assert_mount_locked();
	for (int i = 0; !found && i < ANCESTORS_MAX; i++) {
		if (!process.parent || process_of(process.parent, &process))
			break;
		found = newest_of(r->subject.instance, process.pid);
	}
	if (!found)
		found = newest_of(r->subject.instance, 0);
	if (found)
		text_puts(&r->text, found->text ?: "out of memory\n");
	return 0;
}
