// SPDX-License-Identifier: GPL-2.0-only
#include "compile/walk.h"

#define ARGUMENT(member) ((int)offsetof(struct walk_arguments, member))

/* walk.bpf.c, compiled. */
extern const unsigned char walk_object[];
extern const unsigned long walk_object_size;

void emit_walk(struct code *c, const struct walk_maps *maps)
{
	int arguments = frame_alloc(c, sizeof(struct walk_arguments));

	store(c, 8, FP, arguments + ARGUMENT(walk), R1);
	store(c, 8, FP, arguments + ARGUMENT(memory), R2);
	map_address(c, R1, maps->shared.fd, 0);
	store(c, 8, FP, arguments + ARGUMENT(shared), R1);
	map_handle(c, R1, maps->files_fd);
	store(c, 8, FP, arguments + ARGUMENT(files), R1);
	callback_repeat(c, CALLBACK_WALK, WALK_ROUNDS, arguments);
	frame_free(c, sizeof(struct walk_arguments));
}

void emit_walk_callback(struct code *c)
{
	if (callback_here(c, CALLBACK_WALK))
		code_import_object(c, walk_object, walk_object_size);
}

int program_load_walk(const struct walk_maps *maps, int walk_fd, struct diag *d)
{
	const struct program_kind kind = { "tracefs_walk", .type = BPF_PROG_TYPE_RAW_TRACEPOINT };
	struct code c = {};

	map_address(&c, R1, walk_fd, 0);
	map_address(&c, R2, walk_fd, offsetof(struct own_walk, memory));
	emit_walk(&c, maps);
	leave(&c, 0);
	emit_walk_callback(&c);
	return code_load(&c, &kind, d);
}
