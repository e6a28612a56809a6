// SPDX-License-Identifier: GPL-2.0-only
/* Flame graphs and metrics, from tables that are built by hand. */
#include "export_fixture.h"

static struct rows rows_new(const char *probe, enum aggregate aggregate, const char *keys,
			    size_t room)
{
	struct table_format *format = allocate(sizeof(*format));
	struct layout *layout = allocate(sizeof(*layout));

	layout_fill(layout, probe, keys);
	*format = (struct table_format){ aggregate, .is_signed = true, .keys = layout };
	return (struct rows){ .format = format, .current = allocate(room * sizeof(struct row)) };
}

/* These three take the place of the library's, so that the tests' rows need not be packed. */
const struct row *rows_at(const struct rows *rows, size_t i)
{
	return &rows->current[i];
}

int rows_collect(struct rows *rows, cells_reader *read_cells, void *source)
{
	return 0;
}

void rows_free(struct rows *rows)
{
}

static struct row *row_add(struct rows *rows, u64 count, const char *words)
{
	struct row *row = &rows->current[rows->count++];
	size_t keys = rows->format->keys->field_count;
	char *rest = copy(words);

	row->count = count;
	row->keys = allocate(keys * sizeof(*row->keys));
	for (size_t i = 0; i < keys; i++)
		row->keys[i] = strsep(&rest, " ");
	return row;
}

static void test_flame_merges_common_roots(void **state)
{
	struct rows rows = rows_new("cpu", AGGREGATE_COUNT, "comm:string u:ustack k:kstack", 4);

	row_add(&rows, 4, "sh main;read vfs_read");
	row_add(&rows, 2, "sh main2 \"\"");
	row_add(&rows, 1, "sh main \"\"");
	row_add(&rows, 1, "(other) (other) (other)")->overflow = true;
	flame_print(&rows, &output);
	assert_has(
		"<title>all (hits: 8, 100.00%)</title><rect x=\"10.0\" y=\"108\" width=\"1180.0\"");
	assert_has("<title>sh (hits: 7, 87.50%)</title><rect x=\"157.5\" y=\"91\"");
	assert_has("<title>main (hits: 5, 62.50%)</title><rect x=\"157.5\" y=\"74\"");
	assert_has("<title>main2 (hits: 2, 25.00%)</title><rect x=\"895.0\" y=\"74\"");
	assert_has("<title>vfs_read (hits: 4, 50.00%)</title><rect x=\"305.0\" y=\"40\" "
		   "width=\"590.0\" height=\"17\" fill=\"#f8");
	assert_int_equal(occurrences("<title>"), 7);
}

static void test_flame_names_stay_text_and_fit(void **state)
{
	struct rows rows = rows_new("p", AGGREGATE_COUNT, "comm:string", 2);

	row_add(&rows, 95, "</text><script>&");
	row_add(&rows, 5, "ééééééééééé");
	flame_print(&rows, &output);
	assert_has(">&lt;/text&gt;&lt;script&gt;&amp;</text>");
	assert_int_equal(occurrences("<script"), 1);
	assert_has("</g>\n<script><![CDATA[\n// SPDX");
	assert_has(">ééééé..</text>");
}

static void test_flame_is_as_tall_as_what_can_be_seen(void **state)
{
	struct rows rows = rows_new("p", AGGREGATE_COUNT, "k:kstack", 2);

	row_add(&rows, 980, "main;work");
	row_add(&rows, 20, format("%sleaf", repeat("junk;", 126)));
	flame_print(&rows, &output);
	assert_has("width=\"1200\" height=\"135\"");
	assert_has("<g display=\"none\"><title>leaf (hits: 20, 2.00%)");
	assert_int_equal(occurrences("<g><title>"), 7);
}

static void test_flame_of_a_full_table_is_small(void **state)
{
	struct rows rows = rows_new("p", AGGREGATE_SUM, "k:kstack", 65536);
	char stack[32];

	for (int i = 0; i < 65536; i++) {
		snprintf(stack, sizeof(stack), "a%d;b%d", i % 2, i);
		row_add(&rows, 1, stack)->sum = 1ULL << 62;
	}
	flame_print(&rows, &output);
	assert_has("<title>a1 (sum: 151115727451828646838272, 50.00%)");
	assert_int_equal(occurrences("<title>"), 3);
}

static void test_flame_of_nothing_says_so(void **state)
{
	struct rows rows = rows_new("p", AGGREGATE_SUM, "", 1);

	flame_print(&rows, &output);
	assert_has(">p: the table is empty</text>\n</svg>\n");
	row_add(&rows, 1, "")->sum = -1;
	flame_print(&rows, &output);
	assert_has(">p: no sum is above zero</text>\n</svg>\n");
}

/* Where promtool is installed, it must agree. */
static void metrics_check(struct metered *probes, size_t count)
{
	FILE *pipe = popen(
		"if command -v promtool >/dev/null; then promtool check metrics; else cat >/dev/null; fi",
		"w");

	assert_non_null(pipe);
	metrics_print(probes, count, &output);
	fputs(text_string(&output), pipe);
	assert_int_equal(pclose(pipe), 0);
}

static void test_metrics_have_the_counters(void **state)
{
	struct metered probe = { .name = "p", .counts = { 1, 2, 4, 8, 16, 32 } };

	metrics_check(&probe, 1);
	assert_has("\ntracefs_probe_hits_total{probe=\"p\"} 31\n");
	assert_has("\ntracefs_probe_skipped_total{probe=\"p\"} 8\n");
	assert_has("\ntracefs_probe_missed_total{probe=\"p\"} 32\n");
	assert_int_equal(occurrences("tracefs_table"), 0);
}

static void test_metrics_labels_are_legal_and_unique(void **state)
{
	struct metered probes[] = {
		{ "a",
		  .rows = rows_new("a", AGGREGATE_COUNT,
				   "le:u8 probe:u8 __x:u8 quantile:u8 myKey:u8 my_key:u8 key_le:u8",
				   1) },
		{ "b", .rows = rows_new("b", AGGREGATE_COUNT, "comm:string", 3) },
	};

	row_add(&probes[0].rows, 1, "1 2 3 4 5 6 7");
	row_add(&probes[1].rows, 2, "(other)");
	row_add(&probes[1].rows, 3, "(other)")->overflow = true;
	row_add(&probes[1].rows, 4, "a\\x22\"");
	metrics_check(probes, ARRAY_SIZE(probes));
	assert_has(
		"# TYPE tracefs_table_hits_total counter\n"
		"tracefs_table_hits_total{probe=\"a\",key_le=\"1\",key_probe=\"2\",key___x=\"3\","
		"key_quantile=\"4\",my_key=\"5\",my_key_=\"6\",key_le_=\"7\"} 1\n"
		"tracefs_table_hits_total{probe=\"b\",comm=\"(other)\"} 2\n"
		"tracefs_table_hits_total{probe=\"b\",comm=\"(other)\",overflow=\"true\"} 3\n"
		"tracefs_table_hits_total{probe=\"b\",comm=\"a\\\\x22\\\"\"} 4\n");
}

static void test_metrics_have_sums_and_extremes(void **state)
{
	struct metered probes[] = {
		{ "a", .rows = rows_new("a", AGGREGATE_STATS, "", 1) },
		{ "b", .rows = rows_new("b", AGGREGATE_SUM, "k:u8", 1) },
	};
	struct row *row = row_add(&probes[0].rows, 2, "");

	row->sum = -4;
	row->lowest = -9;
	row->highest = 5;
	row_add(&probes[1].rows, 3, "1")->sum = 30;
	metrics_check(probes, ARRAY_SIZE(probes));
	assert_has("tracefs_table_value_sum{probe=\"a\"} -4\n"
		   "tracefs_table_value_count{probe=\"a\"} 2\n"
		   "tracefs_table_value_sum{probe=\"b\",k=\"1\"} 30\n");
	assert_has("\ntracefs_table_min{probe=\"a\"} -9\n#");
	assert_has("\ntracefs_table_max{probe=\"a\"} 5\n");
}

static void test_metrics_buckets_are_cumulative_and_shared(void **state)
{
	struct metered probe = { "h", .rows = rows_new("h", AGGREGATE_HIST, "k:u8", 2) };
	struct row *row = row_add(&probe.rows, 3, "1");

	row->buckets = (struct buckets){ (struct bucket[]){ { -1, -1, 1 }, { 4, 7, 2 } }, 2 };
	row->sum = 9;
	row_add(&probe.rows, 1, "2")->buckets = (struct buckets){ &(struct bucket){ 0, 0, 1 }, 1 };
	metrics_check(&probe, 1);
	assert_has("histogram\n"
		   "tracefs_table_hist_bucket{probe=\"h\",k=\"1\",le=\"-2\"} 0\n"
		   "tracefs_table_hist_bucket{probe=\"h\",k=\"1\",le=\"-1\"} 1\n"
		   "tracefs_table_hist_bucket{probe=\"h\",k=\"1\",le=\"0\"} 1\n"
		   "tracefs_table_hist_bucket{probe=\"h\",k=\"1\",le=\"3\"} 1\n"
		   "tracefs_table_hist_bucket{probe=\"h\",k=\"1\",le=\"7\"} 3\n"
		   "tracefs_table_hist_bucket{probe=\"h\",k=\"1\",le=\"+Inf\"} 3\n"
		   "tracefs_table_hist_sum{probe=\"h\",k=\"1\"} 9\n"
		   "tracefs_table_hist_count{probe=\"h\",k=\"1\"} 3\n");
	assert_has("{probe=\"h\",k=\"2\",le=\"7\"} 1\n");
}

#define TABLE_TEST(name) cmocka_unit_test_setup_teardown(name, NULL, export_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TABLE_TEST(test_flame_merges_common_roots),
		TABLE_TEST(test_flame_names_stay_text_and_fit),
		TABLE_TEST(test_flame_is_as_tall_as_what_can_be_seen),
		TABLE_TEST(test_flame_of_a_full_table_is_small),
		TABLE_TEST(test_flame_of_nothing_says_so),
		TABLE_TEST(test_metrics_have_the_counters),
		TABLE_TEST(test_metrics_labels_are_legal_and_unique),
		TABLE_TEST(test_metrics_have_sums_and_extremes),
		TABLE_TEST(test_metrics_buckets_are_cumulative_and_shared),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
