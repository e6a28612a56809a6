// SPDX-License-Identifier: GPL-2.0-only
/* Has what C lacks: classes, bases, references, templates, namespaces and closures. */
#include <cstdio>

namespace shop
{
enum class Kind : unsigned char { Food, Tool = 9 };

struct Counted {
	int items;
	long id;
};

struct Order {
	long id;
	Kind kind;
};

struct Cart : Counted {
	long id;
	int add(const char *sku, const Order &order, Order *next);
};

long taken = 5;

[[gnu::noipa]] void note(long value)
{
	taken += value;
}

static inline long twice(long amount)
{
	note(amount);
	return 2 * amount;
}

template <typename T> inline T tax(T amount)
{
	note(amount + 1);
	return amount / 10;
}

[[gnu::noipa]] int Cart::add(const char *sku, const Order &order, Order *next)
{
	auto bump = [this](int by) { items += by; };
	long due = twice(order.id);

	bump(2);
	note(tax(due)); /* the line */
	if (!next)
		throw due;
	return items + (int)due + *sku;
}
}

int main()
{
	shop::Cart cart = { { 3, 70 }, 80 };
	shop::Order first = { 41, shop::Kind::Tool }, second = { 42, shop::Kind::Food };

	std::printf("%d\n", cart.add("tea", first, &second));
	try {
		cart.add("jam", second, nullptr);
	} catch (long) {
		return 0;
	}
	return 1;
}
