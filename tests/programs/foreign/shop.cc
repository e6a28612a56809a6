// SPDX-License-Identifier: GPL-2.0-only
/* Names that need demangling. The last two are as rustc writes them, in its two manners. */
namespace shop {
struct Cart {
	long add(long count);
	long add(const char *item, long count);
};

long Cart::add(long count)
{
	return count;
}

long Cart::add(const char *, long count)
{
	return add(count + 1);
}
}

extern "C" void legacy() asm("_ZN5store4till4open17h0123456789abcdefE");
extern "C" void current() asm("_RNvNtCs1234_5store4till5close");

void current()
{
	shop::Cart().add("tea", 41);
}

void legacy()
{
	current();
}

int main()
{
	legacy();
}
