// SPDX-License-Identifier: GPL-2.0-only
#include <search.h>

#include "process/binary.h"
#include "process/cfi.h"
#include "process/unwind.h"

/* Large programs have a few thousand. */
#define RULES_MAX 32768
#define ROWS_MAX (1U << (PAGE_ROWS_LOG * TREE_LEVELS))
/* With fewer entries, a file was built without them, and they are only of its start-up code. */
#define ENTRIES_OF_DESCRIBED 16
/* The rule for code that no entry describes. */
#define GAP 0

struct numbered_rule {
	struct rule rule;
	u32 index;
};

struct making {
	struct rule_sink sink;
	struct elf_file *file;
	struct binary binary; /* for its segments */
	struct unwind_table *table;
	struct binary_segment segment; /* of the code that is being described */
	void *numbered; /* a tree for tsearch(), which no choice of rules makes slow */
	size_t entry_count;
	u64 plt, plt_end; /* empty once an entry has described it */
};

/* Not by memcmp(), which may have a probe in it, and would be called ten times for each row. */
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

/* Returns its index, or -ENOMEM. */
static int rule_number(struct making *m, const struct rule *rule)
{
	struct numbered_rule **found = tfind(rule, &m->numbered, by_contents), *fresh;
	size_t index = m->table->rules.count;

	if (found)
		return (int)(*found)->index;
	if (index == RULES_MAX || !vec_push(&m->table->rules) || !(fresh = malloc(sizeof(*fresh))))
		return -ENOMEM;
	m->table->rules.items[index] = *rule;
	*fresh = (struct numbered_rule){ *rule, index };
	if (tsearch(fresh, &m->numbered, by_contents))
		return (int)index;
	free(fresh);
	return -ENOMEM;
}

static int row_add(struct making *m, u64 offset, int rule)
{
	struct unwind_row *row;

	if (rule < 0 || m->table->rows.count == ROWS_MAX || !elf_file_spend(m->file, sizeof(*row)))
		return -ENOMEM;
	row = vec_push(&m->table->rows);
	if (!row)
		return -ENOMEM;
	*row = (struct unwind_row){ min(offset, OFFSET_NONE), rule };
	return 0;
}

static u64 offset_of(const struct making *m, u64 address)
{
	return address - m->segment.address + m->segment.offset;
}

static int rule_add(struct rule_sink *sink, u64 address, const struct rule *rule)
{
	struct making *m = container_of(sink, struct making, sink);

	return row_add(m, offset_of(m, address), rule_number(m, rule));
}

/* Whether one executable segment has all of that. */
static bool segment_choose(struct making *m, u64 address, u64 size)
{
	vec_for_each(segment, &m->binary.code) {
		if (address - segment->address < segment->size &&
		    size <= segment->size - (address - segment->address)) {
			m->segment = *segment;
			return true;
		}
	}
	return false;
}

static int entry_add(void *making, const struct frame_entry *e)
{
	struct making *m = making;

	if (!e->size || !segment_choose(m, e->address, e->size))
		return 0;
	m->entry_count++;
	if (m->plt - e->address < e->size)
		m->plt_end = m->plt;
	return cfi_run(e, &m->sink) ?: row_add(m, offset_of(m, e->address + e->size), GAP);
}

static int plt_add(struct making *m)
{
	if (m->plt >= m->plt_end || !segment_choose(m, m->plt, m->plt_end - m->plt))
		return 0;
	return cfi_run_plt(m->plt, m->plt_end, &m->sink) ?:
							   row_add(m, offset_of(m, m->plt_end), GAP);
}

/* From the byte before it, since a return address is looked up as that of the call. */
static int signal_return_add(struct making *m, u64 offset)
{
	struct rule rule = rule_of_signal_return();

	if (!offset)
		return 0;
	return row_add(m, offset - 1, rule_number(m, &rule)) ?:
		       row_add(m, offset + SIGNAL_RETURN_SIZE, GAP);
}

/* A gap comes first, so that a function which begins where another ends takes its place. */
static int by_offset(const void *left, const void *right)
{
	const struct unwind_row *a = left, *b = right;

	return compare(a->offset, b->offset) ?: compare(a->next, b->next);
}

static void rows_settle(struct unwind_table *t)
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

static enum rule_kind gap_kind(const struct making *m)
{
	if (elf_file_is_go(m->file))
		return RULE_GO;
	return m->entry_count < ENTRIES_OF_DESCRIBED ? RULE_FRAME_POINTER : RULE_GUESS;
}

static int table_make(struct making *m, u64 signal_return)
{
	GElf_Shdr plt;

	if (elf_section_named(m->file, ".plt", &plt)) {
		m->plt = plt.sh_addr + ARCH_PLT_HEAD;
		m->plt_end = plt.sh_addr + plt.sh_size;
	}
	if (!vec_push(&m->table->rules) || row_add(m, 0, GAP) ||
	    binary_segments_read(&m->binary, m->file) ||
	    frame_entries_visit(m->file, entry_add, m) || plt_add(m) ||
	    signal_return_add(m, signal_return))
		return -ENOMEM;
	m->table->rules.items[GAP].kind = gap_kind(m);
	rows_settle(m->table);
	return 0;
}

int unwind_table_read(struct elf_file *f, u64 signal_return, struct unwind_table *out)
{
	struct making m = { { rule_add, f->header.e_machine }, f, .table = out };
	int ret;

	/* With no sections, its entries cannot be found, though it may well need them. */
	if ((m.sink.machine != ARCH_MACHINE && m.sink.machine != ARCH_MACHINE_32) ||
	    !f->section_names)
		return -ENOEXEC;
	ret = table_make(&m, signal_return);
	tdestroy(m.numbered, free);
	binary_free(&m.binary);
	return ret;
}

int unwind_table_make(int fd, size_t room, u64 signal_return, struct unwind_table *out)
{
	struct elf_file elf;
	struct diag ignored;
	int ret = elf_file_open(&elf, fd, room, "", &ignored) ?:
			  unwind_table_read(&elf, signal_return, out);

	elf_file_close(&elf);
	return ret;
}

const struct rule *unwind_rule_at(const struct unwind_table *t, u64 offset)
{
	size_t low = 0, high = t->rows.count;

	while (high - low > 1)
		*(t->rows.items[(low + high) / 2].offset <= offset ? &low : &high) =
			(low + high) / 2;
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

/* A row of that level stands for so many of the table's. */
static size_t rows_under(int level)
{
	return 1UL << PAGE_ROWS_LOG * (TREE_LEVELS - 1 - level);
}

/* The level after the last is that of the rules. */
static size_t first_page(const struct unwind_table *t, int level)
{
	size_t count = 0;

	while (level--)
		count += pages_for(t->rows.count, rows_under(level) * PAGE_ROWS);
	return count;
}

size_t unwind_page_count(const struct unwind_table *t)
{
	return first_page(t, TREE_LEVELS) + pages_for(t->rules.count, PAGE_RULES);
}

static void level_fill(const struct unwind_table *t, int level, union unwind_page *pages)
{
	size_t first = first_page(t, level), below = first_page(t, level + 1);

	for (size_t i = 0; i < (below - first) * PAGE_ROWS; i++) {
		struct unwind_row row = { .offset = OFFSET_NONE };

		if (i * rows_under(level) < t->rows.count)
			row = t->rows.items[i * rows_under(level)];
		if (level < TREE_LEVELS - 1)
			row.next = below + i;
		else
			row.next =
				(below + row.next / PAGE_RULES) * PAGE_ROWS + row.next % PAGE_RULES;
		pages[first + i / PAGE_ROWS].rows[i % PAGE_ROWS] = row;
	}
}

void unwind_pages_fill(const struct unwind_table *t, union unwind_page *pages)
{
	union unwind_page *rules = pages + first_page(t, TREE_LEVELS);

	for (int level = 0; level < TREE_LEVELS; level++)
		level_fill(t, level, pages);
	for (size_t i = 0; i < t->rules.count; i++)
		rules[i / PAGE_RULES].rules[i % PAGE_RULES] = t->rules.items[i];
}
