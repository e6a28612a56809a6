/* SPDX-License-Identifier: GPL-2.0-only */
/* "tracefs --check": what this kernel offers, by trying it where that is harmless. */
#ifndef HOST_FEATURES_H
#define HOST_FEATURES_H

#include "base/text.h"

/* Returns whether a mount would work. */
bool features_print(struct text *out);

#endif
