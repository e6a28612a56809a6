// SPDX-License-Identifier: GPL-2.0-only
/* A seed with a table as Go 1.20 makes it, since a real Go program is too large to be mutated. */
#include <stddef.h>
#include <stdint.h>

void start(void);

void start(void)
{
	asm volatile(".fill 64, 4, 0");
}

#define AT(member) offsetof(struct table, member)
#define ENTRY(n) (AT(entries[n]) - AT(list))

static const struct table {
	uint32_t magic;
	uint8_t zeros[2], quantum, word_size;
	uint64_t count, file_count;
	void (*text)(void);
	uint64_t offsets[5];
	char names[64];
	uint8_t values[16];
	uint32_t list[8], entries[3][11];
} table __attribute__((section(".gopclntab"), used)) = {
	0xfffffff1,
	{ 0, 0 },
	1,
	8,
	3,
	0,
	start,
	{ AT(names), AT(values), AT(values), AT(values), AT(list) },
	"a.leaf\0runtime.asyncPreempt\0runtime.mcall",
	{ 0, 2, 4, 48, 20, 47, 8, 0, 4, 32, 0 },
	{ 0, ENTRY(0), 32, ENTRY(1), 64, ENTRY(2), 96 },
	{ { 0, 0, 0, 0, 1, 0, 8 },
	  { 32, 7, 0, 0, 1, 0, 8, [10] = 0x403 },
	  { 64, 28, 0, 0, 1, 0, 8, [10] = 0x60c } },
};
