/* SPDX-License-Identifier: GPL-2.0-only */
/* These say why hits are missing. The programs count them, and "where=" in @lost names them. */
#pragma once

enum loss {
	LOSS_RING,
	LOSS_SPAN, /* a span had no room for a begin */
	LOSS_TABLE, /* the kernel could not allocate a key */
	LOSS_NESTING, /* the hit came inside other programs, which held what it needed */
	LOSS_DATA, /* the record's data was too big, or could not be read */
	LOSS_MISSED, /* the kernel did not run the program; those before this make up "lost" */
	LOSS_HISTORY,
	LOSSES,
};
