// SPDX-License-Identifier: GPL-2.0-only
/* Leaves functions by an exception, and has what it takes to switch stacks. */
#include <ucontext.h>

extern "C" void thrower(int n)
{
	throw n;
}

int main(int argc, char **)
{
	static ucontext_t here, there;

	if (argc > 1)
		swapcontext(&here, &there);
	try {
		thrower(0);
	} catch (int n) {
		return n;
	}
}
