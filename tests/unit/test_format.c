// SPDX-License-Identifier: GPL-2.0-only
/* Records as lines: their values, and that no bytes can forge a word. */
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/escape.h"
#include "check.h"
#include "fake_kernel.h"
#include "record/record.h"

#define SAMPLES 2000

static struct kernel *kernel;
static struct layout *layouts[LAYOUT_IDS], *layout;
static struct printer *printers[STYLE_JSON + 1];
static struct {
	struct tracefs_record head;
	u8 data[1024];
} record;

/* Starts a record of that probe, all zeros. */
static void record_begin(const char *line)
{
	struct resolution result;
	struct definition *def;
	static u64 serial;
	struct diag d;

	if (definition_parse(line, 0, &scratch, &def, &d) ||
	    fake_resolve(def, kernel, &scratch, &result, &d))
		fail_with("%s\n%s\n", line, d.text);
	layout = layouts[1] = &result.attachments[0]->plan->layout;
	layout->serial = ++serial;
	memset(&record, 0, sizeof(record));
	record.head = (struct tracefs_record){
		.size = sizeof(record.head) + layout->size,
		.id = 1,
		.site = FAKE_TEXT,
		.time_ns = 812077579113,
		.tid = 7,
		.pid = 6,
		.comm = "cat",
	};
}

static void integer_set(size_t i, u64 value)
{
	memcpy(record.data + layout->fields[i].offset, &value, layout->fields[i].size);
}

static void bytes_set(size_t i, const void *bytes, size_t size, u8 status)
{
	struct locator l = { record.head.size - sizeof(record.head), size };

	memcpy(record.data + layout->fields[i].offset, &l, sizeof(l));
	memcpy(record.data + l.offset, bytes, size);
	record.data[layout->fields[i].status] = status;
	record.head.size += size;
}

static char *line_in(enum style style)
{
	struct text out = {};

	assert_true(printer_print(printers[style], &record.head, 3, &out));
	return text_take(&out);
}

static void assert_fields(const char *text, const char *json)
{
	assert_string_equal(strstr(line_in(STYLE_TEXT), " a="), format(" %s\n", text));
	assert_string_equal(strstr(line_in(STYLE_JSON), "\"fields\":"),
			    format("\"fields\":%s}\n", json));
}

static void test_a_line_has_its_seven_columns(void **state)
{
	u64 caller = FAKE_TEXT + 0x35e;

	record_begin("r:fail vfs_read");
	memcpy(record.data + layout->caller, &caller, sizeof(caller));
	assert_string_equal(line_in(STYLE_TEXT),
			    "812.077579113 3 6 7 cat fail vfs_read<-do_open+0x5e\n");
	assert_string_equal(strstr(line_in(STYLE_JSON), "Z\","),
			    "Z\",\"cpu\":3,\"pid\":6,\"tid\":7,\"comm\":\"cat\",\"probe\":"
			    "\"fail\",\"site\":\"vfs_read<-do_open+0x5e\",\"fields\":{}}\n");
}

static void test_each_type_shows_its_value(void **state)
{
	static const struct {
		const char *type;
		u64 value;
		const char *text, *json;
	} rows[] = {
		{ "s8", 0x80, "-128", "-128" },
		{ "x16", ~0ULL, "0xffff", "\"0xffff\"" },
		{ "u64", 1ULL << 53, "9007199254740992", "9007199254740992" },
		{ "s64", ~(1ULL << 53), "-9007199254740993", "\"-9007199254740993\"" },
		{ "char", ' ', "'\\x20'", "\" \"" },
		{ "errno", -2, "ENOENT", "\"ENOENT\"" },
		{ "errno", 2, "2", "2" },
		{ "signal", 9, "SIGKILL", "\"SIGKILL\"" },
		{ "ip4", 0x0100000a, "10.0.0.1", "\"10.0.0.1\"" },
		{ "symbol", FAKE_TEXT + 8, "vfs_read+0x8/0x100", "\"vfs_read+0x8/0x100\"" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		record_begin(format("p vfs_read a=%%di:%s", rows[i].type));
		integer_set(0, rows[i].value);
		assert_fields(format("a=%s", rows[i].text), format("{\"a\":%s}", rows[i].json));
	}
}

static void integer_check(int bits, bool is_signed, u64 value)
{
	u64 top = value << (64 - bits);
	bool negative = is_signed && (s64)top < 0;
	u64 magnitude = negative ? -(u64)((s64)top >> (64 - bits)) : top >> (64 - bits);
	const char *number = format("%s%llu", negative ? "-" : "", magnitude);
	const char *quote = magnitude > JSON_EXACT_MAX ? "\"" : "";

	/* Between neighbours whose bits are all set. */
	record_begin(
		format("p vfs_read a=%%di:u8 n=%%si:%c%d z=%%dx:u8", is_signed ? 's' : 'u', bits));
	memset(record.data, 0xff, layout->size);
	integer_set(1, value);
	assert_fields(format("a=255 n=%s z=255", number),
		      format("{\"a\":255,\"n\":%s%s%s,\"z\":255}", quote, number, quote));
}

static void test_integers_are_right_at_their_edges(void **state)
{
	static const int edges[] = { 0, 7, 15, 31, 53, 63 };

	for (int bits = 8; bits <= 64; bits *= 2) {
		for (size_t i = 0; i < ARRAY_SIZE(edges); i++) {
			for (int near = -1; near <= 1; near++) {
				u64 value = (1ULL << edges[i]) + near;

				integer_check(bits, false, value);
				integer_check(bits, true, value);
				integer_check(bits, true, -value);
			}
		}
	}
}

static void test_the_longest_task_columns_are_whole(void **state)
{
	record_begin("p vfs_read");
	record.head.time_ns = ~0ULL;
	record.head.pid = record.head.tid = ~0U;
	memset(record.head.comm, 1, sizeof(record.head.comm));
	assert_non_null(
		strstr(line_in(STYLE_TEXT), "18446744073.709551615 3 4294967295 4294967295 \\x01"));
	assert_non_null(strstr(line_in(STYLE_JSON), "\\u0001\",\"probe\":"));
}

static void test_flags_show_known_and_unknown_bits(void **state)
{
	record_begin("t sched_switch a=prev_state b=prev_state");
	integer_set(0, 0x13);
	integer_set(1, 0x100);
	assert_fields("a=S|D|0x10 b=R+", "{\"a\":\"S|D|0x10\",\"b\":\"R+\"}");
}

static void test_faults_nulls_and_cuts_are_told_apart(void **state)
{
	record_begin("p do_open a=@1:u8 b=filename c=filename:argv");
	record.data[layout->fields[0].status] = STATUS_FAULT;
	bytes_set(1, "", 0, STATUS_NULL);
	bytes_set(2, "ls\0-l", 6, STATUS_CUT);
	assert_fields("a=(fault) b=(null) c={\"ls\",\"-l\"}...",
		      "{\"a\":null,\"b\":null,\"c\":[\"ls\",\"-l\"]},"
		      "\"fault\":[\"a\"],\"cut\":[\"c\"]");
}

static void test_a_stack_runs_from_root_to_leaf(void **state)
{
	const u64 frames[] = { FAKE_TEXT, FAKE_TEXT + 0x400 };

	record_begin("p vfs_read a=$kstack");
	bytes_set(0, frames, sizeof(frames), STATUS_OK);
	assert_fields("a=do_open;vfs_read", "{\"a\":[\"do_open\",\"vfs_read\"]}");
}

static void test_a_name_cannot_pass_for_syntax(void **state)
{
	static const char *const rows[][2] = {
		{ "", "\"\"" },
		{ "-", "\\x2d" },
		{ "-a#@", "-a#@" },
		{ "@lost", "\\x40lost" },
		{ "#", "\\x23" },
		{ "=;,{}", "\\x3d\\x3b\\x2c\\x7b\\x7d" },
		{ "\u00e9\u2028", "\u00e9\\xe2\\x80\\xa8" },
		{ "\xed\xa0\x80\xc0\xaf", "\\xed\\xa0\\x80\\xc0\\xaf" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct text out = {};

		escape_word(&out, rows[i][0], strlen(rows[i][0]));
		assert_string_equal(text_take(&out), rows[i][1]);
	}
}

/* Half are valid UTF-8, unless cutting them to length breaks a character. */
static const char *bytes_generate(size_t most)
{
	bool any = random_below(2);
	struct text out = {};

	for (u32 count = random_below(12); count; count--) {
		if (random_below(2))
			text_putc(&out, (char)(1 + random_below(any ? 255 : 127)));
		else
			text_puts(&out, random_choice(" |\n|\"|\\|\\x41|=|@|-|\u00e9|"
						      "\xc2\x85|\u00a0|\u2028|\u2003|"
						      "\ufeff|\U0001f600"));
	}
	out.length = min(out.length, most);
	return text_take(&out);
}

static const char *sample_generate(void)
{
	const char *string = bytes_generate(100);

	record.head.size = sizeof(record.head) + layout->size;
	strncpy(record.head.comm, bytes_generate(15), 15);
	bytes_set(0, string, strlen(string) + 1, STATUS_OK);
	return string;
}

static void test_any_bytes_make_one_word_and_come_back(void **state)
{
	record_begin("p do_open filename");
	for (int i = 0; i < SAMPLES; i++) {
		const char *string = sample_generate();
		char *rest = line_in(STYLE_TEXT), *words[8];

		assert_null(strstr(rest, "\u2028") ?: strstr(rest, "\u00a0"));
		for (size_t n = 0; n < ARRAY_SIZE(words); n++)
			words[n] = strsep(&rest, " \t\n\v\f\r");
		assert_string_equal(rest, "");
		unescape(words[4]);
		assert_string_equal(words[4], *record.head.comm ? record.head.comm : "\"\"");
		unescape(words[7]);
		assert_string_equal(words[7], format("filename=\"%s\"", string));
	}
}

static char *jq_run(const char *program, const struct text *input)
{
	int in = memfd_create("in", 0), out = memfd_create("out", 0), status;
	struct text answer = {};
	pid_t pid;

	assert_int_equal(pwrite(in, input->data, input->length, 0), input->length);
	pid = fork();
	if (!pid) {
		dup2(in, STDIN_FILENO);
		dup2(out, STDOUT_FILENO);
		execlp("jq", "jq", "-Rr", program, NULL);
		_exit(127);
	}
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(status, 0);
	assert_int_equal(text_read_file(&answer, -1, format("/proc/self/fd/%d", out)), 0);
	close(in);
	close(out);
	return text_take(&answer);
}

/* jq's answer is "x" and hex digits, or "s" and the text in URI encoding. */
static void assert_answer(const char *answer, const char *wanted)
{
	struct text out = {};
	char *bytes;

	assert_non_null(answer);
	for (size_t i = 1; answer[i]; i++) {
		if (answer[i] == '%' || (*answer == 'x' && i % 2))
			text_puts(&out, "\\x");
		if (answer[i] != '%')
			text_putc(&out, answer[i]);
	}
	bytes = text_take(&out);
	unescape(bytes);
	assert_string_equal(bytes, wanted);
}

static void test_jq_reads_any_bytes_back_from_json(void **state)
{
	static const char *wanted[2 * SAMPLES];
	struct text lines = {};
	size_t in_hex = 0;
	char *answers;

	record_begin("p do_open filename");
	for (size_t i = 0; i < SAMPLES; i++) {
		wanted[2 * i + 1] = sample_generate();
		wanted[2 * i] = format("%s", record.head.comm);
		text_puts(&lines, line_in(STYLE_JSON));
	}
	answers = jq_run("fromjson | (.comm, .fields.filename) | "
			 "if type == \"object\" then \"x\" + .hex else \"s\" + @uri end",
			 &lines);
	text_free(&lines);
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		in_hex += *answers == 'x';
		assert_answer(strsep(&answers, "\n"), wanted[i]);
	}
	assert_string_equal(answers, "");
	assert_in_range(in_hex, SAMPLES / 10, SAMPLES);
}

static int group_setup(void **state)
{
	struct ksyms *ksyms;
	struct diag d;

	kernel = kernel_new(fake_kernel_create());
	kernel_lock(kernel);
	if (kernel_symbols(kernel, &ksyms, &d))
		return -1;
	kernel_unlock(kernel);
	for (size_t style = 0; style < ARRAY_SIZE(printers); style++) {
		printers[style] = printer_new(style, layouts);
		printer_prepare(printers[style], ksyms, NULL);
	}
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_a_line_has_its_seven_columns),
		TEST(test_each_type_shows_its_value),
		TEST(test_integers_are_right_at_their_edges),
		TEST(test_the_longest_task_columns_are_whole),
		TEST(test_flags_show_known_and_unknown_bits),
		TEST(test_faults_nulls_and_cuts_are_told_apart),
		TEST(test_a_stack_runs_from_root_to_leaf),
		TEST(test_a_name_cannot_pass_for_syntax),
		TEST(test_any_bytes_make_one_word_and_come_back),
		TEST(test_jq_reads_any_bytes_back_from_json),
	};

	return cmocka_run_group_tests(tests, group_setup, NULL);
}
