/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef COMPILE_SPAN_H
#define COMPILE_SPAN_H

#include "bpf/maps.h"
#include "kernel/kernel.h"

/*
 * For an iterator over a span's map. It writes each entry's time, key, value and time again; the
 * two times differ if the entry was replaced meanwhile. Returns a descriptor or an error.
 */
int program_load_span_reader(struct kernel *kernel, const struct span_maps *maps, struct diag *d);

#endif
