// SPDX-License-Identifier: GPL-2.0-only
/* The rules that are inferred from the C library's instructions, against its compiler's own. */
#include <dlfcn.h>
#include <fcntl.h>

#include "check.h"
#include "process/cfi.h"
#include "process/unwind.h"

struct judge {
	struct rule_sink sink;
	struct unwind_table truth;
	struct rule last; /* of the kind RULE_GUESS if there is none */
	const u8 *file;
	u64 from;
	size_t right, wrong; /* instructions */
};

/* Either may find the CFA by the frame pointer while the other still has the stack pointer. */
static void rule_judge(struct rule_sink *sink, u64 offset, const struct rule *rule)
{
	struct judge *j = container_of(sink, struct judge, sink);
	struct arch_instruction i = {};

	for (u64 at = j->from; j->last.kind == RULE_INFERRED && at < offset; at += i.length) {
		const struct rule *truth = unwind_rule_at(&j->truth, at);

		assert_true(arch_decode(ARCH_MACHINE, j->file + at, 16, at, &i));
		if (i.is_nop || truth->kind != RULE_CALL || truth->cfa.base != j->last.cfa.base)
			continue;
		j->right += truth->cfa.offset == j->last.cfa.offset;
		j->wrong += truth->cfa.offset != j->last.cfa.offset;
	}
	j->from = offset;
	j->last = rule ? *rule : (struct rule){ .kind = RULE_GUESS };
}

static void test_the_c_library_is_inferred_as_its_compiler_describes_it(void **state)
{
	struct judge j = { { rule_judge, .machine = ARCH_MACHINE }, .last.kind = RULE_GUESS };
	const u64 size = 1 << 20;
	struct text whole __cleanup(text_free) = {};
	struct elf_file f;
	GElf_Shdr text;
	struct diag d;
	Dl_info libc;
	int fd;

	if (ARCH_MACHINE != EM_X86_64)
		skip();
	assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc));
	fd = open(libc.dli_fname, O_RDONLY);
	assert_int_equal(elf_file_open(&f, fd, SIZE_MAX, "", &d), 0);
	assert_int_equal(unwind_table_read(&f, 0, &j.truth), 0);
	assert_int_equal(text_read_file(&whole, AT_FDCWD, libc.dli_fname), 0);
	j.file = (const u8 *)whole.data;
	assert_non_null(elf_section_named(&f, ".text", &text));
	rules_infer(fd, text.sh_offset, text.sh_offset + min(size, text.sh_size), &j.sink);
	assert_int_equal(j.sink.error, 0);
	assert_in_range(j.right, 150000, size);
	/* Some of its assembler pushes without saying so. */
	assert_in_range(j.wrong, 0, j.right / 500);
	unwind_table_free(&j.truth);
	elf_file_close(&f);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_the_c_library_is_inferred_as_its_compiler_describes_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
