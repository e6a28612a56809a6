// SPDX-License-Identifier: GPL-2.0-only
/* Finds the ways out of a function: its returns, and those of all the code that it jumps to. */
#include "process/search.h"
#include "source/uprobe/analysis.h"

#define STRETCHES_MAX 1024
/* Code whose extent is not known is decoded in runs of this many bytes. */
#define RUN_BYTES 64

/* A stretch is code that a call of the probed function can reach without a further call. */
struct stretch {
	u32 file;
	u64 address;
	bool is_own; /* only the probed function leads there */
	bool is_run; /* it is not a whole extent, but goes on only up to a jump or a return */
};

struct search {
	struct analysis *analysis;
	struct diag *d;
	struct user_place place; /* gets the ways and the arrivals */
	vec(struct stretch) stretches;
	/* The remaining members describe the stretch that is being visited. */
	struct stretch stretch;
	struct user_code *code;
	struct extent extent;
	bool has_exact_rules; /* its call frame information covers its epilogues too */
};

static void relocations_read(struct user_code *c, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *all = elf_section_read(&c->elf, section);
	struct elf_table symbols = elf_table_read(&c->elf, elf_getscn(c->elf.elf, header->sh_link));
	GElf_Sym symbol;
	GElf_Rela r;

	for (int i = 0; all && gelf_getrela(all, i, &r); i++) {
		struct slot slot = { .address = r.r_offset };

		if (GELF_R_TYPE(r.r_info) == ARCH_IRELATIVE)
			slot.resolver = r.r_addend;
		else if (GELF_R_SYM(r.r_info) && symbols.names && !r.r_addend &&
			 gelf_getsym(symbols.entries, GELF_R_SYM(r.r_info), &symbol))
			slot.symbol = elf_name(symbols.names, symbol.st_name);
		if (slot.resolver || slot.symbol)
			vec_add(&c->slots, slot);
	}
}

/* Opens the libraries that the probed file needs. One that is being written takes no probe. */
static void libraries_open(struct analysis *s)
{
	struct needed found[PLACE_FILES] = { { s->files->elf.fd, (char *)s->files->path } };
	size_t count = needed_open(found, ARRAY_SIZE(found));

	s->has_libraries = true;
	for (size_t i = 1; i < count; i++) {
		struct user_code *c = &s->files[i];

		c->lease = lease_take(found[i].fd, s->daemon);
		if (user_code_open(c, found[i].fd, found[i].path, &(struct diag){}) ||
		    c->lease.state == LEASE_HAS_WRITER || c->is_32_bits != s->files->is_32_bits)
			user_code_close(c);
	}
}

/* Adds every version of the function, since the slot does not say which one it gets. */
static void definitions_add(struct user_code *c, const char *name, struct callees *out)
{
	size_t at = 0;

	if (!c->exports.count) {
		vec_for_each(symbol, &c->binary.symbols)
			if (!symbol->is_local)
				vec_add(&c->exports, *symbol);
		vec_sort(&c->exports, binary_name_order);
	}
	/* This finds the first export whose name does not sort before the one that is sought. */
	for (size_t end = c->exports.count; at < end;) {
		size_t middle = (at + end) / 2;

		if (strcmp(c->exports.items[middle].name, name) < 0)
			at = middle + 1;
		else
			end = middle;
	}
	for (u64 last = 0; at < c->exports.count && streq(c->exports.items[at].name, name); at++) {
		const struct binary_symbol *symbol = &c->exports.items[at];

		if (symbol->offset == last)
			continue;
		last = symbol->offset;
		if (symbol->indirect)
			implementations_find(c, user_code_address(c, last), out);
		else if (out->count < IMPLEMENTATIONS_MAX)
			out->addresses[out->count++] = user_code_address(c, last);
	}
}

/*
 * Finds the functions whose address the loader may put in the slot at that address, and so where a
 * jump through the PLT leads, as far as the files tell. Each hit checks that.
 */
static struct callees callees_find(struct analysis *s, u32 file, u64 address)
{
	struct user_code *c = &s->files[file];
	struct callees found = { .file = file };
	const struct slot *slot;
	GElf_Shdr header;

	if (!c->has_slots) {
		for (Elf_Scn *t = NULL; gelf_getshdr(t = elf_nextscn(c->elf.elf, t), &header);)
			if (header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC))
				relocations_read(c, t, &header);
		vec_sort(&c->slots, by_leading_address);
		c->has_slots = true;
	}
	slot = address ? vec_search(&c->slots, &address, by_leading_address) : NULL;
	if (slot && slot->resolver)
		implementations_find(c, slot->resolver, &found);
	found.is_certain = found.count;
	for (u32 i = 0; slot && slot->symbol && !found.count && i < PLACE_FILES; i++) {
		found.file = i;
		definitions_add(&s->files[i], slot->symbol, &found);
		if (!found.count && !s->has_libraries)
			libraries_open(s);
	}
	return found;
}

static int stretch_add(struct search *w, struct stretch stretch)
{
	vec_for_each(other, &w->stretches)
		if (other->file == stretch.file && other->address == stretch.address &&
		    other->is_run == stretch.is_run)
			return 0;
	if (w->stretches.count == STRETCHES_MAX)
		return diag_fail(w->d, E2BIG, 0,
				 "it jumps to more pieces of code than the limit of %d",
				 STRETCHES_MAX);
	return vec_add(&w->stretches, stretch) ? diag_no_memory(w->d) : 0;
}

/* Only a direct jump keeps to the probed function's own code. */
static int target_follow(struct search *w, u32 file, u64 address, bool is_direct)
{
	struct user_code *c = &w->analysis->files[file];
	bool is_inside = file == w->stretch.file && address - w->extent.address < w->extent.size;
	struct stretch next = { file, address, is_direct && w->stretch.is_own, true };

	/* The jump to a weak symbol that nothing defines is never taken. */
	if ((is_inside && !w->stretch.is_run) || !user_code_offset(c, address))
		return 0;
	if (!is_inside) {
		struct extent extent = user_code_extent(c, address);

		next.is_own &= !extent.is_called;
		next.is_run = !extent.size;
	}
	return stretch_add(w, next);
}

static int way_add(struct search *w, const struct arch_instruction *i, enum trap_kind kind)
{
	struct way way = { user_code_offset(w->code, i->address), w->stretch.file, kind,
			   i->destination, .size = w->extent.size };

	if (i->hazard)
		return diag_fail(w->d, EINVAL, 0,
				 "it can leave by the instruction at 0x%llx of %s, and %s",
				 way.offset, w->code->path, i->hazard);
	way.before = i->address - w->extent.address;
	vec_for_each(other, &w->place.ways)
		if (other->offset == way.offset && other->file == way.file)
			return 0;
	return vec_add(&w->place.ways, way) ? diag_no_memory(w->d) : 0;
}

/* Returns whether the unwind rules show a frame at the instruction. No rule means no frame. */
static bool has_frame(const struct search *w, const struct arch_instruction *i)
{
	const struct rule *rule =
		unwind_rule_at(&w->code->rules, user_code_offset(w->code, i->address));
	int pushed = w->code->is_32_bits ? ARCH_WORD_32 : ARCH_RETURN_POPS;

	return rule && rule->kind == RULE_CALL &&
	       (rule->cfa.base != ARCH_SP / 8 || rule->cfa.offset != pushed || rule->cfa.is_stored);
}

/* A computed jump inside a frame belongs to a switch, as does each one from Go's compiler. */
static int computed_visit(struct search *w, const struct arch_instruction *i)
{
	const struct binary_symbol *symbol =
		binary_find(&w->code->binary, user_code_offset(w->code, i->address));
	bool is_compiled_go = user_code_is_go_at(w->code, i->address) && symbol &&
			      !symbol->may_use_stack;
	size_t before = w->place.ways.count;
	struct callees callees;

	if (w->extent.size && ((w->has_exact_rules && has_frame(w, i)) || is_compiled_go))
		return 0;
	callees = callees_find(w->analysis, w->stretch.file, i->slot);
	if (!callees.is_certain && way_add(w, i, TRAP_JUMP))
		return diag_code(w->d);
	for (size_t n = 0; n < callees.count; n++) {
		struct arrival arrival = { before, callees.file, .address = callees.addresses[n] };

		if (target_follow(w, arrival.file, arrival.address, false))
			return diag_code(w->d);
		if (w->place.ways.count > before && vec_add(&w->place.arrivals, arrival))
			return diag_no_memory(w->d);
	}
	return 0;
}

static int instruction_visit(struct search *w, const struct arch_instruction *i)
{
	if (i->flow == FLOW_RETURN)
		return way_add(w, i,
			       w->stretch.is_own && !has_frame(w, i) ? TRAP_OWN_RETURN :
								       TRAP_RETURN);
	if (i->flow == FLOW_JUMP || i->flow == FLOW_BRANCH)
		return target_follow(w, w->stretch.file, i->target, true);
	return i->flow == FLOW_COMPUTED ? computed_visit(w, i) : 0;
}

/*
 * Returns whether the whole extent is instructions; a byte of data could pass for a return. Code
 * that takes an address inside itself is assumed to hold data, unless it has a computed jump.
 */
static bool is_all_code(const struct search *w, const instruction_list *code)
{
	const struct arch_instruction *last =
		instruction_at(code, w->extent.address + w->extent.size - 1);
	bool has_table = false, mentions_itself = false;

	vec_for_each(i, code) {
		const struct arch_instruction *to = instruction_at(code, i->target);

		/* Older C libraries jump past a lock prefix. */
		if (to && to->address != i->target && !(to->hazard && to->address + 1 == i->target))
			return false;
		has_table |= i->flow == FLOW_COMPUTED || i->flow == FLOW_SWITCH;
		mentions_itself |= i->mentions - w->extent.address - 1 < w->extent.size - 1;
	}
	return last && last->address + last->length == w->extent.address + w->extent.size &&
	       (has_table || !mentions_itself);
}

/* Code in assembler may run on into the next function. A call at the very end never returns. */
static int end_visit(struct search *w, const instruction_list *code)
{
	const struct arch_instruction *last = &code->items[code->count - 1], *i = last;

	while (i > code->items && i->is_nop)
		i--;
	if (i->flow != FLOW_ON && i->flow != FLOW_BRANCH)
		return 0;
	return target_follow(w, w->stretch.file, last->address + last->length, true);
}

static int run_visit(struct search *w, instruction_list *code)
{
	u64 next = w->stretch.address, end = w->extent.address + w->extent.size;

	w->has_exact_rules = false;
	if (user_code_decode(w->code, next, w->extent.size ? end - next : RUN_BYTES, code))
		return diag_no_memory(w->d);
	vec_for_each(i, code) {
		if (instruction_visit(w, i))
			return diag_code(w->d);
		if (i->flow != FLOW_ON && i->flow != FLOW_CALL && i->flow != FLOW_BRANCH)
			return 0;
		next = i->address + i->length;
	}
	if (next < (w->extent.size ? end : w->stretch.address + RUN_BYTES))
		return diag_fail(w->d, EINVAL, 0,
				 "it leads to code at 0x%llx of %s that cannot be decoded",
				 user_code_offset(w->code, next), w->code->path);
	return w->extent.size ? end_visit(w, code) : target_follow(w, w->stretch.file, next, true);
}

static int stretch_visit(struct search *w, size_t n)
{
	instruction_list code __cleanup(vec_free) = {};

	w->stretch = w->stretches.items[n];
	w->code = &w->analysis->files[w->stretch.file];
	w->extent = user_code_extent(w->code, w->stretch.address);
	if (!w->code->rules.rows.count &&
	    unwind_table_read(&w->code->elf, 0, &w->code->rules) == -ENOMEM)
		return diag_no_memory(w->d);
	if (w->stretch.is_run)
		return run_visit(w, &code);
	/* An earlier stretch may have covered this whole extent, from another of its addresses. */
	for (const struct stretch *s = w->stretches.items; s < w->stretches.items + n; s++)
		if (!s->is_run && s->file == w->stretch.file &&
		    s->address - w->extent.address < w->extent.size)
			return 0;

	if (user_code_decode(w->code, w->extent.address, w->extent.size, &code))
		return diag_no_memory(w->d);
	if (!is_all_code(w, &code)) {
		w->stretch.is_run = true;
		return stretch_add(w, w->stretch);
	}
	w->has_exact_rules = true;
	vec_for_each(i, &code)
		w->has_exact_rules &= i->flow != FLOW_RETURN || !has_frame(w, i);
	vec_for_each(i, &code)
		if (instruction_visit(w, i))
			return diag_code(w->d);
	return end_visit(w, &code);
}

/*
 * Gives each arrival its distance to a breakpoint in its file, and drops those that have none. At a
 * hit, a breakpoint at that distance shows that the jump leads into this file.
 */
static void arrivals_measure(struct analysis *s, struct user_place *place)
{
	size_t kept = 0;

	vec_for_each(arrival, &place->arrivals) {
		const struct user_code *c = &s->files[arrival->file];

		vec_for_each(way, &place->ways) {
			if (way->file != arrival->file)
				continue;
			arrival->distance =
				(s64)(user_code_address(c, way->offset) - arrival->address);
			place->arrivals.items[kept++] = *arrival;
			break;
		}
	}
	place->arrivals.count = kept;
}

static void ways_report(struct analysis *s, struct user_place *place)
{
	bool is_named = false;

	arrivals_measure(s, place);
	finding_add(s, FOUND_PLACE, place);
	if (!place->ways.count)
		finding_add_note(s, "%s never returns", place->name);
	vec_for_each(way, &place->ways) {
		const char *path = s->files[way->file].path;

		if (way->file)
			finding_add_note(s, "it also traps in %s, where some of its calls return",
					 path);
		if (way->kind != TRAP_JUMP || is_named)
			continue;
		/* The note is about the first jump that is followed nowhere. */
		is_named = true;
		vec_for_each(arrival, &place->arrivals)
			is_named &= arrival->way != way - place->ways.items;
		if (is_named)
			finding_add_note(
				s,
				"%s may leave by a computed jump, as at %s:0x%llx; such a call counts as missed",
				place->name, path, way->offset);
	}
}

int returns_add(struct analysis *s, struct user_place place, bool is_shared)
{
	struct user_code *c = s->files;
	u64 address = user_code_address(c, place.offset);
	struct extent function = user_code_extent(c, address);
	bool is_own = !is_shared && function.size && function.address == address;
	struct search w = { .analysis = s, .d = s->d, .place = place };
	const char *obstacle = NULL;
	int ret;

	if (place.in_function)
		return diag_fail(s->d, EINVAL, 0,
				 "a return probe goes on a function's entry, and this is %s+0x%llx",
				 place.name, place.in_function);
	if (address == c->elf.header.e_entry)
		obstacle = "is the program's entry point, which is not entered by a call";
	else if (!function.is_called || (!place.is_entry && function.address != address))
		obstacle = "is a part of other code, and not entered by a call";
	if (obstacle)
		return diag_fail(s->d, EINVAL, 0, "%s %s; it takes a p probe, but no return probe",
				 place.name, obstacle);

	ret = stretch_add(&w, (struct stretch){ 0, address, is_own, !function.size });
	for (size_t n = 0; !ret && n < w.stretches.count; n++)
		ret = stretch_visit(&w, n);
	if (!ret)
		ways_report(s, &w.place);
	vec_free(&w.stretches);
	vec_free(&w.place.ways);
	vec_free(&w.place.arrivals);
	return ret;
}
