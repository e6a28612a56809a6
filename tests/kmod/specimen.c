// SPDX-License-Identifier: GPL-2.0-only
/* Structs with members of every kind, which a write to the parameter "call" passes to functions. */
#include <linux/module.h>

enum specimen_mood {
	MOOD_LOW = -2,
	MOOD_HIGH = 300,
};

struct specimen {
	char name[8];
	unsigned char address[4];
	int negative : 5;
	unsigned int flag : 1;
	enum specimen_mood mood;
	__be16 port;
	union {
		u16 word;
		struct {
			u8 low, high;
		};
	};
	struct {
		short x, y;
	} corners[2];
	float ratio;
	double prices[2];
	void *next;
	long tail[];
};

struct specimen_key {
	u8 kind : 3;
	long number;
	char name[6];
};

struct specimen_small {
	u8 first;
	u16 second;
};

struct specimen_large {
	int first;
	u64 many[1000];
	int last;
};

static struct specimen specimen = {
	.name = "a b,c=}",
	.address = { 82, 0, 84, 1 },
	.negative = -3,
	.flag = 1,
	.mood = MOOD_LOW,
	.port = cpu_to_be16(8080),
	.word = 0x201,
	.corners = { { 1, -2 }, { 3, 4 } },
	.ratio = 0.1f,
	.prices = { 19.99, -1e300 },
	.next = (void *)0x1234,
};
static struct specimen_large large = { 1, { 2, 3 }, 4 };

DEFINE_PER_CPU(struct specimen_small, specimen_own);

#define PROBED(name, ...)                                        \
	void specimen_##name(__VA_ARGS__);                       \
	__attribute__((noipa)) void specimen_##name(__VA_ARGS__) \
	{                                                        \
	}

PROBED(show, struct specimen *s, struct specimen_large *large, struct specimen_small *own)
PROBED(begin, struct specimen_key *key, struct specimen_small small)
PROBED(end, struct specimen_key *key, struct specimen_small small)

/* All that is not a member's value is filled with the junk. */
static noinline void key_pass(typeof(specimen_end) *function, int junk, long number)
{
	struct specimen_small small;
	struct specimen_key key;

	memset(&key, junk, sizeof(key));
	memset(&small, junk, sizeof(small));
	barrier_data(&key);
	barrier_data(&small);
	key.kind = 5;
	key.number = number;
	memcpy(key.name, "ab", 3);
	small.first = 1;
	small.second = number;
	barrier_data(&small);
	function(&key, small);
}

static int call_all(const char *value, const struct kernel_param *parameter)
{
	struct specimen_small *own = get_cpu_ptr(&specimen_own);

	own->second = 100 + smp_processor_id();
	specimen_show(&specimen, &large, own);
	put_cpu_ptr(&specimen_own);
	for (int junk = 1; junk < 200; junk++)
		key_pass(specimen_begin, junk, 7);
	key_pass(specimen_end, 0xfe, 8);
	key_pass(specimen_end, 0xff, 7);
	return 0;
}

module_param_call(call, call_all, NULL, NULL, 0200);
MODULE_DESCRIPTION("Structs for the tests of tracefs to print");
MODULE_LICENSE("GPL");
