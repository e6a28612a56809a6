/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The unwinder keeps the rules by which programs walk user stacks (bpf/walk.h), in one array for
 * each version of each file. They stay for the life of the mount, or until others need the room.
 *
 * Threads: any but the loop. The unwinder locks itself.
 */
#pragma once

#include "bpf/maps.h"
#include "process/opened.h"

struct unwinder;

int unwinder_new(struct kernel *k, int epoll_fd, struct unwinder **out, struct diag *d);
/* Accepts NULL. */
void unwinder_free(struct unwinder *u);
const struct walk_maps *unwinder_maps(const struct unwinder *u);

/* Gives the kernel the rules that it lacks, for up to OPENED_MAX files; says if there were any. */
bool unwinder_learn(struct unwinder *u, const struct opened *files, size_t count);
