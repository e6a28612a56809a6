// SPDX-License-Identifier: GPL-2.0-only
/* Built twice, with the same code but for the size of its frame. */
#ifndef ROOM
#define ROOM 200
#endif

void plugin_run(void (*call)(void));

void plugin_run(void (*call)(void))
{
	char room[ROOM];

	call();
	asm volatile("" : : "r"(room) : "memory");
}
