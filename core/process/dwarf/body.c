// SPDX-License-Identifier: GPL-2.0-only
#include "process/dwarf/search.h"

/* A linker leaves the entries of the functions that it drops, with addresses that are no code. */
static void copy_add(struct body *b, Dwarf_Die *entry, u32 parent)
{
	struct copy in = { *entry, .parent = parent };
	struct dwarf_file *f = b->file;
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;

	while ((at = dwarf_ranges(entry, at, &base, &start, &end)) &&
	       entry_step(f, at < 0 ? -1 : 0)) {
		if (end < start || !dwarf_position(f, start))
			continue;
		/* A function's first range is its entry, though a cold part may lie below it. */
		in.start = in.start ?: start;
		dwarf_fail(f,
			   vec_add(&b->ranges, (struct code_range){ start, end, b->copies.count }));
	}
	if (dwarf_hasattr(entry, DW_AT_entry_pc) && !dwarf_entrypc(entry, &start) &&
	    dwarf_position(f, start))
		in.start = start;
	dwarf_fail(f, vec_add(&b->copies, in));
}

static void copies_add(struct body *b, Dwarf_Die *scope, u32 parent, int depth)
{
	if (depth > ENTRY_DEPTH_MAX)
		dwarf_fail(b->file, -EINVAL);
	for_each_child(b->file, child, scope) {
		if (dwarf_tag(&child) == DW_TAG_inlined_subroutine) {
			copy_add(b, &child, parent);
			copies_add(b, &child, b->copies.count - 1, depth + 1);
		} else if (dwarf_tag(&child) == DW_TAG_lexical_block) {
			copies_add(b, &child, parent, depth + 1);
		}
	}
}

static int function_visit(Dwarf_Die *function, void *empty)
{
	struct body b = *(struct body *)empty;

	if (!dwarf_hasattr(function, DW_AT_low_pc) && !dwarf_hasattr(function, DW_AT_ranges))
		return entry_step(b.file, 0) ? DWARF_CB_OK : DWARF_CB_ABORT;
	copy_add(&b, function, 0);
	if (b.ranges.count)
		copies_add(&b, function, 0, 0);
	if (b.ranges.count && !b.file->error)
		b.visit(&b, b.context);
	vec_free(&b.copies);
	vec_free(&b.ranges);
	vec_free(&b.rows);
	return b.file->error ? DWARF_CB_ABORT : DWARF_CB_OK;
}

void bodies_visit(struct dwarf_file *f, Dwarf_Die *unit, body_visitor *visit, void *context)
{
	struct body empty = { f, unit, visit, .context = context };

	if (dwarf_tag(unit) == DW_TAG_compile_unit &&
	    dwarf_getfuncs(unit, function_visit, &empty, 0))
		dwarf_fail(f, -EINVAL);
}

void bodies_visit_at(struct dwarf_file *f, const u64 *positions, size_t count, body_visitor *visit,
		     void *context)
{
	u64 room = f->is_kernel * ARCH_HOOK_ROOM;
	Dwarf_Addr base, start, end;
	Dwarf_Die unit;

	for (Dwarf_CU *each = NULL; count && unit_step(f, &each, &unit);) {
		bool has_any = false;
		ptrdiff_t at = 0;

		while (!has_any && (at = dwarf_ranges(&unit, at, &base, &start, &end)) > 0 &&
		       entry_step(f, 0)) {
			u64 first = dwarf_position(f, start);

			for (size_t i = 0; first && i < count; i++)
				has_any |= positions[i] + room - first < end - start + room;
		}
		if (has_any)
			bodies_visit(f, &unit, visit, context);
	}
}

static u64 line_address(Dwarf_Lines *lines, size_t i)
{
	Dwarf_Addr address = 0;

	dwarf_lineaddr(dwarf_onesrcline(lines, i), &address);
	return address;
}

static void range_rows_add(struct body *b, Dwarf_Lines *lines, size_t count,
			   const struct code_range *range)
{
	size_t first = 0;

	for (size_t end = count; first < end;) {
		size_t middle = (first + end) / 2;

		if (line_address(lines, middle) < range->start)
			first = middle + 1;
		else
			end = middle;
	}
	for (size_t i = first; i < count && line_address(lines, i) < range->end; i++) {
		struct line_row *before = b->rows.count ? &b->rows.items[b->rows.count - 1] : NULL;
		Dwarf_Line *line = dwarf_onesrcline(lines, i);
		struct line_row row = { line_address(lines, i), .is_last = true };
		bool is_end = true;

		dwarf_lineendsequence(line, &is_end);
		if (is_end || !entry_step(b->file, 0))
			continue;
		row.file = dwarf_linesrc(line, NULL, NULL) ?: "";
		dwarf_lineno(line, (int *)&row.line);
		dwarf_linecol(line, (int *)&row.column);
		dwarf_linebeginstatement(line, &row.is_statement);
		row.is_statement &= row.line != 0;
		if (before && before->address == row.address) {
			row.view = before->view + 1;
			before->is_last = false;
		}
		dwarf_fail(b->file, vec_add(&b->rows, row));
	}
}

static int by_address(const void *left, const void *right)
{
	const struct line_row *a = left, *b = right;

	return compare(a->address, b->address) ?: compare(a->view, b->view);
}

void body_rows_read(struct body *b)
{
	Dwarf_Lines *lines;
	size_t count;

	if (b->copies.items->file)
		return;
	vec_for_each(in, &b->copies) {
		in->file = basename(entry_file(&in->entry, DW_AT_decl_file));
		in->line = entry_number(&in->entry, DW_AT_decl_line);
	}
	if (!entry_step(b->file, dwarf_getsrclines(b->unit, &lines, &count)))
		return;
	vec_for_each(range, &b->ranges)
		if (!range->copy)
			range_rows_add(b, lines, count, range);
	vec_sort(&b->rows, by_address);
}

int body_copy_at(const struct body *b, u64 address)
{
	for (size_t i = b->ranges.count; i--;)
		if (address >= b->ranges.items[i].start && address < b->ranges.items[i].end)
			return (int)b->ranges.items[i].copy;
	return -1;
}

const struct line_row *body_row_at(struct body *b, u64 address)
{
	const struct line_row *found = NULL;

	body_rows_read(b);
	vec_for_each(row, &b->rows)
		if (row->address <= address)
			found = row;
	return found;
}

/*
 * A statement that has no instruction of its own lies outside the ranges of its copy. So its
 * function is the last that begins above its line, and its copy is the nearest of that function.
 */
static u32 row_copy(struct body *b, const struct line_row *row)
{
	const char *file = basename(row->file);
	bool may_stray = body_marks_statements(b);
	u64 best_distance = ~0ULL;
	u32 best = max(body_copy_at(b, row->address), 0), best_line = 0;

	vec_for_each(range, &b->ranges) {
		struct copy *in = &b->copies.items[range->copy];
		u64 distance = row->address < range->start ? range->start - row->address :
			       row->address < range->end   ? 0 :
							     row->address - range->end + 1;

		if (in->line > row->line || in->line < best_line || !streq(in->file, file))
			continue;
		/* A copy that is entered at this address has its rows only after those of another. */
		if (may_stray && row->address == in->start)
			distance =
				2ULL * (row->view < entry_number(&in->entry, DW_AT_GNU_entry_view));
		if (in->line == best_line && distance > best_distance)
			continue;
		/* A function written inside another has the lines after it only where its code is. */
		if (distance && (!may_stray || streq(entry_name(&in->entry), "operator()") ||
				 *entry_name(&in->entry) == '{'))
			continue;
		best = range->copy;
		best_line = in->line;
		best_distance = distance;
	}
	return best;
}

void body_rows_assign(struct body *b)
{
	vec_for_each(row, &b->rows)
		if (row->is_statement && entry_step(b->file, 0))
			row->copy = row_copy(b, row);
}

bool body_marks_statements(const struct body *b)
{
	const char *options = entry_text(b->unit, DW_AT_producer) ?: "";
	bool optimises = false;

	if (!skip_prefix(options, "GNU "))
		return false;
	while ((options = strstr(options + 1, " -O")))
		optimises = options[strlen(" -O")] != '0';
	return optimises;
}

/* The rest writes the text of lines.h for positions in the code. */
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

static void places_visit(struct body *b, void *context)
{
	struct placing *p = context;

	for (size_t i = 0; i < p->count; i++) {
		u64 address = dwarf_address(b->file, p->positions[i]);
		const struct line_row *row;
		int copy;

		if (b->copies.items->start - address <= b->file->is_kernel * ARCH_HOOK_ROOM)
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
	bodies_visit_at(f, p.positions, p.count, places_visit, &p);
	for (size_t i = 0; i < p.count; i++) {
		message_put(answer, p.texts[i].data, min(p.texts[i].length, LIMIT_SYMBOL));
		text_free(&p.texts[i]);
	}
	free(p.texts);
	return dwarf_file_check(f, d);
}
