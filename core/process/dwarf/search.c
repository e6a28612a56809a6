// SPDX-License-Identifier: GPL-2.0-only
/* Finds the spots of a query: at its positions, at a function's copies, or at lines. */
#include "process/demangle.h"
#include "process/dwarf/search.h"

static void spot_add(struct moment at)
{
	struct spot_search *s = at.search;
	struct copy *in = &at.body->copies.items[at.copy];
	struct spot spot = { at.kind, dwarf_position(s->file, at.address), at.view,
			     .is_asked = at.is_asked };
	const char *folder = entry_text(at.body->unit, DW_AT_comp_dir), *file, *rest;

	if (s->spots.count > LIMIT_FILE_SITES || !spot.position)
		return;
	body_rows_read(at.body);
	file = at.row ? at.row->file : entry_file(&in->entry, DW_AT_decl_file);
	rest = folder ? skip_prefix(file, folder) : NULL;
	if (rest && *rest == '/')
		file = rest + 1;
	while ((rest = skip_prefix(file, "./") ?: skip_prefix(file, "../")))
		file = rest;

	spot.function = text_keep(s, entry_symbol(&in->entry));
	spot.line = text_keep(s, path_format("%s:%u", file, at.row ? at.row->line : in->line));
	spot.lines_below = at.row ? at.row->line - in->line : 0;
	variables_add(&at, &spot);
	dwarf_fail(s->file, vec_add(&s->spots, spot));
}

static void addresses_visit(struct body *b, void *context)
{
	struct spot_search *s = context;
	struct copy *function = b->copies.items;

	for (size_t i = 0; i < s->addresses.count; i++) {
		u64 address = s->addresses.items[i];
		int copy = address == function->start ? 0 : body_copy_at(b, address);
		struct moment at = { s, b, copy, address, SPOT_ENTRY, .is_asked = true };

		if (copy < 0)
			continue;
		if (address != function->start) {
			at.kind = SPOT_INSIDE;
			at.row = body_row_at(b, address);
			at.view = ~0U;
		} else if (!s->alias) {
			s->alias = entry_name(&function->entry);
			s->alias_line = entry_number(&function->entry, DW_AT_decl_line);
		}
		if (!s->query->lines.kind)
			spot_add(at);
	}
}

static bool is_or_instantiates(const char *name, const char *wanted)
{
	const char *rest = skip_prefix(name, wanted);

	return rest && (!*rest || (*rest == '<' && rest[strlen(rest) - 1] == '>' &&
				   !strstr(wanted, "operator")));
}

/* A function that only its own unit can call may have no symbol's name to take this from. */
static bool has_qualified_name(Dwarf_Die *function, const char *wanted)
{
	Dwarf_Die declared = *function, *scopes = NULL;
	struct text name __cleanup(text_free) = {};

	entry_at(&declared, DW_AT_abstract_origin, &declared);
	entry_at(&declared, DW_AT_specification, &declared);
	for (int i = dwarf_getscopes_die(&declared, &scopes) - 1; i-- > 0;)
		text_printf(&name, i ? "%s::" : "%s",
			    dwarf_diename(&scopes[i]) ?: "(anonymous namespace)");
	free(scopes);
	return is_or_instantiates(text_string(&name), wanted);
}

static bool is_asked(struct spot_search *s, struct body *b, Dwarf_Die *function)
{
	const char *wanted = s->query->name, *name = entry_name(function), *symbol, *rest;
	struct demangled room;

	if (s->alias && streq(name, s->alias) &&
	    entry_number(function, DW_AT_decl_line) == s->alias_line)
		return true;
	if (*wanted == '_' && streq(entry_symbol(function), wanted))
		return true;
	rest = skip_prefix(name, s->last_name);
	if (!rest || (*rest && *rest != '<'))
		return false;
	symbol = entry_symbol(function);
	if (symbol == name && unit_is_by(b->unit, "GNU C++"))
		return has_qualified_name(function, wanted);
	return is_or_instantiates(demangle(symbol, false, &room), wanted);
}

/* Returns whether any copy is of the query's function. */
static bool copies_mark(struct spot_search *s, struct body *b)
{
	bool any = false;

	vec_for_each(in, &b->copies)
		any |= in->is_asked = is_asked(s, b, &in->entry);
	s->has_name |= any;
	return any;
}

/* GCC may split a function and inline the rest of it again, as if its first line called that. */
static bool is_later_part(struct copy *in)
{
	return entry_number(&in->entry, DW_AT_call_line) == in->line &&
	       entry_number(&in->entry, DW_AT_call_column) ==
		       entry_number(&in->entry, DW_AT_decl_column) &&
	       streq(basename(entry_file(&in->entry, DW_AT_call_file)), in->file) &&
	       dwarf_hasattr(&in->entry, DW_AT_call_column);
}

/* A copy has one entry in DWARF even if its code was then doubled, but a row at each. */
static bool is_further_entry(struct body *b, const struct line_row *row)
{
	struct copy *own = &b->copies.items[row->copy];
	bool has_other_lines = false;

	if (!row->is_statement || !row->copy || !own->is_asked || row->line != own->line ||
	    row->column != entry_number(&own->entry, DW_AT_decl_column) || is_later_part(own))
		return false;
	vec_for_each(in, &b->copies)
		if (in->is_asked && in->start == row->address)
			return false;
	/* All the statements of a function that a macro makes have the place of its name. */
	vec_for_each(other, &b->rows)
		has_other_lines |= other->is_statement && other->copy == row->copy &&
				   other->line != row->line;
	return has_other_lines;
}

static void copies_visit(struct body *b, void *s)
{
	if (!copies_mark(s, b))
		return;
	body_rows_read(b);
	for (u32 i = 0; i < b->copies.count; i++) {
		struct copy *in = &b->copies.items[i];
		struct moment at = { s, b, i, in->start, .kind = i ? SPOT_COPY : SPOT_ENTRY };

		if (!in->is_asked || !in->start || is_later_part(in))
			continue;
		at.view = entry_number(&in->entry, DW_AT_GNU_entry_view);
		spot_add(at);
	}
	if (!body_marks_statements(b))
		return;
	body_rows_assign(b);
	vec_for_each(row, &b->rows)
		if (is_further_entry(b, row))
			spot_add((struct moment){ s, b, row->copy, row->address, SPOT_COPY,
						  .view = row->view });
}

static bool path_ends_with(const char *path, const char *end)
{
	size_t length = strlen(path), size = strlen(end);

	return length >= size && streq(path + length - size, end) &&
	       (length == size || *end == '/' || path[length - size - 1] == '/');
}

/* Tells whether the row is of the query's line, and keeps the nearest lines that are not. */
static bool row_is_asked(struct spot_search *s, struct body *b, const struct line_row *row)
{
	const struct spot_query *q = s->query;
	const struct copy *in = &b->copies.items[row->copy];
	u32 number = q->lines.is_in_file ? row->line : row->line - in->line;

	if (!row->is_statement)
		return false;
	if (q->lines.is_in_file ?
		    !path_ends_with(row->file, q->name) :
		    !in->is_asked || row->line < in->line || !streq(basename(row->file), in->file))
		return false;
	s->has_name = true;
	if (number < q->lines.number)
		s->above = max(s->above, number + 1);
	if (number > q->lines.number && (!s->below || number < s->below))
		s->below = number + 1;
	return q->lines.kind == LINES_ALL || number == q->lines.number;
}

static void lines_visit(struct body *b, void *context)
{
	struct spot_search *s = context;
	bool is_in_file = s->query->lines.is_in_file, any = false;

	if (!is_in_file && !copies_mark(s, b))
		return;
	body_rows_read(b);
	vec_for_each(row, &b->rows)
		any |= !is_in_file || row_is_asked(s, b, row);
	if (!any)
		return;
	body_rows_assign(b);
	vec_for_each(row, &b->rows)
		row->is_asked = row_is_asked(s, b, row);
	runs_choose(b);
	vec_for_each(row, &b->rows)
		if (row->starts_run)
			spot_add((struct moment){ s, b, row->copy, row->address, SPOT_INSIDE,
						  row->view, .row = row });
}

static void name_search(struct spot_search *s)
{
	const struct spot_query *q = s->query;
	struct dwarf_file *f = s->file;
	struct sieve by_name, by_alias;
	struct demangled room;
	const char *last = demangle(q->name, false, &room);
	bool has_alias;
	Dwarf_Die unit;
	int depth = 0;

	for (const char *at = last; *at && !skip_prefix(last, "operator"); at++) {
		depth += (*at == '<') - (*at == '>');
		if (!depth && skip_prefix(at, "::"))
			last = at + strlen("::");
	}
	snprintf(s->last_name, sizeof(s->last_name), "%.*s",
		 (int)strcspn(last, skip_prefix(last, "operator") ? "" : "<"), last);

	has_alias = s->alias && !streq(s->alias, s->last_name);
	sieve_init(&by_name, f, s->last_name);
	sieve_init(&by_alias, f, has_alias ? s->alias : "");
	for (Dwarf_CU *at = NULL; unit_step(f, &at, &unit);)
		if (q->lines.is_in_file ? unit_may_have_file(f, &unit, basename(q->name)) :
					  unit_may_name(f, &unit, &by_name) ||
						  (has_alias && unit_may_name(f, &unit, &by_alias)))
			bodies_visit(f, &unit, q->lines.kind ? lines_visit : copies_visit, s);
}

static int by_position(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;

	if (a->position != b->position || a->view != b->view)
		return compare(a->position, b->position) ?: compare(b->view, a->view);
	return compare(a->line, b->line) ?: compare(b->is_asked, a->is_asked);
}

static int absence_explain(const struct spot_search *s, struct diag *d)
{
	const struct spot_query *q = s->query;

	if (!s->has_name)
		return diag_fail(d, ENOENT, 0, "the debug information of %s has no %s \"%s\"",
				 s->file->path,
				 q->lines.is_in_file ? "code from a file" : "function", q->name);
	diag_set(d, ENOENT, 0, "%s:%u has no code", q->name, q->lines.number);
	if (s->above)
		diag_append(d, "; the nearest line above it that has some is %s:%u", q->name,
			    s->above - 1);
	if (s->below)
		diag_append(d, "; the nearest below is %s:%u", q->name, s->below - 1);
	return -ENOENT;
}

static int answer_write(struct spot_search *s, struct message *answer, struct diag *d)
{
	u32 size = 0, word_size = btf__pointer_size(s->types.btf);
	const void *types = btf__raw_data(s->types.btf, &size);
	struct spot *all = s->spots.items;
	size_t kept = 0;

	if (s->spots.count > LIMIT_FILE_SITES)
		return diag_fail(d, E2BIG, 0, "\"%s\" is at more sites than the limit of %d",
				 s->query->name, LIMIT_FILE_SITES);
	if (s->query->lines.kind && !s->spots.count)
		return absence_explain(s, d);
	/* Each unit that has a C++ template describes the one copy of it that the linker has kept. */
	vec_sort(&s->spots, by_position);
	for (size_t i = 0; i < s->spots.count; i++)
		if (!kept || all[i].position != all[kept - 1].position ||
		    all[i].view != all[kept - 1].view || all[i].line != all[kept - 1].line)
			all[kept++] = all[i];
	message_put(answer, &word_size, sizeof(word_size));
	message_put(answer, types, size);
	message_put(answer, all, kept * sizeof(*all));
	message_put_vec(answer, &s->locals);
	message_put_vec(answer, &s->steps);
	return 0;
}

int spots_search(struct dwarf_file *f, const struct spot_query *query, struct message *answer,
		 struct diag *d)
{
	struct spot_search s = { f, query,
				 .types = { f, btf__new_empty(), .words = query->words } };
	struct outer_name name = {};
	int length, ret;

	if (!s.types.btf)
		return diag_no_memory(d);
	btf__set_pointer_size(s.types.btf, elf_word_size(f->code));
	for (size_t i = 0; i < query->position_count; i++)
		dwarf_fail(f, vec_add(&s.addresses, dwarf_address(f, query->positions[i])));
	for (const char *at = query->words; sscanf(at, "%64s%n", name.word, &length) == 1;
	     at += length)
		if (*name.word == ASK_SYMBOL)
			symbol_type_add(&s, name.word + 1);
		else if (*name.word != ASK_MEMBER && !strpbrk(name.word, "*$"))
			dwarf_fail(f, vec_add(&s.outer_names, name));
	bodies_visit_at(f, query->positions, query->position_count, addresses_visit, &s);
	if (*query->name)
		name_search(&s);
	converter_end(&s.types);
	ret = dwarf_file_check(f, d) ?: answer_write(&s, answer, d);
	btf__free(s.types.btf);
	vec_free(&s.spots);
	vec_free(&s.locals);
	vec_free(&s.steps);
	vec_free(&s.outer_names);
	vec_free(&s.addresses);
	return ret;
}
