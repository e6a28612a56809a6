// SPDX-License-Identifier: GPL-2.0-only
/* "error": the last refusal of the reader, or of its nearest ancestor. */
#include "instance/commands.h"
#include "views.h"

#define ANCESTORS_MAX 64

void refusal_keep(struct fs *fs, pid_t thread, const char *line, const struct diag *d)
{
	struct refusal *slot = NULL;
	struct process writer, parent;
	struct text text = {};

	process_of(thread, &writer);
	process_of(writer.parent, &parent);
	/* A process has one slot; a new one takes the oldest. */
	for (struct refusal *r = fs->refusals; r < fs->refusals + ERRORS_KEPT; r++) {
		if (r->number && r->pid == writer.pid) {
			slot = r;
			break;
		}
		if (!slot || r->number < slot->number)
			slot = r;
	}
	refusal_print(line, d, &text);
	text_string(&text);
	free(slot->text);
	*slot = (struct refusal){ ++fs->refusal_count, writer.pid,
				  streq(writer.name, parent.name) ? 0 : writer.parent,
				  text.failed ? NULL : text.data };
	if (text.failed)
		text_free(&text);
}

/* After "cat saved > ctl" the refusal is the shell's, although cat made it. */
static bool belongs_to(const struct refusal *r, pid_t pid)
{
	struct process writer;

	return r->pid == pid || (r->parent == pid && process_of(r->pid, &writer));
}

/* With pid 0, anybody's. */
static const struct refusal *newest_of(const struct fs *fs, pid_t pid)
{
	const struct refusal *newest = NULL;

	for (const struct refusal *r = fs->refusals; r < fs->refusals + ERRORS_KEPT; r++)
		if (r->number > (newest ? newest->number : 0) && (!pid || belongs_to(r, pid)))
			newest = r;
	return newest;
}

int view_error(struct view *v)
{
	const struct refusal *found = NULL;
	struct process process = { .parent = v->reader };

	for (int i = 0;
	     !found && i < ANCESTORS_MAX && process.parent && !process_of(process.parent, &process);
	     i++)
		found = newest_of(v->fs, process.pid);
	found = found ?: newest_of(v->fs, 0);
	if (found)
		text_puts(&v->text, found->text ?: "out of memory\n");
	return 0;
}

void refusals_free(struct fs *fs)
{
	for (int i = 0; i < ERRORS_KEPT; i++)
		free(fs->refusals[i].text);
}
