// SPDX-License-Identifier: GPL-2.0-only
/* The survey for a p or r probe. */
#include <stdio.h>

#include "process/marks.h"
#include "source/uprobe/survey.h"

static enum convention convention_at(struct user_code *c, u64 address, const char *name,
				     bool go_has_registers)
{
	if (!user_code_is_go_at(c, address))
		return CONVENTION_C;
	return go_has_registers && !strstr(name, ".abi0") ? CONVENTION_GO : CONVENTION_GO_STACK;
}

static int return_check(struct survey *s, const struct user_place *place, u64 address)
{
	struct user_code *c = &s->files->code;
	struct extent function = user_code_extent(c, address);
	const char *obstacle = NULL;

	if (place->in_function)
		return diag_fail(s->d, EINVAL, 0,
				 "a return probe goes on a function's entry, and this is %s+0x%llx",
				 place->name, place->in_function);
	if (address == c->elf.header.e_entry)
		obstacle = "is the program's entry point, which is not entered by a call";
	else if (!function.is_called || (!place->is_entry && function.address != address))
		obstacle = "is a part of other code, and not entered by a call";
	if (!obstacle)
		return 0;
	return diag_fail(s->d, EINVAL, 0, "%s %s; it takes a p probe, but no return probe",
			 place->name, obstacle);
}

static bool way_is_followed(const struct user_place *place, size_t way)
{
	for (size_t i = 0; i < place->arrival_count; i++)
		if (place->arrivals[i].way == way)
			return true;
	return false;
}

static void ways_explain(struct survey *s, const struct user_place *place)
{
	bool is_named = false;

	if (!place->way_count)
		finding_add_note(s, "%s never returns", place->name);
	for (size_t i = 0; i < place->way_count; i++) {
		const struct way *way = &place->ways[i];

		if (way->file)
			finding_add_note(s, "it also traps in %s, where some of its calls return",
					 s->files[way->file].path);
		if (way->kind != TRAP_JUMP || is_named || way_is_followed(place, i))
			continue;
		finding_add_note(
			s,
			"%s may leave by a computed jump, as at %s:0x%llx; such a call counts as missed",
			place->name, s->files[way->file].path, way->offset);
		is_named = true;
	}
}

static int returns_add(struct survey *s, struct user_place *place, bool is_shared)
{
	u64 address = user_code_address(&s->files->code, place->offset);
	arrival_list arrivals = {};
	way_list ways = {};
	int ret = return_check(s, place, address) ?: ways_find(s, address, &ways, &arrivals);

	vec_for_each(way, &ways)
		if (is_shared && way->kind == TRAP_OWN_RETURN)
			way->kind = TRAP_RETURN;
	place->ways = ways.items;
	place->way_count = ways.count;
	place->arrivals = arrivals.items;
	place->arrival_count = arrivals.count;
	if (!ret) {
		finding_add_place(s, place);
		ways_explain(s, place);
	}
	vec_free(&ways);
	vec_free(&arrivals);
	return ret;
}

/* The symbol may be NULL. Other functions jump into the implementations of an indirect one. */
static int place_add(struct survey *s, u64 offset, const struct binary_symbol *symbol,
		     bool go_has_registers)
{
	struct user_code *c = &s->files->code;
	char number[32];
	struct user_place place = { .offset = offset,
				    .in_function = symbol ? offset - symbol->offset : 0,
				    .semaphore = s->def->semaphore,
				    .is_entry = symbol && offset == symbol->offset,
				    .is_static = symbol && symbol->is_local,
				    .is_32_bits = c->is_32_bits,
				    .name = symbol ? symbol->name : number };
	int ret = 0;

	snprintf(number, sizeof(number), "0x%llx", offset);
	if (binary_segment(&c->binary, offset))
		place.convention = convention_at(c, user_code_address(c, offset), place.name,
						 go_has_registers);
	if (!s->def->is_return || !place.in_function)
		ret = place_settle(c, &place, s->d);
	if (!ret && s->def->is_return)
		ret = returns_add(s, &place, symbol && symbol->indirect);
	else if (!ret)
		finding_add_place(s, &place);
	if (ret && ret != -ENOMEM)
		finding_add_obstacle(s, &place);
	return ret == -ENOMEM ? ret : 0;
}

/* The kernel adds 1 to whatever is there. */
static int semaphore_check(struct survey *s)
{
	struct elf_file *elf = &s->files->code.elf;
	u64 offset = s->def->semaphore;
	mark_list marks = {};
	GElf_Shdr header;
	bool is_known = elf_section_named(elf, ".probes", &header) &&
			offset - header.sh_offset < header.sh_size;

	marks_read(elf, &marks);
	vec_for_each(mark, &marks)
		is_known |= mark->semaphore == offset;
	vec_free(&marks);
	if (is_known)
		return 0;
	return diag_fail(
		s->d, EINVAL, 0,
		"the file has no semaphore at 0x%llx, and a probe would change what is there",
		offset);
}

int functions_survey(struct survey *s)
{
	const struct definition *def = s->def;
	struct user_code *c = &s->files->code;
	/* Go has marked its assembler's functions so ever since its own take registers. */
	bool go_has_registers = c->is_go && binary_mentions(&c->binary, "runtime.goexit.abi0");
	symbol_list functions = {};
	int ret;

	if (def->semaphore && semaphore_check(s))
		return diag_code(s->d);
	if (!def->target)
		return place_add(s, def->offset, binary_find(&c->binary, def->offset),
				 go_has_registers);
	ret = functions_match(s, &functions);
	vec_for_each(symbol, &functions) {
		if (!ret && def->offset && def->offset >= symbol->size)
			ret = diag_fail(s->d, EINVAL, 0, "%s is only 0x%x bytes long", symbol->name,
					symbol->size);
		if (!ret)
			ret = place_add(s, symbol->offset + def->offset, symbol, go_has_registers);
	}
	vec_free(&functions);
	return ret;
}
