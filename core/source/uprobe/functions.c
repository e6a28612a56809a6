// SPDX-License-Identifier: GPL-2.0-only
/* Finds the sites of a p or r probe. */
#include "process/demangle.h"
#include "process/usdt.h"
#include "source/uprobe/analysis.h"

static int return_check(struct analysis *s, const struct user_place *place, u64 address)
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

static void ways_explain(struct analysis *s, const struct user_place *place)
{
	bool is_named = false;

	if (!place->way_count)
		finding_add_note(s, "%s never returns", place->name);
	for (size_t i = 0; i < place->way_count; i++) {
		const struct way *way = &place->ways[i];
		bool is_followed = false;

		if (way->file)
			finding_add_note(s, "it also traps in %s, where some of its calls return",
					 s->files[way->file].path);
		if (way->kind != TRAP_JUMP || is_named)
			continue;
		for (size_t n = 0; n < place->arrival_count; n++)
			is_followed |= place->arrivals[n].way == i;
		if (is_followed)
			continue;
		finding_add_note(
			s,
			"%s may leave by a computed jump, as at %s:0x%llx; such a call counts as missed",
			place->name, s->files[way->file].path, way->offset);
		is_named = true;
	}
}

static int returns_add(struct analysis *s, struct user_place *place, bool is_shared)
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

/* Adds a place or an obstacle. The symbol and the spot may be NULL. */
static int place_add(struct analysis *s, u64 offset, const struct binary_symbol *symbol,
		     const struct spot *spot)
{
	struct user_code *c = &s->files->code;
	char number[32];
	struct user_place place = { .offset = offset,
				    .in_function = symbol ? offset - symbol->offset : 0,
				    .semaphore = s->def->semaphore,
				    .spot = spot ? spot - s->spots + 1 : 0,
				    .is_entry = symbol && offset == symbol->offset,
				    .is_static = symbol && symbol->is_local,
				    .is_32_bits = c->is_32_bits,
				    .name = symbol ? symbol->name : number };
	int ret = 0;

	snprintf(number, sizeof(number), "0x%llx", offset);
	if (binary_segment(&c->binary, offset) &&
	    user_code_is_go_at(c, user_code_address(c, offset)))
		place.convention = symbol && symbol->may_use_stack ? CONVENTION_GO_STACK : s->go;
	if (spot && spot->kind == SPOT_COPY && s->def->is_return)
		ret = diag_fail(s->d, EINVAL, 0,
				"this inlined copy of %s has no return; a p probe sees it",
				s->def->target);
	else if (!s->def->is_return || !place.in_function)
		ret = breakpoint_choose(c, &place, s->d);
	/* Other functions jump into an IFUNC's implementations, and so share their returns. */
	if (!ret && s->def->is_return)
		ret = returns_add(s, &place, symbol && symbol->indirect);
	else if (!ret)
		finding_add_place(s, &place);
	if (ret && ret != -ENOMEM)
		finding_add_obstacle(s, &place);
	return ret == -ENOMEM ? ret : 0;
}

/* Refuses an offset that is not a semaphore's, because the kernel adds 1 to whatever is there. */
static int semaphore_check(struct analysis *s)
{
	struct elf_file *elf = &s->files->code.elf;
	u64 offset = s->def->semaphore;
	usdt_list usdts = {};
	GElf_Shdr header;
	bool is_known = elf_section_named(elf, ".probes", &header) &&
			offset - header.sh_offset < header.sh_size;

	usdts_read(elf, &usdts);
	vec_for_each(usdt, &usdts)
		is_known |= usdt->semaphore == offset;
	vec_free(&usdts);
	if (is_known)
		return 0;
	return diag_fail(
		s->d, EINVAL, 0,
		"the file has no semaphore at 0x%llx, and a probe would change what is there",
		offset);
}

int functions_analyse(struct analysis *s)
{
	const struct definition *def = s->def;
	struct user_code *c = &s->files->code;
	/* Go has given its assembler's functions this suffix ever since its own take registers. */
	bool go_has_registers = c->binary.is_named_by_go ||
				(c->is_go && binary_mentions(&c->binary, "runtime.goexit.abi0"));
	symbol_list functions = {};
	int ret;

	s->go = go_has_registers ? CONVENTION_GO : CONVENTION_GO_STACK;
	if (def->lines.kind)
		return 0;
	if (def->semaphore && semaphore_check(s))
		return diag_code(s->d);
	if (!def->target)
		return place_add(s, def->offset, binary_find(&c->binary, def->offset), NULL);
	ret = functions_match(s, &functions);
	s->has_matched = !ret;
	/* The daemon tells by this code that the file is open, and only the name is missing. */
	if (ret == -ENOENT)
		ret = -(s->d->code = ESRCH);
	vec_for_each(symbol, &functions) {
		if (!ret && def->offset && def->offset >= symbol->size)
			ret = diag_fail(s->d, EINVAL, 0, "%s is only 0x%x bytes long", symbol->name,
					symbol->size);
		if (!ret)
			ret = place_add(s, symbol->offset + def->offset, symbol, NULL);
	}
	vec_free(&functions);
	return ret;
}

int spots_analyse(struct analysis *s)
{
	int ret = 0;

	for (const struct spot *spot = s->spots; !ret && spot < s->spots + s->spot_count; spot++) {
		const struct binary_symbol *symbol =
			binary_find(&s->files->code.binary, spot->position);
		bool is_part = symbol &&
			       (clone_parse(symbol->name, &(size_t){ 0 }) & CLONE_IS_PART);

		if (!spot->is_asked && (spot->kind != SPOT_ENTRY || (!is_part && !s->has_matched)))
			ret = place_add(s, spot->position, symbol, spot);
	}
	return ret;
}
