// SPDX-License-Identifier: GPL-2.0-only
/*
 * BTF has only the types that something global uses, and the struct that a program sends is often
 * not among them. This makes BTF for it from the object's DWARF. The DWARF needs no relocation,
 * because clang puts each offset in place.
 */
#include "process/dwarf/types.h"
#include "source/object/internal.h"

struct search {
	struct suggestion *near;
	struct arena *arena;
	Dwarf_Die found;
};

static bool is_named_struct(Dwarf_Die *die)
{
	Dwarf_Die bare;

	if ((!entry_is_composite(die) && dwarf_tag(die) != DW_TAG_typedef) || !dwarf_diename(die))
		return false;
	return !dwarf_peel_type(die, &bare) && entry_is_composite(&bare) &&
	       dwarf_bytesize(&bare) > 0;
}

static bool search_under(struct search *s, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		const char *best = s->near->best;

		if (depth < LIMIT_NESTING && search_under(s, &die, depth + 1))
			return true;
		if (!is_named_struct(&die))
			continue;
		s->found = die;
		if (streq(dwarf_diename(&die), s->near->wrong))
			return true;
		suggestion_offer(s->near, dwarf_diename(&die));
		if (s->near->best != best)
			s->near->best = arena_strdup(s->arena, s->near->best);
	}
	return false;
}

int dwarf_struct_add(struct object *o, struct suggestion *near, struct btf *to)
{
	struct dwarf_file f = { dwarf_begin(o->original_fd, DWARF_C_READ), .steps_left = ~0U };
	struct search s = { near, .arena = o->arena };
	struct converter converter = { &f, to, .words = "" };
	Dwarf_CU *unit = NULL;
	Dwarf_Die top;
	u32 id = 0;

	btf__set_pointer_size(to, sizeof(u64));
	while (f.dwarf && !id && unit_step(&f, &unit, &top))
		if (search_under(&s, &top, 0))
			id = type_convert(&converter, &s.found);
	converter_end(&converter);
	dwarf_end(f.dwarf);
	return f.error ?: (int)id ?: -ENOENT;
}
