// SPDX-License-Identifier: GPL-2.0-only
#include <search.h>

#include "process/golang.h"
#include "process/unwind.h"

/* Even large programs have only a few thousand distinct rules. */
#define RULES_MAX 32768
#define ROWS_MAX (1U << (PAGE_ROWS_LOG * TREE_LEVELS))
/* This is the index of the rule for code that no entry describes. */
#define GAP 0
/* This is the place of an interrupted register, in the code that a signal handler returns to. */
#define SAVED(offset) ((struct place){ ARCH_SIGNAL_REGISTERS + (offset), ARCH_SP / 8, true, 0 })

struct numbered_rule {
	struct rule rule;
	u32 index;
};

struct builder {
	struct rule_sink sink;
	struct elf_file *file;
	struct binary binary; /* for its segments */
	struct unwind_table *table;
	u64 shift; /* from an address of the code that is being described to its offset */
	void *numbered; /* a tree for tsearch(), which no choice of rules makes slow */
	u64 plt, plt_end; /* empty once an entry has described it */
};

/* This avoids memcmp(), which may have a probe in it and would be called ten times a row. */
static int by_contents(const void *left, const void *right)
{
	const u8 *a = left, *b = right;
	u64 x = 0, y = 0;

	for (size_t at = 0; x == y && at < sizeof(struct rule); at += sizeof(x)) {
		memcpy(&x, a + at, sizeof(x));
		memcpy(&y, b + at, sizeof(y));
	}
	return compare(x, y);
}

/* Finds or adds the rule. Returns its index, or -ENOMEM. */
static int rule_number(struct builder *b, const struct rule *rule)
{
	struct numbered_rule **found = tfind(rule, &b->numbered, by_contents), *fresh;
	size_t index = b->table->rules.count;

	if (found)
		return (int)(*found)->index;
	if (index == RULES_MAX || vec_add(&b->table->rules, *rule) ||
	    !(fresh = malloc(sizeof(*fresh))))
		return -ENOMEM;
	*fresh = (struct numbered_rule){ *rule, index };
	if (tsearch(fresh, &b->numbered, by_contents))
		return (int)index;
	free(fresh);
	return -ENOMEM;
}

static void rule_add(struct rule_sink *sink, u64 address, const struct rule *rule)
{
	struct builder *b = container_of(sink, struct builder, sink);
	int index = rule ? rule_number(b, rule) : GAP;
	struct unwind_row row = { min(address + b->shift, OFFSET_NONE), index };

	if (index < 0 || b->table->rows.count == ROWS_MAX ||
	    !elf_file_spend(b->file, sizeof(row)) || vec_add(&b->table->rows, row))
		sink->error = -ENOMEM;
}

/* Chooses the executable segment that contains the whole range. Returns false if none does. */
static bool segment_choose(struct builder *b, u64 address, u64 size)
{
	const struct binary_segment *s = binary_segment_at(&b->binary, address);

	if (s)
		b->shift = s->offset - s->address;
	return s && size <= s->size - (address - s->address);
}

static int entry_add(void *builder, const struct frame_entry *e)
{
	struct builder *b = builder;

	if (!e->size || !segment_choose(b, e->address, e->size))
		return 0;
	if (b->plt - e->address < e->size)
		b->plt_end = b->plt;
	cfi_run(e, &b->sink);
	rule_add(&b->sink, e->address + e->size, NULL);
	return b->sink.error;
}

/* A gap sorts first, so that a function which begins where another ends replaces the gap. */
static int by_offset(const void *left, const void *right)
{
	const struct unwind_row *a = left, *b = right;

	return compare(a->offset, b->offset) ?: compare(a->next, b->next);
}

/* Sorts the rows, and keeps only the last at each offset and those that change the rule. */
static void rows_compact(struct unwind_table *t)
{
	struct unwind_row *rows = t->rows.items;
	size_t kept = 0;

	vec_sort(&t->rows, by_offset);
	for (size_t i = 0; i < t->rows.count && rows[i].offset != OFFSET_NONE; i++) {
		bool is_replaced = i + 1 < t->rows.count && rows[i + 1].offset == rows[i].offset;

		if (!is_replaced && (!kept || rows[kept - 1].next != rows[i].next))
			rows[kept++] = rows[i];
	}
	t->rows.count = kept;
}

static void gaps_infer(struct builder *b)
{
	struct unwind_table *t = b->table;

	rows_compact(t);
	for (size_t i = 0, count = t->rows.count; i < count; i++) {
		u64 end = i + 1 < count ? t->rows.items[i + 1].offset : OFFSET_NONE;

		vec_for_each(s, &b->binary.code)
			if (t->rows.items[i].next == GAP && !b->sink.error)
				rules_infer(b->file->fd, max(t->rows.items[i].offset, s->offset),
					    min(end, s->offset + s->size), &b->sink);
	}
	rows_compact(t);
}

int unwind_table_read(struct elf_file *f, u64 signal_return, struct unwind_table *out)
{
	struct builder b = { { rule_add, f->header.e_machine, 0 }, f, .table = out };
	struct rule of_signal = { RULE_SIGNAL, .cfa = SAVED(ARCH_SP), SAVED(ARCH_IP),
				  SAVED(ARCH_FP), SAVED(ARCH_SPARE) };
	struct rule_sink *sink = &b.sink;
	struct go_table go;
	GElf_Shdr plt;

	/* Without sections, a file's entries cannot be found, though its code may need them. */
	if (!f->section_names ||
	    (sink->machine != ARCH_MACHINE && sink->machine != ARCH_MACHINE_32))
		return -ENOEXEC;
	if (elf_section_named(f, ".plt", &plt)) {
		b.plt = plt.sh_addr + ARCH_PLT_HEAD;
		b.plt_end = plt.sh_addr + plt.sh_size;
	}
	rule_add(sink, 0, NULL);
	if (vec_add(&out->rules, (struct rule){ .kind = RULE_GUESS }) ||
	    binary_segments_read(&b.binary, f) || frame_entries_visit(f, false, entry_add, &b) ||
	    (!elf_file_is_go(f) && frame_entries_visit(f, true, entry_add, &b)))
		sink->error = -ENOMEM;
	if (b.plt < b.plt_end && segment_choose(&b, b.plt, b.plt_end - b.plt)) {
		cfi_run_plt(b.plt, b.plt_end, sink);
		rule_add(sink, b.plt_end, NULL);
	}
	/* From here on, the sink is given offsets. */
	b.shift = 0;
	/* This rule starts a byte early, because the walk looks up the byte before a return address. */
	if (signal_return) {
		rule_add(sink, signal_return - 1, &of_signal);
		rule_add(sink, signal_return + SIGNAL_RETURN_SIZE, NULL);
	}
	if (!sink->error && go_table_find(f, &go))
		go_rules_read(&go, sink);
	if (!sink->error && !f->is_too_large)
		gaps_infer(&b);
	tdestroy(b.numbered, free);
	binary_free(&b.binary);
	return f->is_too_large ? -ENOMEM : sink->error;
}

const struct rule *unwind_rule_at(const struct unwind_table *t, u64 offset)
{
	size_t low = 0, high = t->rows.count;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (t->rows.items[middle].offset <= offset)
			low = middle;
		else
			high = middle;
	}
	return high ? &t->rules.items[t->rows.items[low].next] : NULL;
}

void unwind_table_free(struct unwind_table *t)
{
	vec_free(&t->rows);
	vec_free(&t->rules);
}

static size_t pages_for(size_t count, size_t each)
{
	return ALIGN(count, each) / each;
}

/* In each level of the tree, one row stands for "step" rows of the table. The rules come last. */
size_t unwind_page_count(const struct unwind_table *t)
{
	size_t count = pages_for(t->rules.count, PAGE_RULES);

	for (size_t step = ROWS_MAX / PAGE_ROWS; step; step /= PAGE_ROWS)
		count += pages_for(t->rows.count, step * PAGE_ROWS);
	return count;
}

void unwind_pages_fill(const struct unwind_table *t, union unwind_page *pages)
{
	size_t first = 0;

	for (size_t step = ROWS_MAX / PAGE_ROWS; step; step /= PAGE_ROWS) {
		size_t below = first + pages_for(t->rows.count, step * PAGE_ROWS);

		for (size_t i = 0; i < (below - first) * PAGE_ROWS; i++) {
			struct unwind_row row = { .offset = OFFSET_NONE };
			u32 slot;

			if (i * step < t->rows.count)
				row = t->rows.items[i * step];
			slot = (below + row.next / PAGE_RULES) * PAGE_ROWS + row.next % PAGE_RULES;
			row.next = step > 1 ? below + i : slot;
			pages[first + i / PAGE_ROWS].rows[i % PAGE_ROWS] = row;
		}
		first = below;
	}
	for (size_t i = 0; i < t->rules.count; i++)
		pages[first + i / PAGE_RULES].rules[i % PAGE_RULES] = t->rules.items[i];
}
