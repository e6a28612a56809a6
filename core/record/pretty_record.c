// SPDX-License-Identifier: GPL-2.0-only
#include "base/escape.h"
#include "record/pretty.h"
#include "record/tree.h"

#define DURATION_WIDTH 9
#define COMMAND_WIDTH 15

struct line {
	struct sink *sink; /* prints to the word */
	const struct tracefs_record *record;
	struct text *out;
	struct text word; /* a value as the plain files have it */
	size_t indent; /* where the fields go on if the line is folded */
	int rank; /* of the fields that are being printed */
};

/* Empties the line's word, and returns the sink that prints to it. */
static struct sink *word_begin(struct line *line)
{
	line->word.length = 0;
	return line->sink;
}

static void duration_column_print(u64 ns, struct text *out)
{
	struct text cell __cleanup(text_free) = {};

	pretty_duration(ns, false, &cell);
	text_printf(out, "%*s ", DURATION_WIDTH, text_string(&cell));
	out->failed |= cell.failed;
}

static void task_print(struct line *line, bool has_task)
{
	size_t column;

	text_printf(line->out, has_task ? "%7u " : "      - ", line->record->tid);
	column = pretty_column(line->out);
	record_comm_print(line->record, false, word_begin(line)->out);
	pretty_value(NULL, has_task ? text_string(&line->word) : "-", line->out);
	pretty_pad(line->out, column + COMMAND_WIDTH);
	text_putc(line->out, ' ');
	line->indent = column + COMMAND_WIDTH + 3;
}

/* A site is left out where the probe's name tells it, and of a default name all but the kind. */
static void event_print(struct line *line, const struct layout *l)
{
	static const struct field site = { .type = &type_function };
	struct sink *sink = word_begin(line);
	struct text *name = sink_word_begin(sink);

	if (l->is_unnamed || !load_acquire(&l->is_only_site))
		record_site_name(sink, l, line->record);
	if (!name->length || streq(text_string(name), l->probe)) {
		text_puts(line->out, l->probe);
		return;
	}
	sink_word_end(sink);
	text_printf(line->out, l->is_unnamed ? "%.1s " : "%s ", l->probe);
	pretty_value(&site, text_string(&line->word), line->out);
}

/* Each line of the file "tree" has nanoseconds or a dash, a blank, and the call. */
static void calls_print(struct line *line, struct bytes given)
{
	char *rest, *call;

	call_tree_print(word_begin(line), given);
	text_string(&line->word);
	for (rest = line->word.data; !line->word.failed && (call = text_next_line(&rest));) {
		call += strspn(call, " ");
		text_printf(line->out, "\n%*s", PRETTY_MARGIN + 2, "");
		if (*call == '-')
			text_printf(line->out, "%*s ", DURATION_WIDTH, "-");
		else
			duration_column_print(strtoull(call, NULL, 10), line->out);
		text_puts(line->out, strchr(call, ' ') + 1);
	}
}

static void field_show(void *context, const struct field *f, const u8 *data, size_t size)
{
	struct line *line = context;

	if (pretty_rank(f) != line->rank)
		return;
	if (f->shape == SHAPE_TREE) {
		calls_print(line, field_bytes(f, data, size));
		return;
	}
	field_print(word_begin(line), f, data, size);
	if (line->rank)
		pretty_stack(f, text_string(&line->word), line->out);
	else
		pretty_field(f, text_string(&line->word), line->indent, line->out);
}

/* A note stands where a record has its number of a thread, so no name can pass for one. */
static void note_print(const struct tracefs_record *r, const struct layout *about, int cpu,
		       struct text *out)
{
	const char *text = (const char *)record_data(r);

	if (r->id == ID_MARK) {
		text_puts(out, "@mark ");
		escape_message(out, text, strnlen(text, r->size - sizeof(*r)));
		text_putc(out, '\n');
	} else if (r->id == ID_CPU) {
		text_printf(out, "@cpu %d %s\n", cpu, r->site ? "came online" : "went offline");
	} else {
		pretty_loss(r->id - ID_LOST, r->site, about ? about->probe : NULL, cpu, out);
	}
}

void pretty_line_print(struct printer *p, const struct tracefs_record *r, int cpu, const char *key,
		       u64 age_ns, struct text *out)
{
	static const struct field key_field = { "key", .type = &type_chars, .shape = SHAPE_LIST };
	const struct layout *l = printer_layout(p, r);
	struct line line = { printer_sink(p, r, &line.word), r, .out = out };
	u64 wall_ns = r->time_ns + line.sink->wall_offset_ns;
	struct tm tm = {};

	localtime_r(&(time_t){ (time_t)(wall_ns / NSEC_PER_SEC) }, &tm);
	text_printf(out, "%02d:%02d:%02d.%06llu ", tm.tm_hour, tm.tm_min, tm.tm_sec,
		    wall_ns % NSEC_PER_SEC / 1000);
	if (!l) {
		note_print(r, line.sink->layouts[(u16)r->lost], cpu, out);
		return;
	}
	if (key)
		duration_column_print(age_ns, out);
	task_print(&line, cpu != NO_CPU && !l->hides_task);
	event_print(&line, l);
	if (key && *key)
		pretty_field(&key_field, key, line.indent, out);
	if (l->is_raw)
		printer_fields(p, "", r, out);
	for (line.rank = 0; !l->is_raw && line.rank < PRETTY_RANKS; line.rank++)
		record_visit(line.sink->layouts, r, field_show, &line);
	text_putc(out, '\n');
	out->failed |= line.word.failed;
	text_free(&line.word);
}

bool pretty_record_print(struct printer *p, const struct tracefs_record *r, int cpu,
			 struct text *out)
{
	if (!printer_ready(p, r))
		return false;
	pretty_line_print(p, r, cpu, NULL, 0, out);
	return true;
}
