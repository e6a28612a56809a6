// SPDX-License-Identifier: GPL-2.0-only
/* Reading the kernel's symbols, in both forms. */
#include <sys/mman.h>

#include "check.h"
#include "kernel/ksyms.h"

#define TEXT 0xffffffff81000000ULL
/* Enough that many symbols are split between two reads. */
#define MANY 20000

static struct ksyms *read_from(struct text *bytes, enum ksyms_format format)
{
	int fd = memfd_create("symbols", MFD_CLOEXEC);
	struct ksyms *k = NULL;

	assert_int_equal(pwrite(fd, bytes->data, bytes->length, 0), bytes->length);
	assert_int_equal(ksyms_read(fd, format, &k), 0);
	close(fd);
	text_free(bytes);
	return k;
}

static void symbol_write(struct text *out, enum ksyms_format format, u64 address, char type,
			 const char *name, const char *module)
{
	struct ksym_packed head = { .address = address,
				    .type = type,
				    .name_size = strlen(name) + sizeof("junk"),
				    .module_size = module ? strlen(module) + 1 : 0 };

	if (format == KSYMS_TEXT) {
		text_printf(out, module ? "%llx %c %s\t[%s]\n" : "%llx %c %s\n", address, type,
			    name, module);
		return;
	}
	text_add(out, &head, sizeof(head));
	text_add(out, name, strlen(name) + 1);
	text_puts(out, "junk");
	if (module)
		text_add(out, module, head.module_size);
}

static void test_both_forms_give_every_symbol(void **state)
{
	for (int format = KSYMS_TEXT; format <= KSYMS_PACKED; format++) {
		struct text bytes = {};
		struct ksyms *k;

		for (u64 i = 0; i < MANY; i++)
			symbol_write(&bytes, format, TEXT + i * 16, i % 2 ? 'd' : 'T',
				     arena_printf(&scratch, "s%llu", i), i % 3 ? NULL : "widget");
		k = read_from(&bytes, format);
		assert_int_equal(k->symbols.count, MANY);
		for (u64 i = 0; i < MANY; i++) {
			const struct ksym *symbol = ksyms_find(k, TEXT + i * 16 + 15);

			assert_string_equal(symbol->name, arena_printf(&scratch, "s%llu", i));
			assert_string_equal(ksym_module(symbol) ?: "-", i % 3 ? "-" : "widget");
			assert_int_equal(ksym_is_function(symbol), !(i % 2));
		}
		ksyms_put(k);
	}
}

static void test_padding_and_the_last_repeat_are_no_symbols(void **state)
{
	for (int format = KSYMS_TEXT; format <= KSYMS_PACKED; format++) {
		struct text bytes = {};
		struct ksyms *k;

		symbol_write(&bytes, format, TEXT, 'T', "first", NULL);
		symbol_write(&bytes, format, TEXT + 0x30, 'T', "__pfx_second", NULL);
		symbol_write(&bytes, format, TEXT + 0x40, 'T', "second_alias", NULL);
		symbol_write(&bytes, format, TEXT + 0x40, 'T', "second", NULL);
		symbol_write(&bytes, format, TEXT + 0x40, 'T', "second", "__builtin__kprobes");
		k = read_from(&bytes, format);
		assert_int_equal(k->symbols.count, 3);
		assert_int_equal(ksyms_size(k, ksyms_named(k, "first")), 0x30);
		assert_null(ksym_module(ksyms_named(k, "second")));
		assert_null(ksyms_named(k, "__pfx_second"));
		ksyms_put(k);
	}
}

static void test_a_hook_counts_only_at_the_start_of_its_function(void **state)
{
	const u64 hooks[][2] = { { TEXT + 0x44 }, { TEXT + 0xa0 }, { TEXT }, { 0 } };
	struct text bytes = {};
	struct ksyms *k;

	symbol_write(&bytes, KSYMS_PACKED, TEXT, 'T', "first", NULL);
	symbol_write(&bytes, KSYMS_PACKED, TEXT + 0x20, 'T', "notrace", NULL);
	symbol_write(&bytes, KSYMS_PACKED, TEXT + 0x40, 'T', "after_endbr", NULL);
	symbol_write(&bytes, KSYMS_PACKED, TEXT + 0x40, 'T', "its_alias", NULL);
	symbol_write(&bytes, KSYMS_PACKED, TEXT + 0x80, 'T', "before_a_weak_one", NULL);
	k = read_from(&bytes, KSYMS_PACKED);
	ksyms_hooks_add(k, hooks, ARRAY_SIZE(hooks), sizeof(*hooks));
	assert_true(ksym_is_hooked(ksyms_named(k, "first")));
	assert_false(ksym_is_hooked(ksyms_named(k, "notrace")));
	assert_true(ksym_is_hooked(ksyms_find(k, TEXT + 0x40)));
	assert_false(ksym_is_hooked(ksyms_named(k, "before_a_weak_one")));
	ksyms_put(k);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_both_forms_give_every_symbol),
		TEST(test_padding_and_the_last_repeat_are_no_symbols),
		TEST(test_a_hook_counts_only_at_the_start_of_its_function),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
