/* SPDX-License-Identifier: GPL-2.0-only */
/* This holds the calls in progress of a target's return probes; see runtime/call.bpf.c. */
#pragma once

#include "compile/program.h"

struct calls {
	struct span_maps maps;
	int sweeper_fd; /* a link, or -1 */
};

#define CALLS_INIT ((struct calls){ .maps.fd = -1, .sweeper_fd = -1 })

/* Makes room for the calls of function_count functions, each with up to saved_count arguments. */
int calls_open(struct calls *calls, const struct host_maps *host, const struct hook *hook,
	       size_t function_count, size_t saved_count, struct diag *d);
void calls_close(struct calls *calls);
