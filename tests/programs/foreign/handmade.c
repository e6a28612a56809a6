// SPDX-License-Identifier: GPL-2.0-only
/* USDT notes that <sys/sdt.h> would not write, beside one that it does. */
#include <stdio.h>
#include <sys/sdt.h>

/* A base of 0 says that the address needs no correction. */
#define MARK(name, instruction)                                                  \
	asm volatile("8: " instruction "\n"                                      \
		     ".pushsection .note.stapsdt, \"\", \"note\"; .balign 4\n"   \
		     ".4byte 8, 7f - 6f, 3; .asciz \"stapsdt\"\n"                \
		     "6: .8byte 8b, 0, 0; .asciz \"hand\", \"" name "\", \"\"\n" \
		     "7: .balign 4; .popsection" ::                              \
			     : "cc")

int main(void)
{
	STAP_PROBE(hand, usual);
	MARK("baseless", "nop");
#ifdef __aarch64__
	MARK("astray", "cmp x0, x0");
#else
	MARK("astray", "cmp %%eax, %%eax");
#endif
	puts("done");
	return 0;
}
