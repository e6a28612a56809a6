// SPDX-License-Identifier: GPL-2.0-only
#include <fnmatch.h>
#include <limits.h>

#include "kernel/arch/arch.h"
#include "source/uprobe/code.h"

/* An offset further into its function is not checked. */
#define DECODED_MAX (1 << 20)

#define RETURNS_TWICE "keeps its own return address to return again, which would kill the program"

/* Functions that a replaced return address breaks, and that no table in the file tells of. */
static const struct {
	const char *pattern, *reason;
} unreturnable[] = {
	{ "*.cold", "is a part of another function, and not entered by a call" },
	{ "*.cold.[0-9]*", "is a part of another function, and not entered by a call" },
	{ "_Unwind_*", "starts from its return address to unwind the stack" },
	{ "dlopen", "finds its caller's libraries by its return address" },
	{ "dlmopen", "finds its caller's libraries by its return address" },
	{ "dlsym", "finds its caller's libraries by its return address" },
	{ "dlvsym", "finds its caller's libraries by its return address" },
	{ "setjmp", RETURNS_TWICE },
	{ "_setjmp", RETURNS_TWICE },
	{ "__sigsetjmp", RETURNS_TWICE },
	{ "getcontext", RETURNS_TWICE },
	{ "swapcontext", "returns on another stack, which would kill the program" },
};

/* What a file's symbols tell of the ways in which its functions may be left. */
static const struct {
	const char *symbols[4], *warning;
} dangers[DANGERS] = {
	[DANGER_EXCEPTIONS] = { { "__cxa_throw", "__gxx_personality_v0", "_Unwind_Resume",
				  "_Unwind_RaiseException" },
				"the file uses exceptions, and the program dies if one is thrown through a function that has a return probe" },
	[DANGER_COROUTINES] = { { "swapcontext", "setcontext", "jump_fcontext" },
				"the file switches stacks, as with swapcontext, and the program dies if it does so in a function that has a return probe" },
};

int user_code_open(struct user_code *c, int fd, const char *path, struct diag *d)
{
	char real[PATH_MAX];

	*c = (struct user_code){ .fd = fd };
	if (elf_file_open(&c->elf, fd, budget_limit(), path, d))
		return diag_code(d);
	c->is_32_bits = c->elf.header.e_machine == ARCH_MACHINE_32;
	if (!c->is_32_bits && c->elf.header.e_machine != ARCH_MACHINE)
		return diag_fail(d, ENOEXEC, 0, "%s is for another kind of processor", path);
	c->is_go = elf_file_is_go(&c->elf);
	if (binary_read(&c->binary, &c->elf, "", realpath(path, real) ?: path, d))
		return diag_code(d);
	return frame_ranges_read(&c->elf, &c->frames) ? diag_no_memory(d) : 0;
}

void user_code_close(struct user_code *c)
{
	vec_free(&c->frames);
	binary_free(&c->binary);
	elf_file_close(&c->elf);
}

u64 user_code_address(const struct user_code *c, u64 offset)
{
	const struct binary_segment *segment = binary_segment(&c->binary, offset);

	return offset - segment->offset + segment->address;
}

static const struct frame_range *frame_at(const struct user_code *c, u64 offset)
{
	return frame_range_find(&c->frames, user_code_address(c, offset));
}

bool user_code_function_at(const struct user_code *c, u64 address, struct binary_symbol *out)
{
	const struct frame_range *frame = frame_range_find(&c->frames, address);

	vec_for_each(segment, &c->binary.code) {
		u64 offset = address - segment->address + segment->offset;
		const struct binary_symbol *symbol = binary_find(&c->binary, offset);

		if (address - segment->address >= segment->size)
			continue;
		out->offset = offset;
		out->size = frame ? frame->size : 0;
		return (frame && frame->address == address) || (symbol && symbol->offset == offset);
	}
	return false;
}

/* Some linkers put constants and headers in the executable segment. */
static bool is_code(struct user_code *c, u64 offset)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	if (!binary_segment(&c->binary, offset))
		return false;
	while ((section = elf_nextscn(c->elf.elf, section)) && gelf_getshdr(section, &header))
		if ((header.sh_flags & SHF_EXECINSTR) && offset - header.sh_offset < header.sh_size)
			return true;
	return !c->elf.header.e_shnum;
}

/* Decodes up to the instruction that has byte "at". Returns its length, or 0 if that fails. */
static size_t instruction_find(const struct user_code *c, u64 function, u64 at, u64 *start)
{
	size_t size = at + ARCH_INSTRUCTION_MAX, length = 0;
	u8 *code = at < DECODED_MAX ? malloc(size) : NULL;
	ssize_t got = code ? pread(c->fd, code, size, (off_t)function) : 0;

	for (*start = 0; got > (ssize_t)at; *start += length) {
		length = arch_instruction_length(c->elf.header.e_machine, code + *start,
						 got - *start);
		if (!length || *start + length > at)
			break;
	}
	free(code);
	return length;
}

int place_check_boundary(struct user_code *c, struct user_place *place, struct diag *d)
{
	const struct frame_range *frame;
	u64 at, start;
	size_t length = 0;

	if (!is_code(c, place->offset))
		return diag_fail(d, EINVAL, 0, "offset 0x%llx is not in the file's code",
				 place->offset);
	frame = frame_at(c, place->offset);
	if (place->symbol)
		at = place->offset - place->symbol->offset;
	else
		at = frame ? user_code_address(c, place->offset) - frame->address : DECODED_MAX;
	if (!at)
		return 0;
	length = instruction_find(c, place->offset - at, at, &start);
	if (!length)
		place->warning =
			"the code before that offset cannot be decoded; the program is corrupted unless an instruction starts there";
	if (!length || start == at)
		return 0;
	diag_set(
		d, EINVAL, 0,
		"that is inside an instruction, or an atomic sequence, which a probe would corrupt; the boundaries on either side are ");
	if (place->symbol)
		diag_append(d, "%s+%llu (0x%llx) and %s+%llu (0x%llx)", place->symbol->name, start,
			    start, place->symbol->name, start + length, start + length);
	else
		diag_append(d, "0x%llx and 0x%llx", place->offset - at + start,
			    place->offset - at + start + length);
	return diag_code(d);
}

/* The C functions in a Go program have call frame information, and Go's have none. */
static bool is_go_function(const struct user_code *c, const struct user_place *place)
{
	return c->is_go && !frame_at(c, place->offset);
}

/* Each entry of one is called, though one range describes them all. */
static bool is_in_linkage_table(struct user_code *c, u64 offset)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got" };
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (elf_section_named(&c->elf, names[i], &header) &&
		    offset - header.sh_offset < header.sh_size)
			return offset > header.sh_offset && header.sh_entsize &&
			       (offset - header.sh_offset) % header.sh_entsize == 0;
	return false;
}

static const char *return_obstacle(struct user_code *c, const struct user_place *place)
{
	const struct frame_range *frame = frame_at(c, place->offset);
	u64 address = user_code_address(c, place->offset);

	if (is_go_function(c, place))
		return "is Go code, whose runtime moves stacks and dies of a replaced return address";
	if (address == c->elf.header.e_entry)
		return "is the program's entry point, which is not entered by a call";
	for (size_t i = 0; place->symbol && i < ARRAY_SIZE(unreturnable); i++)
		if (!fnmatch(unreturnable[i].pattern, place->symbol->name, 0))
			return unreturnable[i].reason;
	if (place->symbol && arch_return_obstacle(place->symbol->name))
		return arch_return_obstacle(place->symbol->name);
	if (!frame || (frame->address == address && frame->starts_as_called))
		return NULL;
	if (!place->symbol && is_in_linkage_table(c, place->offset))
		return NULL;
	return "is not entered by a call, as the file's .eh_frame shows";
}

int place_check_return(struct user_code *c, struct user_place *place, struct diag *d)
{
	const struct binary_symbol *symbol = place->symbol;
	const char *obstacle;

	if (symbol && place->offset != symbol->offset)
		return diag_fail(d, EINVAL, 0,
				 "a return probe goes on a function's entry, and this is %s+0x%llx",
				 symbol->name, place->offset - symbol->offset);
	obstacle = return_obstacle(c, place);
	if (obstacle)
		return diag_fail(d, EINVAL, 0, "%s %s; it takes a p probe, but no return probe",
				 symbol ? symbol->name : "that place", obstacle);
	if (!symbol && !frame_at(c, place->offset))
		place->warning =
			"the file does not show a function at that offset; the program is corrupted unless a call enters there";
	return 0;
}

const char *user_code_warning(const struct user_code *c, enum danger danger)
{
	for (size_t i = 0; i < ARRAY_SIZE(dangers[danger].symbols) && dangers[danger].symbols[i];
	     i++)
		if (binary_mentions(&c->binary, dangers[danger].symbols[i]))
			return dangers[danger].warning;
	return NULL;
}

const char *place_hides_arguments(const struct user_code *c, const struct user_place *place)
{
	if (is_go_function(c, place) && c->is_32_bits)
		return "Go passes arguments in its own way; use $stack1, $stack2 and so on";
	if (is_go_function(c, place))
		return "Go passes arguments in its own way; its words are in " ARCH_GO_ARGUMENTS;
	if (c->is_32_bits && place->symbol && place->symbol->is_local)
		return "a static function of a 32-bit program may have its arguments in registers; use " ARCH_STATIC_ARGUMENTS_32
		       " or $stackN";
	if (c->is_32_bits && place->symbol && place->offset != place->symbol->offset)
		return "a 32-bit program has its arguments on the stack, which moves after a function's entry; use $stackN";
	return NULL;
}

bool user_code_has_semaphore(struct user_code *c, u64 offset)
{
	GElf_Shdr header;

	return elf_section_named(&c->elf, ".probes", &header) &&
	       offset - header.sh_offset < header.sh_size;
}
