/* SPDX-License-Identifier: GPL-2.0-only */
/* This describes a listable map of a user's object. Threads: any, but the loop reads none. */
#pragma once

#include <bpf/btf.h>
#include <linux/bpf.h>

#include "record/sink.h"

struct user_map {
	const char *name; /* the name of its file */
	int fd;
	enum bpf_map_type type;
	u32 key_size, value_size;
	struct btf *btf; /* or NULL */
	u32 key_id, value_id; /* 0 if not known; for global data the value is a section */
	bool has_frames; /* its values are stacks of addresses */
	u64 loaded_ns;
};

bool map_type_can_be_listed(enum bpf_map_type type);
bool map_type_is_per_cpu(enum bpf_map_type type);

/* The copy has no name, and outlasts the object. The caller frees it, whatever this returns. */
int user_map_copy(const struct user_map *map, struct user_map *out);
void user_map_free(struct user_map *copy);

/*
 * Prints the entries, a line each; ksyms may be NULL. libbpf's type printer would not do: it has no
 * JSON, and before 1.6 it spells a string as an array of characters.
 */
int entries_print(const struct user_map *map, enum style style, const struct ksyms *ksyms,
		  struct text *out);
