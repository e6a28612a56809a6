// SPDX-License-Identifier: GPL-2.0-only
/* Finds the sites of a p or r probe. */
#include "process/demangle.h"
#include "process/dwarf/file.h"
#include "process/usdt.h"
#include "source/uprobe/analysis.h"

/* Adds a place or an obstacle. The symbol may be NULL. A spot is numbered from 1; 0 means none. */
static int place_add(struct analysis *s, u64 offset, const struct binary_symbol *symbol, u32 spot,
		     bool is_copy)
{
	struct user_code *c = &s->files->code;
	char number[32];
	struct user_place place = { .offset = offset,
				    .in_function = symbol ? offset - symbol->offset : 0,
				    .semaphore = s->def->semaphore,
				    .spot = spot,
				    .is_entry = symbol && offset == symbol->offset,
				    .is_static = symbol && symbol->is_local,
				    .is_32_bits = c->is_32_bits,
				    .name = symbol ? symbol->name : number };
	int ret = 0;

	snprintf(number, sizeof(number), "0x%llx", offset);
	if (binary_segment(&c->binary, offset) &&
	    user_code_is_go_at(c, user_code_address(c, offset)))
		place.convention = symbol && symbol->may_use_stack ? CONVENTION_GO_STACK : s->go;
	if (is_copy && s->def->is_return)
		ret = diag_fail(s->d, EINVAL, 0,
				"this inlined copy of %s has no return; a p probe sees it",
				s->def->target);
	else if (!s->def->is_return || !place.in_function)
		ret = breakpoint_choose(c, &place, s->d);
	/* Other functions jump into an IFUNC's implementations, and so share their returns. */
	if (!ret && s->def->is_return)
		ret = returns_add(s, place, symbol && symbol->indirect);
	else if (!ret)
		finding_add_place(s, &place);
	if (ret && ret != -ENOMEM)
		finding_add_obstacle(s, &place);
	return ret == -ENOMEM ? ret : 0;
}

static bool semaphore_exists(struct elf_file *elf, u64 offset)
{
	usdt_list usdts __cleanup(vec_free) = {};
	GElf_Shdr header;

	usdts_read(elf, &usdts);
	vec_for_each(usdt, &usdts)
		if (usdt->semaphore == offset)
			return true;
	return elf_section_named(elf, ".probes", &header) &&
	       offset - header.sh_offset < header.sh_size;
}

int functions_analyse(struct analysis *s)
{
	const struct definition *def = s->def;
	struct user_code *c = &s->files->code;
	/* Go has given its assembler's functions this suffix ever since its own take registers. */
	bool go_has_registers = c->binary.is_named_by_go ||
				(c->is_go && binary_mentions(&c->binary, "runtime.goexit.abi0"));
	symbol_list functions __cleanup(vec_free) = {};
	int ret;

	s->go = go_has_registers ? CONVENTION_GO : CONVENTION_GO_STACK;
	if (def->lines.kind)
		return 0;
	/* The kernel would add 1 to whatever is at the offset. */
	if (def->semaphore && !semaphore_exists(&c->elf, def->semaphore))
		return diag_fail(
			s->d, EINVAL, 0,
			"the file has no semaphore at 0x%llx, and a probe would change what is there",
			def->semaphore);
	if (!def->target)
		return place_add(s, def->offset, binary_find(&c->binary, def->offset), 0, false);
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
			ret = place_add(s, symbol->offset + def->offset, symbol, 0, false);
	}
	return ret;
}

int spots_analyse(struct analysis *s, const struct spot *spots, size_t count)
{
	const struct binary *b = &s->files->code.binary;
	int ret = 0;

	for (const struct spot *spot = spots; !ret && spot < spots + count; spot++) {
		const struct binary_symbol *symbol = binary_find(b, spot->position);
		bool is_part = symbol &&
			       (clone_parse(symbol->name, &(size_t){ 0 }) & CLONE_IS_PART);

		if (!spot->is_asked && (spot->kind != SPOT_ENTRY || (!is_part && !s->has_matched)))
			ret = place_add(s, spot->position, symbol, spot - spots + 1,
					spot->kind == SPOT_COPY);
	}
	return ret;
}

int file_spots_search(struct analysis *s, struct spot_query *query)
{
	struct message *answer = s->answer, unwanted __cleanup(message_free) = {};
	struct dwarf_file f __cleanup(dwarf_file_close) = {};
	symbol_list functions __cleanup(vec_free) = {};
	const char *path = s->files->path;
	char real[PATH_MAX];

	/* A line's function may be named as any of its symbols is. */
	s->answer = &unwanted;
	if (query->lines.kind && !query->lines.is_in_file && !functions_match(s, &functions) &&
	    functions.count) {
		query->positions = &functions.items->offset;
		query->position_count = 1;
	}
	s->answer = answer;
	return dwarf_file_open(&f, &s->files->code.elf, "", realpath(path, real) ?: path, s->d) ?:
		       spots_search(&f, query, answer, s->d);
}
