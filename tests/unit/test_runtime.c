// SPDX-License-Identifier: GPL-2.0-only
/* The runtime's tables, spans and calls, with CPUs that race and maps that refuse. */
#include "native_runtime.h"
#include "runtime/call.bpf.c" /* NOLINT(bugprone-suspicious-include) */
#include "runtime/span.bpf.c" /* NOLINT(bugprone-suspicious-include) */
#include "runtime/table.bpf.c" /* NOLINT(bugprone-suspicious-include) */

#define CPUS 4
#define KEY_BYTES 128
#define RACED_KEYS 100
#define ROUNDS (3 * HOT_HITS)
#define RACED_SPANS 1000

enum {
	HOST = 1,
	GUARDS,
	TABLE,
	OWN,
	OVERFLOW,
	RESERVE,
	SPAN,
	SPAN_COUNTS,
	SLOTS
};

static struct host_maps host;
static struct dict_maps dict;
static struct table_maps table;
static struct span_maps span;

static struct map *map_make(int fd, size_t key_size, size_t value_size, size_t room)
{
	struct map *m = descriptors[fd];

	m->key_size = key_size;
	m->value_size = value_size;
	m->room = room;
	return m;
}

static int setup(void **state)
{
	for (size_t fd = 0; fd < ARRAY_SIZE(descriptors); fd++)
		descriptors[fd] = calloc(1, sizeof(struct map));
	host = (struct host_maps){
		.cpu_count = CPUS, .state.fd = HOST, .guards_fd = GUARDS, .memory_ceiling = ~0ULL
	};
	dict = (struct dict_maps){ .own_fd = OWN,
				   .reserve_fd = RESERVE,
				   .key_size = sizeof(u64),
				   .key_bytes = KEY_BYTES,
				   .room = RACED_KEYS };
	table = (struct table_maps){ .state.fd = TABLE,
				     .room = RACED_KEYS,
				     .keyless_cells = 1,
				     .phase_cells = 1 + HOT_KEYS,
				     .cpu_bytes = (1 + HOT_KEYS) * sizeof(struct cell),
				     .sign_bit = 1ULL << 63,
				     .keeps_sum = true,
				     .keeps_extremes = true };
	span = (struct span_maps){ .fd = SPAN,
				   .value_size = sizeof(struct tracefs_record),
				   .entry_bytes = KEY_BYTES,
				   .counts_fd = SPAN_COUNTS,
				   .slots.fd = SLOTS };
	linkage = (struct linkage){ &host, .table = &table, .dict = &dict, .span = &span };
	map_make(OWN, sizeof(u64), sizeof(struct cell), RACED_KEYS);
	map_make(RESERVE, sizeof(u64), sizeof(struct cell), 2);
	map_make(SPAN, sizeof(u64), span.value_size, RACED_SPANS);
	return check_setup(state);
}

static int teardown(void **state)
{
	for (size_t fd = 0; fd < ARRAY_SIZE(descriptors); fd++)
		free(descriptors[fd]);
	return check_teardown(state);
}

static void cpus_race(void *(*each)(void *cpu))
{
	pthread_t threads[CPUS];

	for (long cpu = 0; cpu < CPUS; cpu++)
		assert_int_equal(pthread_create(&threads[cpu], NULL, each, (void *)cpu), 0);
	for (long cpu = 0; cpu < CPUS; cpu++)
		pthread_join(threads[cpu], NULL);
}

static u64 memory_taken(void)
{
	return ((struct host_state *)descriptors[HOST])->memory;
}

static struct table_state *state_of_table(void)
{
	return descriptors[TABLE];
}

static u64 hit(u64 key, s64 value)
{
	return table_add((u64[2]){ key }, value, this_cpu, 0, 0);
}

/* Adds up a key's cell and those that the CPUs have for it, as the daemon does. */
static struct cell row_of(int fd, u64 key)
{
	const struct cell *cell = bpf_map_lookup_elem(descriptors[fd], (u64[]){ key, dict.number });
	struct cell row = cell ? *cell : (struct cell){};

	for (u64 cpu = 0; row.percpu_slot && cpu < CPUS; cpu++) {
		cell = cpu_cell(cpu, 0, row.percpu_slot);
		row.count += cell->count;
		row.sum += cell->sum;
		row.highest = max(row.highest, cell->highest);
		row.lowest_inverted = max(row.lowest_inverted, cell->lowest_inverted);
	}
	return row;
}

static void *keys_hit(void *cpu)
{
	this_cpu = (u64)cpu;
	for (u64 key = 0; key < RACED_KEYS; key++)
		for (s64 round = 0; round < ROUNDS; round++)
			hit(key, round - (s64)this_cpu);
	return NULL;
}

static void test_racing_cpus_lose_no_hit_while_keys_are_added_and_turn_hot(void **state)
{
	cpus_race(keys_hit);
	for (u64 key = 0; key < RACED_KEYS; key++) {
		struct cell row = row_of(OWN, key);

		assert_int_equal(row.count, CPUS * ROUNDS);
		assert_int_equal(row.sum, CPUS * ROUNDS * (ROUNDS - CPUS) / 2);
		assert_int_equal(row.highest ^ table.sign_bit, ROUNDS - 1);
		assert_int_equal(~row.lowest_inverted ^ table.sign_bit, 1 - CPUS);
	}
	assert_int_equal(state_of_table()->keys.keys[0], RACED_KEYS);
	assert_int_equal(memory_taken(), RACED_KEYS * KEY_BYTES);
}

static void test_a_hot_key_keeps_its_slot_and_its_hits(void **state)
{
	struct cell *cell;

	hit(7, 1);
	cell = bpf_map_lookup_elem(descriptors[OWN], &(u64){ 7 });
	for (int i = 0; i < 2; i++) {
		/* The key is hot however long this thread is kept waiting. */
		do {
			cell->checked_ns = now_ns();
			key_promote(cell, 0);
		} while (state_of_table()->hot_keys[0] == (u64)i);
		hit(7, 1);
	}
	assert_int_equal(cell->percpu_slot, 1);
	assert_int_equal(cell->count, 1);
	assert_int_equal(row_of(OWN, 7).count, 3);
}

static void other_cpu_hits(void)
{
	this_cpu = 1;
	assert_int_equal(hit(7, 5), OUTCOME_DONE);
	this_cpu = 0;
}

static void test_the_loser_of_a_race_for_a_key_counts_in_the_winners_cell(void **state)
{
	((struct map *)descriptors[OWN])->before_update = other_cpu_hits;
	assert_int_equal(hit(7, 2), OUTCOME_DONE);
	assert_int_equal(row_of(OWN, 7).sum, 7);
	assert_int_equal(state_of_table()->keys.keys[0], 1);
	assert_int_equal(memory_taken(), KEY_BYTES);
}

static void nested_program_hits(void)
{
	assert_int_equal(hit(8, 0), OUTCOME_NESTED);
	assert_int_equal(span_begin(&(u64){ 1 }, &(struct tracefs_record){}), OUTCOME_NESTED);
}

static void test_a_program_inside_a_maps_helper_takes_no_lock(void **state)
{
	struct map *own = descriptors[OWN];

	own->before_update = nested_program_hits;
	assert_int_equal(hit(7, 0), OUTCOME_DONE);
	assert_null(own->before_update);
	assert_int_equal(hit(8, 0), OUTCOME_DONE);
}

static void test_a_full_table_refuses_new_keys_and_counts_old_ones(void **state)
{
	for (u64 key = 0; key < RACED_KEYS + 9; key++)
		assert_int_equal(hit(key, 0), key < RACED_KEYS ? OUTCOME_DONE : OUTCOME_NONE);
	assert_int_equal(hit(0, 0), OUTCOME_DONE);
	assert_int_equal(state_of_table()->keys.keys[0], RACED_KEYS);
}

static void test_the_reserve_takes_keys_that_cannot_be_allocated_or_afforded(void **state)
{
	((struct map *)descriptors[OWN])->refusal = -ENOMEM;
	assert_int_equal(hit(1, 0), OUTCOME_DONE);
	host.memory_ceiling = KEY_BYTES - 1;
	assert_int_equal(hit(2, 0), OUTCOME_DONE);
	assert_int_equal(hit(3, 0), OUTCOME_NONE);
	host.memory_ceiling = KEY_BYTES;
	assert_int_equal(hit(3, 0), OUTCOME_LOST);
	assert_int_equal(hit(2, 0), OUTCOME_DONE);
	assert_int_equal(row_of(RESERVE, 2).count, 2);
	assert_int_equal(memory_taken(), 0);
}

static void test_tables_that_share_an_overflow_keep_their_keys_apart(void **state)
{
	map_make(OWN, sizeof(u64), sizeof(struct cell), 0);
	map_make(OVERFLOW, 2 * sizeof(u64), sizeof(struct cell), 9);
	dict.overflow_fd = OVERFLOW;
	for (dict.number = 1; dict.number <= 3; dict.number++)
		for (u64 i = 0; i < dict.number; i++)
			assert_int_equal(hit(7, 0), OUTCOME_DONE);
	for (dict.number = 1; dict.number <= 3; dict.number++)
		assert_int_equal(row_of(OVERFLOW, 7).count, dict.number);
}

static void test_buckets_are_those_of_plain_arithmetic(void **state)
{
	for (int i = 0; i < 10000; i++) {
		s64 value = (s64)random_u64() >> random_below(64), step = 1 + random_below(1000);
		u64 magnitude = value < 0 ? -(u64)value : (u64)value, bits = 0, kept;

		while (bits < 64 && magnitude >> bits)
			bits++;
		assert_int_equal(power_bucket(value), bits + (value < 0) * BUCKET_NEGATIVE);
		assert_int_equal(step_bucket(value, step), value / step - (value % step < 0));
		kept = value < 0 ? ~percentile_bucket(value) : percentile_bucket(value);
		assert_true(kept <= magnitude && magnitude - kept <= magnitude / 16);
	}
	table.sign_bit = 0;
	assert_int_equal(power_bucket(-1), 64);
}

static struct stack_piece stack_key(size_t depth, size_t odd_one)
{
	u64 words[PIECE_FRAME_BYTES / sizeof(u64) + LIMIT_FRAMES + 2] = {};
	struct stack_piece last;

	for (size_t i = 0; i < depth; i++)
		words[PIECE_FRAME_BYTES / sizeof(u64) + i] = 100 + i + (i == odd_one) * 1000;
	assert_int_equal(stack_cut((u8 *)words, depth * sizeof(u64), &last, 0), OUTCOME_DONE);
	return last;
}

static void test_stacks_have_the_same_key_only_if_all_their_frames_are_the_same(void **state)
{
	map_make(OWN, sizeof(struct stack_piece), sizeof(u64), dict.room = 4000);
	dict.key_size = sizeof(struct stack_piece);
	table.fronts = sizeof(struct table_state) + CPUS * table.cpu_bytes;
	for (size_t depth = 1; depth <= LIMIT_FRAMES; depth += 21) {
		struct stack_piece plain = stack_key(depth, depth);

		for (size_t odd_one = 0; odd_one <= depth; odd_one++) {
			struct stack_piece other = stack_key(depth, odd_one);

			assert_int_equal(!memcmp(&plain, &other, sizeof(plain)), odd_one == depth);
		}
	}
}

/* These keys all have one sum, and so fall on one slot of the front. */
static void *like_keys_hit(void *cpu)
{
	for (u64 round = 0; round < ROUNDS; round++)
		for (u64 i = 0; i < 4; i++)
			table_add((u64[3]){ i, 4 - i }, i, (u64)cpu, 0, 0);
	return NULL;
}

static void test_the_front_gives_no_key_the_hits_of_another(void **state)
{
	const struct front *front;
	size_t filled = 0;

	map_make(OWN, dict.key_size = 2 * sizeof(u64), sizeof(struct cell), RACED_KEYS);
	table.fronts = sizeof(struct table_state) + CPUS * table.cpu_bytes;
	front = FRONTS;
	/* A key turns hot only if its hits come fast enough. */
	for (u64 races = 1; !filled; races++) {
		cpus_race(like_keys_hit);
		for (u64 i = 0; i < 4; i++) {
			struct cell row;

			dict.number = 4 - i;
			row = row_of(OWN, i);
			assert_int_equal(row.count, races * CPUS * ROUNDS);
			assert_int_equal(row.sum, row.count * i);
		}
		for (size_t i = 0; i < ARRAY_SIZE(front->keys); i++)
			filled += front->keys[i].state >= FRONT_FULL;
	}
	assert_int_equal(filled, 1);
}

static struct span_counts span_counts_sum(void)
{
	const struct span_counts *of = descriptors[SPAN_COUNTS];
	struct span_counts sum = {};

	for (int cpu = 0; cpu < CPUS; cpu++) {
		sum.opened += of[cpu].opened;
		sum.replaced += of[cpu].replaced;
		sum.ended += of[cpu].ended;
	}
	return sum;
}

static u64 take(u64 key, bool stays_open, struct tracefs_record *out)
{
	static __thread struct scratch s;
	struct span_times times;
	u64 outcome;

	memcpy(s.key, &key, sizeof(key));
	outcome = span_take(&s, &times, true, stays_open);
	memcpy(out, s.taken, sizeof(*out));
	return outcome;
}

static u64 takers[RACED_SPANS];

static void *spans_end(void *cpu)
{
	struct tracefs_record taken;

	this_cpu = (u64)cpu;
	for (u64 key = 0; key < RACED_SPANS; key++)
		if (take(key, false, &taken) == OUTCOME_DONE && taken.site == key)
			__sync_fetch_and_add(&takers[key], 1);
	return NULL;
}

static void test_of_racing_cpus_just_one_ends_each_span(void **state)
{
	for (u64 key = 0; key <= RACED_SPANS; key++)
		assert_int_equal(span_begin(&key, &(struct tracefs_record){ .site = key }),
				 key < RACED_SPANS ? OUTCOME_DONE : OUTCOME_LOST);
	assert_int_equal(memory_taken(), RACED_SPANS * KEY_BYTES);
	cpus_race(spans_end);
	for (u64 key = 0; key < RACED_SPANS; key++)
		assert_int_equal(takers[key], 1);
	assert_int_equal(span_counts_sum().ended, RACED_SPANS);
	assert_int_equal(memory_taken(), 0);
}

static void test_a_second_begin_replaces_and_a_look_leaves_open(void **state)
{
	struct tracefs_record taken;

	for (u64 site = 1; site <= 2; site++)
		span_begin(&(u64){ 7 }, &(struct tracefs_record){ .site = site });
	assert_int_equal(take(7, true, &taken), OUTCOME_DONE);
	assert_int_equal(take(7, false, &taken), OUTCOME_DONE);
	assert_int_equal(taken.site, 2);
	assert_int_equal(take(7, false, &taken), OUTCOME_NONE);
	assert_int_equal(span_counts_sum().opened, 1);
	assert_int_equal(span_counts_sum().replaced, 1);
	assert_int_equal(memory_taken(), 0);
}

static void other_cpu_ends(void)
{
	this_cpu = 1;
	assert_int_equal(span_end(&(u64){ 7 }), OUTCOME_DONE);
	this_cpu = 0;
}

static void other_cpu_ends_next_time(void)
{
	((struct map *)descriptors[SPAN])->before_update = other_cpu_ends;
}

static void test_a_begin_survives_an_end_between_its_two_tries(void **state)
{
	span_begin(&(u64){ 7 }, &(struct tracefs_record){});
	((struct map *)descriptors[SPAN])->before_update = other_cpu_ends_next_time;
	assert_int_equal(span_begin(&(u64){ 7 }, &(struct tracefs_record){}), OUTCOME_DONE);
	assert_int_equal(span_counts_sum().opened, 2);
	assert_int_equal(memory_taken(), KEY_BYTES);
}

static void test_a_key_is_open_once_whether_it_has_its_slot_or_not(void **state)
{
	struct tracefs_record taken;
	struct span_slot *slot;
	u64 key = 7, rival = key;

	span.slot_size = 128;
	slot = key_slot(&key);
	do
		rival++;
	while (key_slot(&rival) != slot);
	span_begin(&rival, &(struct tracefs_record){ .site = 1 });
	span_begin(&key, &(struct tracefs_record){ .site = 2 });
	assert_int_equal(memory_taken(), KEY_BYTES);
	assert_int_equal(span_end(&rival), OUTCOME_DONE);
	/* The slot is free now, but the key is in the hash map. */
	span_begin(&key, &(struct tracefs_record){ .site = 3 });
	assert_int_equal(take(key, false, &taken), OUTCOME_DONE);
	assert_int_equal(taken.site, 3);
	assert_null(span_find(&key));

	/* The first of these takes the slot. */
	for (u64 site = 4; site <= 5; site++)
		span_begin(&key, &(struct tracefs_record){ .site = site });
	assert_int_equal(take(key, false, &taken), OUTCOME_DONE);
	assert_int_equal(taken.site, 5);
	assert_null(span_find(&key));
	assert_int_equal(span_counts_sum().opened, 3);
	assert_int_equal(span_counts_sum().replaced, 2);
	assert_int_equal(slot->hashed + memory_taken(), 0);
}

static void test_more_calls_than_slots_each_get_their_own_arguments_back(void **state)
{
	const u64 calls = 2 << CALL_SLOTS_LOG;
	u64 in_slots = 0;

	span.slot_size = 64;
	map_make(SPAN, sizeof(struct call_key), 3 * sizeof(u64), calls);
	for (u64 i = 1; i <= calls; i++)
		call_begin(&(struct call_key){ 4096, i * 64, 1 }, (void *)(u64[]){ i, 1, ~i }, 1);
	for (u64 i = 1; i <= calls; i++) {
		const struct call_key key = { 4096, i * 64, 1 };
		u64 entry[3] = {};

		if (call_end(&key, (void *)entry, 1))
			in_slots++;
		else
			call_end_in_map(&key, (void *)entry, 1);
		assert_int_equal(entry[0], i);
		assert_int_equal(entry[2], ~i);
		assert_false(call_end(&key, (void *)entry, 1));
	}
	assert_in_range(in_slots, calls / 4, calls / 2);
	assert_int_equal(((struct map *)descriptors[SPAN])->count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(test_racing_cpus_lose_no_hit_while_keys_are_added_and_turn_hot),
		FIXTURE_TEST(test_a_hot_key_keeps_its_slot_and_its_hits),
		FIXTURE_TEST(test_the_loser_of_a_race_for_a_key_counts_in_the_winners_cell),
		FIXTURE_TEST(test_a_program_inside_a_maps_helper_takes_no_lock),
		FIXTURE_TEST(test_a_full_table_refuses_new_keys_and_counts_old_ones),
		FIXTURE_TEST(test_the_reserve_takes_keys_that_cannot_be_allocated_or_afforded),
		FIXTURE_TEST(test_tables_that_share_an_overflow_keep_their_keys_apart),
		FIXTURE_TEST(test_buckets_are_those_of_plain_arithmetic),
		FIXTURE_TEST(test_stacks_have_the_same_key_only_if_all_their_frames_are_the_same),
		FIXTURE_TEST(test_the_front_gives_no_key_the_hits_of_another),
		FIXTURE_TEST(test_of_racing_cpus_just_one_ends_each_span),
		FIXTURE_TEST(test_a_second_begin_replaces_and_a_look_leaves_open),
		FIXTURE_TEST(test_a_begin_survives_an_end_between_its_two_tries),
		FIXTURE_TEST(test_a_key_is_open_once_whether_it_has_its_slot_or_not),
		FIXTURE_TEST(test_more_calls_than_slots_each_get_their_own_arguments_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
