/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A record holds a call tree as a list of calls in the order of their returns, so the root comes
 * last. The programs that write the list include this header too.
 */
#pragma once

#include <linux/types.h>

#include "base/limits.h"

enum call_kind {
	/* These kinds follow from the C type of the function's result. */
	CALL_OF_UNKNOWN,
	CALL_OF_VOID,
	CALL_OF_BOOL,
	CALL_OF_UNSIGNED,
	CALL_OF_NARROW, /* signed, but too narrow for an errno */
	CALL_OF_SIGNED,
	CALL_OF_POINTER,

	CALL_UNFINISHED, /* its return was not seen */
	CALL_GAP, /* stands for as many calls as its result says */
};

/* A result's form is an enum call_kind, and from this bit up the count of unused upper bits. */
#define FORM_SHIFT 8

struct call {
	__u64 function;
	__s64 result; /* extended to 64 bits */
	__u64 kind : 4, depth : 7, duration : 53;
};

static inline __attribute__((always_inline)) _Bool call_is_error(__u64 kind, __s64 result)
{
	return (kind == CALL_OF_SIGNED || kind == CALL_OF_POINTER) &&
	       (__u64)result >= (__u64)-ERRNO_MAX;
}
