// SPDX-License-Identifier: GPL-2.0-only
/* Has many kinds of variable and of flow, and the same addresses in every run without ASLR. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

#define APART __attribute__((noinline))
#ifndef FOLDED
#define FOLDED inline __attribute__((always_inline))
#endif

enum state {
	OPEN,
	PAID,
	SHIPPED = 7,
	LOST = -1
};

struct point {
	int x, y;
};

struct order {
	long id;
	enum state state;
	unsigned int rush : 1, zone : 5;
	char name[8];
	double price;
	struct point at;
	struct order *next;
};

struct order orders[6];
volatile int rounds = 6;
long total;
static short scale = -3;

APART long sink(long value)
{
	total += value;
	return total;
}

static FOLDED int clamp(int value, int most)
{
	int excess = value - most;

	if (excess > 0)
		value = most;
	sink(value + excess);
	return value;
}

int fee(const struct order *order, unsigned char percent)
{
	int base = (int)order->id * percent;

	sink(base);
	return clamp(base, 900);
}

APART void fill(struct order *order, long id, const char *name, float price)
{
	size_t length = strlen(name);

	order->id = id;
	order->state = id % 3 ? PAID : SHIPPED;
	order->rush = id & 1;
	order->zone = id & 31;
	memcpy(order->name, name, length + 1);
	order->price = price;
	order->at = (struct point){ (int)id, (int)-id };
	sink((long)length);
}

APART int distance(struct point from, struct point to)
{
	struct point step = { to.x - from.x, to.y - from.y };
	bool is_left = step.x < 0;

	sink(step.x);
	if (is_left)
		step.x = -step.x;
	sink(step.y);
	return step.x + step.y + is_left;
}

APART long weigh(int a, int b, int c, int d, int e, int f, short seventh, long eighth)
{
	long sum = (long)a + b + c + d;

	sink(sum);
	sum += e * f + seventh * scale;
	sink(sum);
	return sum + eighth;
}

APART int classify(enum state state, int count)
{
	static int calls;
	int score = count;

	calls++;
	switch (count) {
	case 0:
		score = (int)sink(1) & 3;
		break;
	case 1:
		score += clamp(state, 5);
		break;
	case 2:
		score -= (int)sink(calls) & 7;
		break;
	case 3:
		score = clamp(count * 40, 100);
		break;
	case 4:
		score ^= (int)sink(4) & 1;
		break;
	default:
		sink(-1);
	}
	return score + calls;
}

APART long walk(const struct order *first)
{
	const struct order *order = first;
	unsigned int seen = 0;
	long sum = 0;

	while (order) {
		int cost = fee(order, seen + 2);
		double net = order->price - cost;

		if (order->rush) {
			long cost = order->id * 2;

			sum += sink(cost) & 15;
		}
		sum += (long)net;
		sink(sum);
		seen++;
		order = order->next;
	}
	do {
		sink(seen);
		seen /= 2;
	} while (seen);
	return sum;
}

APART unsigned long descend(unsigned int depth)
{
	unsigned long below;
	int marks[3] = { 1, (int)depth, -2 };

	if (!depth)
		return 1;
	below = descend(depth - 1);
	sink(marks[below % 3]);
	return below * depth;
}

APART void work(void)
{
	static const char *const names[] = { "tea", "jam", "oats" };
	int count = rounds;
	long result = 0;

	for (int i = 0; i < count; i++) {
		struct order *order = &orders[i];

		fill(order, 100 + i, names[i % 3], 2.5f * (float)i);
		order->next = i + 1 < count ? order + 1 : NULL;
		result += classify(order->state, i);
		result += weigh(i, count, 3, (int)sink(i) & 1, clamp(i, 3), (int)order->id,
				(short)-i, (long)distance(order->at, orders->at) * count);
	}
	result += walk(orders) + (long)descend(count - 2);
	sink(result + fee(orders, 9));
}

int main(void)
{
	static char stack[1 << 16];
	static ucontext_t inside, outside;

	getcontext(&inside);
	inside.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	inside.uc_link = &outside;
	makecontext(&inside, work, 0);
	swapcontext(&outside, &inside);
	printf("%ld\n", total);
	return 0;
}
