// SPDX-License-Identifier: GPL-2.0-only
/* Prints a g probe's records with their call trees, and sums those trees into a table. */
#include "export/export.h"
#include "record/tree.h"

/* Reads the tree, which is a record's last field. Returns false for a note, which has no layout. */
static bool tree_read(const struct layout *l, const struct tracefs_record *r, struct call_tree *out)
{
	if (l)
		call_tree_read(field_bytes(fields_end(l) - 1, record_data(r), r->size - sizeof(*r)),
			       out);
	return l;
}

static bool tree_print(struct printer *p, const struct tracefs_record *record, int cpu,
		       struct text *out)
{
	struct sink *sink;
	struct call_tree t;

	if (!printer_print(p, record, cpu, out))
		return false;
	if (out->failed || !tree_read(printer_layout(p, record), record, &t))
		return true;
	sink = printer_sink(p, record, out);
	if (sink_is_json(sink)) {
		out->length -= strlen("}\n");
		text_puts(out, ",\"tree\":");
	}
	call_tree_print(sink, &t);
	text_puts(out, sink_is_json(sink) ? "}\n" : "");
	return true;
}

const struct encoding encoding_trees = { "", "", "", tree_print };

/* A row's key is a chain of calls, laid out as a kernel stack. */
struct chain {
	struct reference reference;
	u64 frames[LIMIT_FRAMES + 1];
};

static int calls_visit(const struct call_tree *t, u64 time_ns, cell_visitor *visit, void *context)
{
	int ret = 0;

	for (int at = 0; !ret && at < t->count; at++) {
		const struct cell cell = { 1, call_own_time(t, at), .first_ns = time_ns };
		struct chain key = { .reference.locator.offset = offsetof(struct chain, frames) };
		size_t count = 0;

		if (t->calls[at].kind == CALL_GAP)
			continue;
		/* A stack holds return addresses, which are named by the byte before them. */
		for (int call = at; call >= 0; call = t->caller[call])
			key.frames[count++] = t->calls[call].function + 1;
		key.reference.locator.length = count * sizeof(u64);
		ret = visit(context, (const u8 *)&key, &cell, 0);
	}
	return ret;
}

static int trees_visit(void *source, cell_visitor *visit, void *context)
{
	const struct snapshot *snapshot = source;
	const struct tracefs_record *record;
	struct call_tree t;
	struct cursor cursor __cleanup(cursor_free) = {};
	int cpu, ret = snapshot_cursor(snapshot, snapshot->selection, &cursor);

	for (; !ret && (record = cursor_peek(&cursor, &cpu)); cursor_advance(&cursor))
		if (record->id < ID_FIRST_NOTE && tree_read(cursor.layouts[record->id], record, &t))
			ret = calls_visit(&t, record->time_ns, visit, context);
	return ret;
}

int trees_sum_print(struct snapshot *snapshot, const char *probe, const struct ksyms *ksyms,
		    rows_printer *print, struct text *out)
{
	struct field chain = field_at_reference(&type_kstack, offsetof(struct chain, reference));
	const struct layout keys = {
		.fields = &chain, .field_count = 1, .size = sizeof(struct reference), .probe = probe
	};
	const struct table_format format = { AGGREGATE_SUM, .keys = &keys };
	struct rows rows __cleanup(rows_free) = {};
	int ret;

	chain.name = "calls";
	ret = rows_collect((struct cells){ &format, trees_visit, .source = snapshot }, ksyms, NULL,
			   &rows);
	if (!ret)
		print(&rows, out);
	return ret;
}
