// SPDX-License-Identifier: GPL-2.0-only
/* Of ten calls of pay(), and of ten of qsort(), five are left by an exception. */
#include <cstdlib>
#include <iostream>
#include <stdexcept>

namespace shop
{
int pay(int n)
{
	if (n % 2)
		throw std::runtime_error("odd " + std::to_string(n));
	return n;
}
} // namespace shop

extern "C" void give_up(void)
{
	throw 0;
}

static int compare(const void *left, const void *)
{
	return shop::pay(*static_cast<const int *>(left));
}

int main()
{
	for (int n = 0; n < 10; n++) {
		int pair[] = { n, n };

		try {
			qsort(pair, 2, sizeof(*pair), compare);
		} catch (const std::exception &e) {
			std::cout << e.what() << ' ';
		}
	}
	try {
		give_up();
	} catch (int) {
		std::cout << "done" << std::endl;
	}
}
