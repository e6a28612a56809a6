/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A span whose key is one word has slots in front of its hash map, which cost a fraction of that.
 * A key takes the slot that it falls on if that is free, and no key that falls on it is in the hash
 * map. So a key is in both only while a begin replaces it, and most searches end at the slot.
 */
#pragma once

#include "bpf/state.h"

#define SPAN_SLOTS_LOG 10
/* A slot's state only grows, so no two entries have the same. Modulo 4, it is 0 while free. */
#define SLOT_FILLING 1
#define SLOT_FULL 2

struct span_slot {
	u64 state;
	u64 hashed; /* how many of its keys are in the hash map, or on their way there */
	u64 key;
	struct tracefs_record entry;
};
