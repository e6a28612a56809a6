// SPDX-License-Identifier: GPL-2.0-only
/* A 32-bit program that needs no library. */
int add(int a, int b);
void start(void);

int add(int a, int b)
{
	return a + b;
}

void start(void)
{
	const int exit_call = 1;

	asm volatile("int $0x80" : : "a"(exit_call), "b"(add(40, -42) + 2));
}
