// SPDX-License-Identifier: GPL-2.0-only
/* Finds the spots of a query: at its positions, at a function's copies, or at lines. */
#include "process/demangle.h"
#include "process/dwarf/search.h"

struct finder {
	struct spot_search search;
	vec(u64) addresses;
	char last_name[LIMIT_LINE]; /* the query's name without its scopes and template arguments */
	/* The source may have another name for the function that the query's symbol is. */
	const char *alias;
	u32 alias_line;
	bool has_name; /* some function or file has it */
	u32 above, below; /* the nearest lines that have code, as the query counts them, plus 1 */
	const char *first_file;
	struct text note;
};

static const char *path_shorten(Dwarf_Die *unit, const char *path)
{
	Dwarf_Attribute found;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &found));
	const char *rest = folder ? skip_prefix(path, folder) : NULL;

	if (rest && *rest == '/')
		path = rest + 1;
	while ((rest = skip_prefix(path, "./") ?: skip_prefix(path, "../")))
		path = rest;
	return path;
}

static u32 text_keep(struct spot_search *s, const char *text)
{
	int offset = btf__add_str(s->types.btf, text);

	return dwarf_fail(s->file, offset < 0 ? -ENOMEM : 0) ? 0 : offset;
}

static void spot_add(struct finder *n, const struct moment *at, bool is_asked)
{
	struct spot_search *s = &n->search;
	struct copy *in = &at->body->copies.items[at->copy];
	struct spot spot = { at->kind, dwarf_position(s->file, at->address), .view = at->view };
	char line[LIMIT_SYMBOL];
	const char *file;

	if (s->spots.count > LIMIT_FILE_SITES || !spot.position)
		return;
	body_rows_read(at->body);
	file = at->row ? at->row->file : entry_file(&in->entry, DW_AT_decl_file);
	snprintf(line, sizeof(line), "%s:%u", path_shorten(at->body->unit, file),
		 at->row ? at->row->line : in->line);
	spot.function = text_keep(s, entry_symbol(&in->entry));
	spot.line = text_keep(s, line);
	spot.lines_below = at->row ? at->row->line - in->line : 0;
	spot.is_asked = is_asked;
	variables_add(s, at, &spot);
	dwarf_fail(s->file, vec_add(&s->spots, spot));
}

static void addresses_visit(struct body *b, void *context)
{
	struct finder *n = context;
	struct copy *function = b->copies.items;

	vec_for_each(address, &n->addresses) {
		int copy = *address == function->start ? 0 : body_copy_at(b, *address);
		struct moment at = { b, copy, *address, .kind = SPOT_ENTRY };

		if (copy < 0)
			continue;
		if (*address != function->start) {
			at.kind = SPOT_INSIDE;
			at.row = body_row_at(b, *address);
			at.view = ~0U;
		} else if (!n->alias) {
			n->alias = entry_name(&function->entry);
			n->alias_line = entry_number(&function->entry, DW_AT_decl_line);
		}
		if (!n->search.query->lines.kind)
			spot_add(n, &at, true);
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
	struct text name = {};
	bool is_same;

	entry_at(&declared, DW_AT_abstract_origin, &declared);
	entry_at(&declared, DW_AT_specification, &declared);
	for (int i = dwarf_getscopes_die(&declared, &scopes) - 1; i-- > 0;)
		text_printf(&name, i ? "%s::" : "%s",
			    dwarf_diename(&scopes[i]) ?: "(anonymous namespace)");
	is_same = is_or_instantiates(text_string(&name), wanted);
	text_free(&name);
	free(scopes);
	return is_same;
}

static bool is_asked(struct finder *n, struct body *b, Dwarf_Die *function)
{
	const char *wanted = n->search.query->name, *name = entry_name(function), *symbol, *rest;
	struct demangled room;

	if (n->alias && streq(name, n->alias) &&
	    entry_number(function, DW_AT_decl_line) == n->alias_line)
		return true;
	if (*wanted == '_' && streq(entry_symbol(function), wanted))
		return true;
	rest = skip_prefix(name, n->last_name);
	if (!rest || (*rest && *rest != '<'))
		return false;
	symbol = entry_symbol(function);
	if (symbol == name && unit_is_by(b->unit, "GNU C++"))
		return has_qualified_name(function, wanted);
	return is_or_instantiates(demangle(symbol, false, &room), wanted);
}

/* Returns whether any copy is of the query's function. */
static bool copies_mark(struct finder *n, struct body *b)
{
	bool any = false;

	vec_for_each(in, &b->copies)
		any |= in->is_asked = is_asked(n, b, &in->entry);
	n->has_name |= any;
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

static void copies_visit(struct body *b, void *context)
{
	struct finder *n = context;

	if (!copies_mark(n, b))
		return;
	body_rows_read(b);
	for (u32 i = 0; i < b->copies.count; i++) {
		struct copy *in = &b->copies.items[i];

		if (in->is_asked && in->start && !is_later_part(in))
			spot_add(n,
				 &(struct moment){
					 b, i, in->start, i ? SPOT_COPY : SPOT_ENTRY,
					 .view = entry_number(&in->entry, DW_AT_GNU_entry_view) },
				 false);
	}
	if (!body_marks_statements(b))
		return;
	body_rows_assign(b);
	vec_for_each(row, &b->rows)
		if (is_further_entry(b, row))
			spot_add(n,
				 &(struct moment){ b, row->copy, row->address, SPOT_COPY,
						   .view = row->view },
				 false);
}

static bool path_ends_with(const char *path, const char *end)
{
	size_t length = strlen(path), size = strlen(end);

	return length >= size && streq(path + length - size, end) &&
	       (length == size || *end == '/' || path[length - size - 1] == '/');
}

/* Tells whether the row is of the query's line, and keeps the nearest lines that are not. */
static bool row_is_asked(struct finder *n, struct body *b, const struct line_row *row)
{
	const struct spot_query *q = n->search.query;
	const struct copy *in = &b->copies.items[row->copy];
	u32 number = q->lines.is_in_file ? row->line : row->line - in->line;

	if (!row->is_statement)
		return false;
	if (q->lines.is_in_file ?
		    !path_ends_with(row->file, q->name) :
		    !in->is_asked || row->line < in->line || !streq(basename(row->file), in->file))
		return false;
	n->has_name = true;
	if (number < q->lines.number)
		n->above = max(n->above, number + 1);
	if (number > q->lines.number && (!n->below || number < n->below))
		n->below = number + 1;
	return q->lines.kind == LINES_ALL || number == q->lines.number;
}

static void namesake_note(struct finder *n, struct body *b, const struct line_row *row)
{
	const char *file = path_shorten(b->unit, row->file);

	n->first_file = n->first_file ?: file;
	if (!n->note.length && !path_ends_with(file, n->first_file) &&
	    !path_ends_with(n->first_file, file))
		text_printf(&n->note, "it is in several files, as in %s and in %s", n->first_file,
			    file);
}

static bool is_first_of_line(struct body *b, const struct line_row *row)
{
	for (const struct line_row *other = b->rows.items; other < row; other++)
		if (other->is_statement && other->line == row->line && other->copy == row->copy &&
		    streq(other->file, row->file))
			return false;
	return true;
}

static void lines_visit(struct body *b, void *context)
{
	struct finder *n = context;
	bool is_in_file = n->search.query->lines.is_in_file, any = false;
	struct flow *flow = NULL;

	if (!is_in_file && !copies_mark(n, b))
		return;
	body_rows_read(b);
	vec_for_each(row, &b->rows)
		any |= !is_in_file || row_is_asked(n, b, row);
	if (!any)
		return;
	body_rows_assign(b);
	vec_for_each(row, &b->rows)
		if (row_is_asked(n, b, row) && is_first_of_line(b, row) && !b->file->error)
			runs_choose(b, row, &flow);
	flow_free(flow);
	vec_for_each(row, &b->rows) {
		if (!row->starts_run)
			continue;
		namesake_note(n, b, row);
		spot_add(n,
			 &(struct moment){ b, row->copy, row->address, SPOT_INSIDE, row->view, row,
					   .precedes_others = !row->is_last },
			 false);
	}
}

static void units_search(struct finder *n)
{
	const struct spot_query *q = n->search.query;
	struct dwarf_file *f = n->search.file;
	struct sieve by_name, by_alias;
	Dwarf_CU *at = NULL;
	Dwarf_Die unit;

	while (n->addresses.count && unit_step(f, &at, &unit))
		if (unit_has_any(f, &unit, q->positions, q->position_count))
			bodies_visit(f, &unit, addresses_visit, n);
	if (!*q->name)
		return;
	sieve_init(&by_name, f, n->last_name);
	sieve_init(&by_alias, f, n->alias ?: "");
	for (at = NULL; unit_step(f, &at, &unit);)
		if (q->lines.is_in_file ? unit_may_have_file(f, &unit, basename(q->name)) :
					  unit_may_name(f, &unit, &by_name) ||
						  (n->alias && unit_may_name(f, &unit, &by_alias)))
			bodies_visit(f, &unit, q->lines.kind ? lines_visit : copies_visit, n);
}

static int by_position(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;

	return compare(a->position, b->position) ?:
		       compare(b->view, a->view) ?:
		       compare(a->line, b->line) ?:
						   compare(b->is_asked, a->is_asked);
}

/* Each unit that has a C++ template describes the one copy of it that the linker has kept. */
static void twins_drop(struct spot_search *s)
{
	struct spot *all = s->spots.items;
	size_t kept = 0;

	vec_sort(&s->spots, by_position);
	for (size_t i = 0; i < s->spots.count; i++)
		if (!kept || all[i].position != all[kept - 1].position ||
		    all[i].view != all[kept - 1].view || all[i].line != all[kept - 1].line)
			all[kept++] = all[i];
	s->spots.count = kept;
}

static int absence_explain(const struct finder *n, struct diag *d)
{
	const struct spot_query *q = n->search.query;

	if (!n->has_name)
		return diag_fail(d, ENOENT, 0, "the debug information of %s has no %s \"%s\"",
				 n->search.file->path,
				 q->lines.is_in_file ? "code from a file" : "function", q->name);
	diag_set(d, ENOENT, 0, "%s:%u has no code", q->name, q->lines.number);
	if (n->above)
		diag_append(d, "; the nearest line above it that has some is %s:%u", q->name,
			    n->above - 1);
	if (n->below)
		diag_append(d, "; the nearest below is %s:%u", q->name, n->below - 1);
	return -ENOENT;
}

static int answer_write(struct finder *n, struct message *answer, struct diag *d)
{
	struct spot_search *s = &n->search;
	u32 size = 0, word_size = btf__pointer_size(s->types.btf);
	const void *types = btf__raw_data(s->types.btf, &size);

	if (s->spots.count > LIMIT_FILE_SITES)
		return diag_fail(d, E2BIG, 0, "\"%s\" is at more sites than the limit of %d",
				 s->query->name, LIMIT_FILE_SITES);
	if (s->query->lines.kind && !s->spots.count)
		return absence_explain(n, d);
	twins_drop(s);
	message_put(answer, &word_size, sizeof(word_size));
	message_put(answer, types, size);
	message_put(answer, s->spots.items, s->spots.count * sizeof(*s->spots.items));
	message_put(answer, s->locals.items, s->locals.count * sizeof(*s->locals.items));
	message_put(answer, s->steps.items, s->steps.count * sizeof(*s->steps.items));
	message_put_string(answer, text_string(&n->note));
	return 0;
}

static void last_name_find(const char *name, char out[LIMIT_LINE])
{
	const char *last = name;
	int depth = 0;

	for (const char *at = name; *at && !skip_prefix(last, "operator"); at++) {
		depth += (*at == '<') - (*at == '>');
		if (!depth && skip_prefix(at, "::"))
			last = at + strlen("::");
	}
	snprintf(out, LIMIT_LINE, "%.*s",
		 (int)strcspn(last, skip_prefix(last, "operator") ? "" : "<"), last);
}

static void query_read(struct finder *n)
{
	struct spot_search *s = &n->search;
	const struct spot_query *q = s->query;
	struct outer_name name = {};
	struct demangled room;
	int length;

	last_name_find(demangle(q->name, false, &room), n->last_name);
	for (size_t i = 0; i < q->position_count; i++)
		dwarf_fail(s->file,
			   vec_add(&n->addresses, dwarf_address(s->file, q->positions[i])));
	for (const char *at = q->words; sscanf(at, "%64s%n", name.word, &length) == 1; at += length)
		if (*name.word == ASK_SYMBOL)
			symbol_type_add(s, name.word + 1);
		else if (*name.word != ASK_MEMBER && !strpbrk(name.word, "*$"))
			dwarf_fail(s->file, vec_add(&s->outer_names, name));
}

int spots_search(struct dwarf_file *f, const struct spot_query *query, struct message *answer,
		 struct diag *d)
{
	struct finder n = { .search = { f, query,
					.types = { f, btf__new_empty(), .words = query->words } } };
	struct spot_search *s = &n.search;
	int ret;

	if (!s->types.btf)
		return diag_no_memory(d);
	btf__set_pointer_size(s->types.btf,
			      f->code->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4);
	query_read(&n);
	units_search(&n);
	converter_end(&s->types);
	ret = dwarf_file_check(f, d) ?: answer_write(&n, answer, d);
	btf__free(s->types.btf);
	vec_free(&s->spots);
	vec_free(&s->locals);
	vec_free(&s->steps);
	vec_free(&s->outer_names);
	vec_free(&n.addresses);
	text_free(&n.note);
	return ret;
}
