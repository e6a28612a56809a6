// SPDX-License-Identifier: GPL-2.0-only
/* Prints a g probe's records with their call trees, and sums those trees into a table. */
#include "export/export.h"
#include "record/tree.h"

/* The tree is a record's last field. */
static struct bytes tree_of(const struct layout *l, const struct tracefs_record *r)
{
	return field_bytes(fields_end(l) - 1, record_data(r), r->size - sizeof(*r));
}

static bool tree_print(struct printer *p, const struct tracefs_record *record, int cpu,
		       struct text *out)
{
	const struct layout *l = printer_layout(p, record);
	struct sink *sink = printer_sink(p, record, out);

	if (!printer_print(p, record, cpu, out))
		return false;
	if (out->failed || !l)
		return true;
	if (sink_is_json(sink)) {
		out->length -= strlen("}\n");
		text_puts(out, ",\"tree\":");
	}
	call_tree_print(sink, tree_of(l, record));
	text_puts(out, sink_is_json(sink) ? "}\n" : "");
	return true;
}

const struct encoding encoding_trees = { "", "", "", tree_print };

/* A row's key is a chain of calls, laid out as a kernel stack. */
struct chain {
	struct reference reference;
	u64 frames[LIMIT_FRAMES + 1];
};

static int calls_visit(struct bytes given, u64 time_ns, cell_visitor *visit, void *context)
{
	struct call_tree t;
	int ret = 0;

	call_tree_read(given, &t);
	for (int at = 0; !ret && at < t.count; at++) {
		const struct cell cell = { 1, call_own_time(&t, at), .first_ns = time_ns };
		struct chain key = { .reference.locator.offset = offsetof(struct chain, frames) };
		size_t count = 0;

		/* A stack holds return addresses, which are named by the byte before them. */
		for (int call = at; call >= 0; call = t.caller[call])
			key.frames[count++] = t.calls[call].function + 1;
		key.reference.locator.length = count * sizeof(u64);
		if (t.calls[at].kind != CALL_GAP)
			ret = visit(context, (const u8 *)&key, &cell, 0);
	}
	return ret;
}

static int trees_visit(void *source, cell_visitor *visit, void *context)
{
	const struct snapshot *snapshot = source;
	const struct tracefs_record *r;
	struct cursor c __cleanup(cursor_free) = {};
	int cpu, ret = snapshot_cursor(snapshot, snapshot->selection, &c);

	for (; !ret && (r = cursor_peek(&c, &cpu)); cursor_advance(&c))
		if (r->id < ID_FIRST_NOTE && c.layouts[r->id])
			ret = calls_visit(tree_of(c.layouts[r->id], r), r->time_ns, visit, context);
	return ret;
}

int trees_sum_print(struct snapshot *snapshot, const char *probe, const struct ksyms *ksyms,
		    rows_printer *print, struct text *out)
{
	struct field chain = field_at_reference(&type_kstack, offsetof(struct chain, reference));
	const struct layout keys = { &chain, 1, sizeof(struct reference), .probe = probe };
	const struct table_format format = { AGGREGATE_SUM, .keys = &keys };
	struct rows rows __cleanup(rows_free) = { &format, .ksyms = ksyms };
	int ret;

	chain.name = "calls";
	ret = rows_collect(&rows, trees_visit, snapshot);
	if (!ret)
		print(&rows, out);
	return ret;
}
