// SPDX-License-Identifier: GPL-2.0-only
/* Computes beneath 20 frames of as many functions, as deep.py does. */
#include <stdlib.h>

#define FUNCTION(name, next)                                    \
	static __attribute__((noinline)) long name(long rounds) \
	{                                                       \
		volatile long result = next(rounds);            \
                                                                \
		return result;                                  \
	}
#define THREE(name, next) FUNCTION(name##3, next) FUNCTION(name##2, name##3) FUNCTION(name, name##2)

static __attribute__((noinline)) long spin(long rounds)
{
	for (volatile long n = 0; n < rounds; n++)
		continue;
	return rounds;
}

/* clang-format off */
THREE(f, spin) THREE(e, f) THREE(d, e) THREE(c, d) THREE(b, c) THREE(a, b)

int main(int argc, char **argv)
{
	return argc != 2 || !a(strtol(argv[1], NULL, 10));
}
