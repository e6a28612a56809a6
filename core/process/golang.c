// SPDX-License-Identifier: GPL-2.0-only
/* The layouts are those of pcHeader, _func and moduledata in Go's runtime. */
#include "kernel/arch/arch.h"
#include "process/golang.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define MODULE_TEXT_WORD 22
/* On arm64 a linker splits more code than this into pieces, and the table's offsets go wrong. */
#define TEXT_MAX (ARCH_LINK ? 100U << 20 : ~0U)
#define PROLOGUE_MAX 16
/* On arm64 a signal handler that injects a call first pushes the link register, in this room. */
#define INJECTED_BYTES (ARCH_LINK ? 16 : 0)

/* These are words of a function's entry, and flags in its kind, whose lowest byte is a role. */
#define NAME 1
#define DEPTHS 4
#define LINES 6
#define KIND(magic) ((magic) == MAGIC_1_18 ? 9 : 10)
#define IS_ROOT 0x100
#define WRITES_SP 0x200
#define IS_ASSEMBLY 0x400

static struct input bytes_from(const struct go_table *t, u64 offset)
{
	return (struct input){ t->all.at + min(offset, (u64)(t->all.end - t->all.at)), t->all.end };
}

static u32 word_at(const struct go_table *t, u64 offset, u64 index)
{
	struct input b = bytes_from(t, offset + index * sizeof(u32));

	return fixed_take(&b, sizeof(u32));
}

/* From Go 1.26 only the module says where the code begins. */
static bool parts_find(struct elf_file *f, struct go_table *t)
{
	Elf_Data *module = elf_section_read(f, elf_section_named(f, ".go.module", NULL));
	struct input names = bytes_from(t, t->h.names);
	u64 size = min(t->h.units - t->h.names, (u64)(names.end - names.at));

	t->names = (Elf_Data){ (void *)names.at, .d_size = size };
	if (module && module->d_size / sizeof(u64) > MODULE_TEXT_WORD)
		memcpy(&t->h.text, (u64 *)module->d_buf + MODULE_TEXT_WORD, sizeof(u64));
	for (Elf_Scn *s = NULL; gelf_getshdr(s = elf_nextscn(f->elf, s), &t->code);)
		if ((t->code.sh_flags & SHF_EXECINSTR) &&
		    t->h.text - t->code.sh_addr < t->code.sh_size)
			return size && word_at(t, t->h.functions, 2 * t->h.count) <= TEXT_MAX;
	return false;
}

/* Before Go 1.26, the table of a position-independent program lies among other data. */
bool go_table_find(struct elf_file *f, struct go_table *t)
{
	const char *const names[] = { ".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro" };
	Elf_Data *data = NULL;

	for (size_t i = 0; !data && i < ARRAY_SIZE(names) && elf_file_is_go(f); i++)
		data = elf_section_read(f, elf_section_named(f, names[i], NULL));
	for (size_t at = 0; data && at + sizeof(t->h) <= data->d_size; at += sizeof(u64)) {
		t->all = (struct input){ (u8 *)data->d_buf + at, (u8 *)data->d_buf + data->d_size };
		memcpy(&t->h, t->all.at, sizeof(t->h));
		if ((t->h.magic == MAGIC_1_18 || t->h.magic == MAGIC_1_20) &&
		    t->h.word_size == sizeof(u64) && t->h.count < data->d_size / sizeof(u64))
			return parts_find(f, t);
	}
	return false;
}

/* Takes the next change of a value that starts as -1. Its sign is in the lowest bit. */
static s32 change_take(struct input *b)
{
	u32 change = leb_take(b, false);

	return (s32)(change >> 1 ^ -(change & 1));
}

/* The list has two words for each function: where its code is, and where its entry is. */
bool go_function_read(const struct go_table *t, u64 index, struct go_function *out)
{
	u64 pair = t->h.functions + index * 2 * sizeof(u32), text = t->h.text - t->code.sh_addr;
	u64 start = word_at(t, pair, 0), end = word_at(t, pair, 2);
	u64 entry = t->h.functions + word_at(t, pair, 1);
	struct input lines = bytes_from(t, t->h.values + word_at(t, entry, LINES));
	const char *name = elf_name(&t->names, word_at(t, entry, NAME));
	const char *rest = strchrnul(basename(name), '.');

	out->code = (struct binary_symbol){ t->code.sh_offset + text + start, end - start,
					    .name = name };
	out->kind = word_at(t, entry, KIND(t->h.magic));
	out->depths = bytes_from(t, t->h.values + word_at(t, entry, DEPTHS));
	/* What the compiler generates has a role and is on line 1. The others have dotted names. */
	out->code.is_wrapper = (u8)out->kind && change_take(&lines) == 2 && *rest &&
			       !strpbrk(rest + 1, ".]");
	out->code.may_use_stack = out->code.is_wrapper || (out->kind & IS_ASSEMBLY) ||
				  skip_prefix(rest, "._C") || skip_prefix(rest, "._cgo");
	return start < end && text + end <= t->code.sh_size && word_at(t, entry, DEPTHS);
}

/* Returns the rule for the range of a function that starts there, and has a frame of that depth. */
static struct rule rule_of(const struct go_function *g, u64 start, s64 depth)
{
	const char *name = skip_prefix(g->code.name, "runtime.") ?: "";
	bool is_injected = streq(name, "asyncPreempt") || streq(name, "sigpanic");
	s64 more = is_injected ? INJECTED_BYTES : 0, size = depth + ARCH_RETURN_POPS + more;
	/* The return address is atop a frame, or on arm64 at its bottom. The fp is just below it. */
	s64 link_slot = ARCH_LINK ? (depth ? size : 0) : ARCH_RETURN_POPS;
	struct rule rule = rule_of_frame(ARCH_SP, size, link_slot, depth ? link_slot + 8 : 0);
	bool is_mcall = streq(name, "mcall");

	/* The scheduler's stack begins at the call in mcall, which has a depth of its own. */
	if (is_mcall ? start > PROLOGUE_MAX : (g->kind & IS_ROOT) && !streq(name, "sigtramp"))
		return (struct rule){ .kind = RULE_ROOT };
	/* The callers of these are on a stack that cannot be found from here. */
	if (depth < 0 || is_mcall || streq(name, "morestack") || streq(name, "sigtramp"))
		return (struct rule){ .cfa.base = BASE_UNKNOWN };
	if (g->kind & WRITES_SP)
		return (struct rule){ .kind = depth ? RULE_GO : RULE_GO_GUESS };
	rule.kind = is_injected ? RULE_SIGNAL : RULE_CALL;
	if (more)
		rule.spare = (struct place){ (s32)-more, BASE_CFA, true, 0 };
	return rule;
}

void go_rules_read(const struct go_table *t, struct rule_sink *sink)
{
	for (u64 i = 0; !sink->error && i < t->h.count; i++) {
		s64 depth = -1, change;
		struct go_function g;

		if (!go_function_read(t, i, &g))
			continue;
		for (u64 at = 0; at < g.code.size && (change = change_take(&g.depths));) {
			struct rule rule = rule_of(&g, at, depth += change);

			sink->add(sink, g.code.offset + at, &rule);
			at += (u64)(u32)leb_take(&g.depths, false) * t->h.quantum;
		}
		sink->add(sink, g.code.offset + g.code.size, NULL);
	}
}
