// SPDX-License-Identifier: GPL-2.0-only
/* The rules that are made from .eh_frame, against libdw's reading of the same file. */
#include <dlfcn.h>
#include <dwarf.h>
#include <fcntl.h>

#include "check.h"
#include "process/binary.h"
#include "process/cfi.h"
#include "process/demangle.h"
#include "process/unwind.h"

/* As walk.bpf.c does, but by a plain search. */
static const struct rule *rule_at(const union unwind_page *pages, u32 offset)
{
	u32 next = 0;

	for (int level = 0; level < TREE_LEVELS; level++) {
		const struct unwind_row *row = pages[next].rows + PAGE_ROWS - 1;

		while (row->offset > offset)
			row--;
		next = row->next;
	}
	return &pages[next / PAGE_ROWS].rules[next % PAGE_ROWS];
}

/* Returns false if libdw has nothing there that is a plain register and offset. */
static bool rule_compare(Dwarf_Frame *frame, const struct rule *rule)
{
	int column = dwarf_frame_info(frame, NULL, NULL, NULL);
	Dwarf_Op *ops, room[3];
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || count != 1 || ops->atom != DW_OP_bregx ||
	    rule->kind == RULE_ROOT)
		return false;
	assert_int_equal(rule->cfa.base, arch_dwarf_register(ARCH_MACHINE, ops->number) / 8);
	assert_int_equal(rule->cfa.offset, (s64)ops->number2);
	assert_int_equal(dwarf_frame_register(frame, column, room, &ops, &count), 0);
	if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa) {
		assert_true(rule->pc.base == BASE_CFA && rule->pc.is_stored);
		assert_int_equal(rule->pc.offset, (s64)ops[1].number);
	}
	return true;
}

static void test_the_c_library_has_the_rules_that_libdw_finds(void **state)
{
	struct unwind_table table = {};
	struct binary binary = {};
	union unwind_page *pages;
	size_t compared = 0;
	struct elf_file f;
	struct diag d;
	Dwarf_CFI *cfi;
	Dl_info libc;
	int fd;

	assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc));
	fd = open(libc.dli_fname, O_RDONLY);
	assert_int_equal(elf_file_open(&f, fd, SIZE_MAX, "", &d), 0);
	assert_int_equal(unwind_table_read(&f, 0, &table), 0);
	assert_int_equal(binary_segments_read(&binary, &f), 0);
	pages = arena_alloc(&scratch, unwind_page_count(&table) * sizeof(*pages));
	unwind_pages_fill(&table, pages);
	cfi = dwarf_getcfi_elf(f.elf);
	vec_for_each(segment, &binary.code) {
		for (u64 at = 0; at < segment->size; at += 1 + random_below(40)) {
			const struct rule *rule = rule_at(pages, segment->offset + at);
			Dwarf_Frame *frame;

			if (dwarf_cfi_addrframe(cfi, segment->address + at, &frame))
				continue;
			assert_true(rule->kind <= RULE_ROOT);
			compared += rule_compare(frame, rule);
			free(frame);
		}
	}
	assert_true(compared > 10000);
	dwarf_cfi_end(cfi);
	binary_free(&binary);
	unwind_table_free(&table);
	elf_file_close(&f);
	close(fd);
}

struct collector {
	struct rule_sink sink;
	u64 address;
	struct rule rule; /* the last */
};

static void rule_collect(struct rule_sink *sink, u64 address, const struct rule *rule)
{
	struct collector *c = container_of(sink, struct collector, sink);

	c->address = address;
	c->rule = *rule;
}

static struct collector instructions_run(const char *bytes, size_t size)
{
	struct collector c = { .sink = { rule_collect, .machine = ARCH_MACHINE } };
	const struct frame_entry entry = { 0x1000,
					   16,
					   { .augmentation = "zR", .code_alignment_factor = 1 },
					   .instructions = { (const u8 *)bytes,
							     (const u8 *)bytes + size } };

	cfi_run(&entry, &c.sink);
	assert_int_equal(c.sink.error, 0);
	return c;
}

static void test_what_cannot_be_followed_ends_in_no_rule(void **state)
{
	static const char *const damaged[] = {
		"\x0b", /* restores what was never remembered */
		"\x0a\x0a\x0a\x0a\x0a\x0a\x0a\x0a\x0a", /* remembers too much */
		"\x3f", /* is no instruction */
		"\x0e\xff\xff\xff\xff\xff\x01", /* has an offset past 32 bits */
		"\x0f\x7f\x77\x08\x12", /* has an expression that is cut short */
	};

	for (size_t i = 0; i < ARRAY_SIZE(damaged); i++) {
		const char *bytes = format("\x0c\x07\x08\x44%s", damaged[i]);
		struct collector c = instructions_run(bytes, strlen(bytes));

		assert_int_equal(c.address, 0x1004);
		assert_int_equal(c.rule.cfa.base, BASE_UNKNOWN);
	}
}

static void test_a_symbol_that_stands_for_gigabytes_stays_as_it_is(void **state)
{
	const char *symbol = "_Z1f1AIiiE";
	struct demangled room;

	assert_string_equal(demangle(symbol, true, &room), "f(A<int, int>)");
	/* Each further parameter has the one before it twice. */
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
		symbol = format("%sS_IS%c_S%c_E", symbol, *digit, *digit);
	assert_ptr_equal(demangle(symbol, true, &room), symbol);
	assert_string_equal(demangle(symbol, false, &room), "f");
}

static void test_a_rust_symbol_may_have_an_empty_name(void **state)
{
	struct demangled room;

	assert_string_equal(demangle("_RNvCs1234_04till", false, &room), "::till");
}

static void test_a_file_with_no_symbols_is_not_taken_for_too_large(void **state)
{
	struct binary sent = {}, taken = {};
	struct message answer = {};

	binary_pack(&sent, &answer);
	assert_int_equal(binary_unpack(&taken, &answer), 0);
	assert_int_equal(taken.symbols.count, 0);
	binary_free(&taken);
	message_free(&answer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_the_c_library_has_the_rules_that_libdw_finds),
		TEST(test_what_cannot_be_followed_ends_in_no_rule),
		TEST(test_a_symbol_that_stands_for_gigabytes_stays_as_it_is),
		TEST(test_a_rust_symbol_may_have_an_empty_name),
		TEST(test_a_file_with_no_symbols_is_not_taken_for_too_large),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
