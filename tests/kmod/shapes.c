// SPDX-License-Identifier: GPL-2.0-only
/*
 * A function for each way in which the ABI passes arguments. A write to the parameter "call"
 * calls each once. An argument's value is its place in the alphabet, or minus that if it is narrow.
 */
#include <linux/module.h>

struct word {
	int low, high;
};

struct pair {
	long first, second;
};

struct large {
	long first, second, third;
};

struct tight {
	char first;
	long second;
} __packed;

#define SHAPE(type, name, ...)                                \
	type shape_##name(__VA_ARGS__);                       \
	__attribute__((noipa)) type shape_##name(__VA_ARGS__) \
	{                                                     \
		return (type){ 0 };                           \
	}

SHAPE(long, many, long a, long b, long c, long d, long e, long f, long g, long h, long i)
SHAPE(long, narrow, s8 a, s16 b, s32 c, u8 d, u16 e, u32 f, s8 g, s16 h, s32 i)
SHAPE(long, word, long a, struct word s, long d)
SHAPE(long, pair, long a, struct pair s, long d)
SHAPE(long, late_pair, long a, long b, long c, long d, long e, struct pair s, long h, long i)
SHAPE(long, large, long a, struct large s, long e, long f)
SHAPE(long, tight, long a, struct tight s, long d)
SHAPE(long, wide, long a, __int128 w, long c)
SHAPE(long, late_wide, long a, long b, long c, long d, long e, long f, long g, __int128 w, long i)
SHAPE(long, last_pair, long a, long b, long c, long d, long e, long f, long g, struct pair s,
      long j)
SHAPE(long, last_large, long a, long b, long c, long d, long e, long f, long g, long h,
      struct large s, long l)
SHAPE(struct pair, returns_pair, long a, long b)
SHAPE(struct large, returns_large, long a, long b, long c, long d, long e, long f)
SHAPE(long, variadic, long a, ...)

static int call_all(const char *value, const struct kernel_param *parameter)
{
	shape_many(1, 2, 3, 4, 5, 6, 7, 8, 9);
	shape_narrow(-1, -2, -3, -4, -5, -6, -7, -8, -9);
	shape_word(1, (struct word){ 2, 3 }, 4);
	shape_pair(1, (struct pair){ 2, 3 }, 4);
	shape_late_pair(1, 2, 3, 4, 5, (struct pair){ 6, 7 }, 8, 9);
	shape_large(1, (struct large){ 2, 3, 4 }, 5, 6);
	shape_tight(1, (struct tight){ 2, 3 }, 4);
	shape_wide(1, 2, 3);
	shape_late_wide(1, 2, 3, 4, 5, 6, 7, 8, 9);
	shape_last_pair(1, 2, 3, 4, 5, 6, 7, (struct pair){ 8, 9 }, 10);
	shape_last_large(1, 2, 3, 4, 5, 6, 7, 8, (struct large){ 9, 10, 11 }, 12);
	shape_returns_pair(1, 2);
	shape_returns_large(1, 2, 3, 4, 5, 6);
	shape_variadic(1, 2L, 3L);
	return 0;
}

module_param_call(call, call_all, NULL, NULL, 0200);
MODULE_DESCRIPTION("Functions for the tests of tracefs to probe");
MODULE_LICENSE("GPL");
