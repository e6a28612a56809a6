// SPDX-License-Identifier: GPL-2.0-only
/* Finds the ways out of a function: its returns, and those of all the code that it jumps to. */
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
	way_list *ways;
	arrival_list *arrivals;
	vec(struct stretch) stretches;
	/* The remaining members describe the stretch that is being visited. */
	struct stretch stretch;
	struct user_code *code;
	struct extent extent;
	bool has_exact_rules; /* its call frame information covers its epilogues too */
};

static int stretch_add(struct search *w, struct stretch stretch)
{
	vec_for_each(other, &w->stretches)
		if (other->file == stretch.file && other->address == stretch.address &&
		    other->is_run == stretch.is_run)
			return 0;
	if (w->stretches.count == STRETCHES_MAX)
		return diag_fail(w->analysis->d, E2BIG, 0,
				 "it jumps to more pieces of code than the limit of %d",
				 STRETCHES_MAX);
	return vec_add(&w->stretches, stretch) ? diag_no_memory(w->analysis->d) : 0;
}

static int target_follow(struct search *w, u32 file, u64 address)
{
	struct user_code *c = &w->analysis->files[file].code;
	bool is_own = w->stretch.is_own && file == w->stretch.file;
	bool is_inside = file == w->stretch.file && address - w->extent.address < w->extent.size;
	struct extent extent;

	/* The jump to a weak symbol that nothing defines is never taken. */
	if ((is_inside && !w->stretch.is_run) || !user_code_offset(c, address))
		return 0;
	if (is_inside)
		return stretch_add(w, (struct stretch){ file, address, is_own, true });
	extent = user_code_extent(c, address);
	return stretch_add(w, (struct stretch){ file, address, is_own && !extent.is_called,
						!extent.size });
}

static int way_add(struct search *w, const struct arch_instruction *i, enum trap_kind kind)
{
	struct way way = { user_code_offset(w->code, i->address),
			   w->stretch.file,
			   kind,
			   i->destination,
			   .before = i->address - w->extent.address,
			   .size = w->extent.size };

	if (i->hazard)
		return diag_fail(w->analysis->d, EINVAL, 0,
				 "it can leave by the instruction at 0x%llx of %s, and %s",
				 way.offset, w->analysis->files[way.file].path, i->hazard);
	vec_for_each(other, w->ways)
		if (other->offset == way.offset && other->file == way.file)
			return 0;
	return vec_add(w->ways, way) ? diag_no_memory(w->analysis->d) : 0;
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

static bool is_compiled_go(const struct search *w, u64 address)
{
	const struct binary_symbol *symbol =
		binary_find(&w->code->binary, user_code_offset(w->code, address));

	return user_code_is_go_at(w->code, address) && symbol && !symbol->may_use_stack;
}

/* A computed jump inside a frame belongs to a switch, as does each one from Go's compiler. */
static int computed_visit(struct search *w, const struct arch_instruction *i)
{
	size_t before = w->ways->count;
	struct callees callees;
	int ret = 0;

	if (w->extent.size &&
	    ((w->has_exact_rules && has_frame(w, i)) || is_compiled_go(w, i->address)))
		return 0;
	callees_find(w->analysis, w->stretch.file, i->slot, &callees);
	if (!callees.is_certain)
		ret = way_add(w, i, TRAP_JUMP);
	w->stretch.is_own = false;
	for (size_t n = 0; !ret && n < callees.count; n++) {
		struct arrival arrival = { before, callees.file, .address = callees.addresses[n] };

		ret = target_follow(w, arrival.file, arrival.address);
		if (!ret && w->ways->count > before && vec_add(w->arrivals, arrival))
			ret = diag_no_memory(w->analysis->d);
	}
	return ret;
}

static int instruction_visit(struct search *w, const struct arch_instruction *i)
{
	bool is_own = w->stretch.is_own;
	int ret = 0;

	if (i->flow == FLOW_RETURN)
		ret = way_add(w, i, is_own && !has_frame(w, i) ? TRAP_OWN_RETURN : TRAP_RETURN);
	else if (i->flow == FLOW_JUMP || i->flow == FLOW_BRANCH)
		ret = target_follow(w, w->stretch.file, i->target);
	else if (i->flow == FLOW_COMPUTED)
		ret = computed_visit(w, i);
	w->stretch.is_own = is_own;
	return ret;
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
	return target_follow(w, w->stretch.file, last->address + last->length);
}

static int extent_visit(struct search *w, instruction_list *code)
{
	struct stretch run = w->stretch;

	if (user_code_decode(w->code, w->extent.address, w->extent.size, code))
		return diag_no_memory(w->analysis->d);
	run.is_run = true;
	if (!is_all_code(w, code))
		return stretch_add(w, run);
	w->has_exact_rules = true;
	vec_for_each(i, code)
		w->has_exact_rules &= i->flow != FLOW_RETURN || !has_frame(w, i);
	vec_for_each(i, code)
		if (instruction_visit(w, i))
			return diag_code(w->analysis->d);
	return end_visit(w, code);
}

static int run_visit(struct search *w, instruction_list *code)
{
	u64 next = w->stretch.address, end = w->extent.address + w->extent.size;

	w->has_exact_rules = false;
	if (user_code_decode(w->code, next, w->extent.size ? end - next : RUN_BYTES, code))
		return diag_no_memory(w->analysis->d);
	vec_for_each(i, code) {
		if (instruction_visit(w, i))
			return diag_code(w->analysis->d);
		if (i->flow != FLOW_ON && i->flow != FLOW_CALL && i->flow != FLOW_BRANCH)
			return 0;
		next = i->address + i->length;
	}
	if (next < (w->extent.size ? end : w->stretch.address + RUN_BYTES))
		return diag_fail(w->analysis->d, EINVAL, 0,
				 "it leads to code at 0x%llx of %s that cannot be decoded",
				 user_code_offset(w->code, next),
				 w->analysis->files[w->stretch.file].path);
	return w->extent.size ? end_visit(w, code) : target_follow(w, w->stretch.file, next);
}

/* Returns whether an earlier stretch covered this whole extent, from another of its addresses. */
static bool extent_is_visited(const struct search *w, size_t count)
{
	for (const struct stretch *s = w->stretches.items; s < w->stretches.items + count; s++)
		if (!s->is_run && s->file == w->stretch.file &&
		    s->address - w->extent.address < w->extent.size)
			return true;
	return false;
}

static int stretch_visit(struct search *w, size_t n)
{
	instruction_list code = {};
	int ret = 0;

	w->stretch = w->stretches.items[n];
	w->code = &w->analysis->files[w->stretch.file].code;
	w->extent = user_code_extent(w->code, w->stretch.address);
	if (!w->code->rules.rows.count &&
	    unwind_table_read(&w->code->elf, 0, &w->code->rules) == -ENOMEM)
		return diag_no_memory(w->analysis->d);
	if (w->stretch.is_run)
		ret = run_visit(w, &code);
	else if (!extent_is_visited(w, n))
		ret = extent_visit(w, &code);
	vec_free(&code);
	return ret;
}

/*
 * Gives each arrival its distance to a breakpoint in its file, and drops those that have none. At a
 * hit, a breakpoint at that distance shows that the jump leads into this file.
 */
static void arrivals_measure(struct search *w)
{
	size_t kept = 0;

	for (size_t n = 0; n < w->arrivals->count; n++) {
		struct arrival arrival = w->arrivals->items[n];

		vec_for_each(way, w->ways) {
			if (way->file != arrival.file)
				continue;
			arrival.distance =
				(s64)(user_code_address(&w->analysis->files[way->file].code,
							way->offset) -
				      arrival.address);
			w->arrivals->items[kept++] = arrival;
			break;
		}
	}
	w->arrivals->count = kept;
}

int ways_find(struct analysis *s, u64 address, way_list *ways, arrival_list *arrivals)
{
	struct extent extent = user_code_extent(&s->files->code, address);
	struct search w = { .analysis = s, .ways = ways, .arrivals = arrivals };
	int ret = stretch_add(&w, (struct stretch){ 0, address,
						    extent.size && extent.address == address,
						    !extent.size });

	for (size_t n = 0; !ret && n < w.stretches.count; n++)
		ret = stretch_visit(&w, n);
	if (!ret)
		arrivals_measure(&w);
	vec_free(&w.stretches);
	return ret;
}
