// SPDX-License-Identifier: GPL-2.0-only
#include "process/dwarf/file.h"

/* A name that is no longer than an offset stands in its entry. */
#define NAME_IN_PLACE_MAX 4

bool entry_step(struct dwarf_file *f, int result)
{
	if (result < 0 || !f->steps_left--)
		dwarf_fail(f, -EINVAL);
	return !result && !f->error;
}

bool unit_step(struct dwarf_file *f, Dwarf_CU **unit, Dwarf_Die *out)
{
	return entry_step(f, dwarf_get_units(f->dwarf, *unit, unit, NULL, NULL, out, NULL));
}

const char *entry_text(Dwarf_Die *entry, unsigned int attribute)
{
	return dwarf_formstring(dwarf_attr_integrate(entry, attribute, &(Dwarf_Attribute){}));
}

bool unit_is_by(Dwarf_Die *unit, const char *compiler)
{
	return skip_prefix(entry_text(unit, DW_AT_producer) ?: "", compiler);
}

u64 entry_number(Dwarf_Die *entry, unsigned int attribute)
{
	Dwarf_Attribute *found = dwarf_attr_integrate(entry, attribute, &(Dwarf_Attribute){});
	Dwarf_Word number;

	return dwarf_formudata(found, &number) ? 0 : number;
}

const char *entry_name(Dwarf_Die *entry)
{
	return dwarf_diename(entry) ?: "";
}

const char *entry_symbol(Dwarf_Die *function)
{
	const char *symbol = entry_text(function, DW_AT_linkage_name);

	return symbol ?: entry_text(function, DW_AT_MIPS_linkage_name) ?: entry_name(function);
}

/* dwarf_decl_file() refuses file 0, which in DWARF 5 is the unit's own. */
const char *entry_file(Dwarf_Die *entry, unsigned int attribute)
{
	Dwarf_Attribute found;
	Dwarf_Files *files;
	Dwarf_Word number;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(entry, attribute, &found), &number) ||
	    !dwarf_cu_die(found.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return "";
	return dwarf_filesrc(files, number, NULL, NULL) ?: "";
}

Dwarf_Die *entry_at(Dwarf_Die *entry, unsigned int attribute, Dwarf_Die *out)
{
	return dwarf_formref_die(dwarf_attr_integrate(entry, attribute, &(Dwarf_Attribute){}), out);
}

bool entry_is_composite(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool words_have(const char *words, char kind, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = words; length && (at = strstr(at, name)); at++)
		if (at - words >= 2 && at[-2] == ' ' && at[-1] == kind && at[length] == ' ')
			return true;
	return false;
}

void sieve_init(struct sieve *sieve, struct dwarf_file *f, const char *name)
{
	const Elf_Data *strings = dwarf_bytes(f, ".debug_str");
	size_t size = strlen(name) + 1;
	const char *start, *end;

	*sieve = (struct sieve){ name, .strings = strings };
	/* With dwz, a unit may have the name only by way of another. */
	if (!strings || f->shared || size <= NAME_IN_PLACE_MAX)
		return;
	sieve->info = dwarf_bytes(f, ".debug_info");
	start = strings->d_buf;
	end = start + strings->d_size;
	for (const char *at = start; (at = memmem(at, end - at, name, size)); at++) {
		sieve->offsets[sieve->count++ % SIEVE_OFFSETS] = at - start;
		sieve->has_low_half[(u16)(at - start)] = true;
	}
}

/* memchr() for the lowest byte is several times as fast as memmem() is for so short a needle. */
static bool has_offset(const u8 *bytes, size_t size, u32 offset)
{
	size_t rare = (u8)offset >= 0x40 || (u8)offset >= (u8)(offset >> 8) ? 0 : 1;
	const u8 *end = bytes + size - min(size, sizeof(offset) - 1 - rare);

	for (const u8 *at = bytes + rare;
	     at < end && (at = memchr(at, (u8)(offset >> 8 * rare), end - at)); at++)
		if (!memcmp(at - rare, &offset, sizeof(offset)))
			return true;
	return false;
}

/* Only GCC's units of C are known to have each name that they use as an offset of their own. */
bool unit_may_name(struct dwarf_file *f, Dwarf_Die *unit, const struct sieve *sieve)
{
	Dwarf_Off start = dwarf_dieoffset(unit), end;
	Dwarf_Die first;
	const u8 *bytes;
	u32 offset;

	if (!sieve->info || dwarf_tag(unit) != DW_TAG_compile_unit || !unit_is_by(unit, "GNU C") ||
	    unit_is_by(unit, "GNU C++") ||
	    (!dwarf_child(unit, &first) && dwarf_tag(&first) == DW_TAG_imported_unit) ||
	    dwarf_nextcu(f->dwarf, start - dwarf_cuoffset(unit), &end, NULL, NULL, NULL, NULL) ||
	    end > sieve->info->d_size || end < start)
		return true;
	bytes = sieve->info->d_buf;
	for (size_t i = 0; sieve->count <= SIEVE_OFFSETS && i < sieve->count; i++)
		if (has_offset(bytes + start, end - start, sieve->offsets[i]))
			return true;
	for (size_t at = start; sieve->count > SIEVE_OFFSETS && at + sizeof(offset) <= end; at++) {
		memcpy(&offset, bytes + at, sizeof(offset));
		if (unlikely(sieve->has_low_half[(u16)offset]) &&
		    streq(elf_name(sieve->strings, offset), sieve->name))
			return true;
	}
	return false;
}

static size_t declarations_under(struct dwarf_file *f, Dwarf_Die *parent, const char *name,
				 entry_filter *is_wanted, Dwarf_Die *out, size_t room, int depth)
{
	size_t count = 0;

	if (depth > ENTRY_DEPTH_MAX)
		dwarf_fail(f, -EINVAL);
	for_each_child(f, child, parent) {
		Dwarf_Die entry = child;
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_namespace ||
		    (tag == DW_TAG_imported_unit && entry_at(&child, DW_AT_import, &entry)))
			count += declarations_under(f, &entry, name, is_wanted, out + count,
						    room - count, depth + 1);
		else if (streq(entry_name(&entry), name) && is_wanted(&entry))
			out[count++] = entry;
		if (count == room)
			break;
	}
	return count;
}

size_t declarations_find(struct dwarf_file *f, Dwarf_Die *unit, const char *name,
			 entry_filter *is_wanted, Dwarf_Die *out, size_t room)
{
	struct sieve sieve;
	size_t count = 0;
	Dwarf_Die each;

	if (unit)
		return declarations_under(f, unit, name, is_wanted, out, room, 0);
	sieve_init(&sieve, f, name);
	for (Dwarf_CU *at = NULL; count < room && unit_step(f, &at, &each);)
		if (unit_may_name(f, &each, &sieve))
			count += declarations_under(f, &each, name, is_wanted, out + count,
						    room - count, 0);
	return count;
}

/* The table's header has its files, in place or as offsets. libdw would read all its rows too. */
bool unit_may_have_file(struct dwarf_file *f, Dwarf_Die *unit, const char *name)
{
	const Elf_Data *tables = dwarf_bytes(f, ".debug_line");
	const Elf_Data *strings = dwarf_bytes(f, ".debug_line_str");
	u64 start = entry_number(unit, DW_AT_stmt_list);
	const u8 *header;
	u32 size, offset;

	if (!tables || start > tables->d_size || tables->d_size - start < 12)
		return true;
	header = (u8 *)tables->d_buf + start;
	memcpy(&size, header + (header[4] >= 5 ? 8 : 6), sizeof(size));
	size = min(size + 12ULL, tables->d_size - start);
	if (!memcmp(header, "\xff\xff\xff\xff", 4) || memmem(header, size, name, strlen(name) + 1))
		return true;
	for (u32 at = 0; strings && at + sizeof(offset) <= size; at++) {
		memcpy(&offset, header + at, sizeof(offset));
		if (offset < strings->d_size && streq(basename(elf_name(strings, offset)), name))
			return true;
	}
	return false;
}
