// SPDX-License-Identifier: GPL-2.0-only
/* Its loader would give the map a size. */
#include "seek.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, char[4096]);
} pages SEC(".maps");

ON_SEEK int idle(struct seek *call)
{
	return 0;
}
