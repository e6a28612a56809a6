/* SPDX-License-Identifier: GPL-2.0-only */
/* A map in a user's object that can be listed. Threads: any; but the loop does not read one. */
#ifndef STATE_USER_MAP_H
#define STATE_USER_MAP_H

#include <bpf/btf.h>
#include <linux/bpf.h>

#include "base/text.h"

struct user_map {
	const char *name; /* of its file */
	int fd;
	enum bpf_map_type type;
	u32 key_size, value_size;
	struct btf *btf; /* or NULL */
	u32 key_id, value_id; /* 0 if not known. The value of global data is a section */
	bool has_frames; /* its values are stacks of addresses */
	u64 loaded_ns;
};

bool map_type_can_be_listed(enum bpf_map_type type);
bool map_type_is_per_cpu(enum bpf_map_type type);

/* The copy has no name, and lasts when the object has gone. Free it whatever this returns. */
int user_map_copy(const struct user_map *map, struct user_map *out);
void user_map_free(struct user_map *copy);

/* One for each CPU, or one for all; each starts at a multiple of 8. */
size_t user_map_value_count(const struct user_map *map);
/* The key and the values, each padded likewise. */
size_t user_map_entry_size(const struct user_map *map);
/* Appends all entries. Returns 0 or a negative errno. */
int user_map_read(const struct user_map *map, struct text *out);

#endif
