/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The runtime's C code (core/runtime) reads the daemon's structs through a linkage.
 *
 * LINKED(host, cpu_count) in a routine compiles to the load of a 64-bit constant that names a
 * member of one of these structs. The linker replaces it by that member's value, or by the map that
 * the member is the descriptor of. So a routine pays for no loads, and bpf/simplify.c drops the
 * branches that this probe does not need.
 */
#pragma once

struct linkage {
	const struct host_maps *host;
	const struct walk_maps *walk;
	const struct instance_maps *instance;
	const struct table_maps *table;
	const struct dict_maps *dict;
	const struct span_maps *span;
	const struct field_limits *field;
	const struct capture_setup *capture;
	const struct ring_access *rings; /* NULL if the program may not read through the module */
};

enum link_kind {
	LINK_NUMBER,
	LINK_MAP,
	LINK_MEMORY, /* the address of the one value of an array */
};

/* A linked constant's upper half is this plus its kind. The lower half locates the member. */
#define LINK_MAGIC 0x7ace11f0
/* A call of a kfunc has that lower half for its number, with this bit if the module has it. */
#define LINK_IN_MODULE (1 << 23)
