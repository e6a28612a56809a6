/* SPDX-License-Identifier: GPL-2.0-only */
/* What can be probed. Slow, and with a struct kernel of their own: any worker. */
#ifndef HOST_LISTINGS_H
#define HOST_LISTINGS_H

#include "base/text.h"

int functions_print(struct text *out);
int events_print(struct text *out);

#endif
