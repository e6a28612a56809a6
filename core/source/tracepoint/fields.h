/* SPDX-License-Identifier: GPL-2.0-only */
/* A tracepoint's fields, as its format file describes them. */
#pragma once

#include "kernel/tracepoints.h"
#include "lang/checker.h"

int event_field_check(struct checker *c, const struct tep_format_field *field, int column,
		      struct operand *out);
