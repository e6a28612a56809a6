// SPDX-License-Identifier: GPL-2.0-only
/* The whole runtime is one object, from which bpf/link.c copies what a program needs. */
#include "runtime/call.bpf.c"
#include "runtime/capture.bpf.c"
#include "runtime/context.bpf.c"
#include "runtime/daemon.bpf.c"
#include "runtime/field.bpf.c"
#include "runtime/glob.bpf.c"
#include "runtime/hit.bpf.c"
#include "runtime/orc.bpf.c"
#include "runtime/owner.bpf.c"
#include "runtime/span.bpf.c"
#include "runtime/table.bpf.c"
#include "runtime/trap.bpf.c"
#include "runtime/tree.bpf.c"
#include "runtime/walk.bpf.c"

#include "runtime/python.bpf.c"
#include "runtime/stack.bpf.c"
