// SPDX-License-Identifier: GPL-2.0-only
#include "base/base.h"

u64 clock_offset_ns;
