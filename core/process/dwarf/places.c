// SPDX-License-Identifier: GPL-2.0-only
/* Writes the text of lines.h for positions in the code. */
#include "base/limits.h"
#include "process/dwarf/body.h"

struct placing {
	const u64 *positions;
	struct text *texts;
	size_t count;
};

/* A copy is at the line that calls the next one in, which the caller prints after it. */
static void callers_print(struct body *b, u32 copy, struct text *out)
{
	Dwarf_Die *entry = &b->copies.items[copy].entry;

	if (!copy)
		return;
	callers_print(b, b->copies.items[copy].parent, out);
	text_printf(out, "@%s:%llu", basename(entry_file(entry, DW_AT_call_file)),
		    entry_number(entry, DW_AT_call_line));
	text_putc(out, '\0');
	text_puts(out, entry_symbol(entry));
}

static void body_visit(struct body *b, void *context)
{
	struct placing *p = context;

	for (size_t i = 0; i < p->count; i++) {
		u64 address = dwarf_address(b->file, p->positions[i]);
		const struct line_row *row;
		int copy;

		if (b->copies.items->start - address <= dwarf_hook_room(b->file))
			address = b->copies.items->start;
		copy = p->texts[i].length ? -1 : body_copy_at(b, address);
		row = copy < 0 ? NULL : body_row_at(b, address);
		if (!row)
			continue;
		callers_print(b, copy, &p->texts[i]);
		if (row->line)
			text_printf(&p->texts[i], "@%s:%u", basename(row->file), row->line);
	}
}

int places_describe(struct dwarf_file *f, struct message *given, struct message *answer,
		    struct diag *d)
{
	struct placing p;

	p.positions = message_take_array(given, sizeof(u64), &p.count);
	p.texts = calloc(p.count, sizeof(*p.texts));
	if (!p.texts)
		return diag_no_memory(d);
	bodies_visit_at(f, p.positions, p.count, body_visit, &p);
	for (size_t i = 0; i < p.count; i++) {
		message_put(answer, p.texts[i].data, min(p.texts[i].length, LIMIT_SYMBOL));
		text_free(&p.texts[i]);
	}
	free(p.texts);
	return dwarf_file_check(f, d);
}
