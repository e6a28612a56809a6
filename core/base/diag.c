// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>

#include "base/diag.h"

void diag_set(struct diag *d, int code, int column, const char *fmt, ...)
{
	va_list args;

	d->code = code;
	d->column = column;
	va_start(args, fmt);
	vsnprintf(d->text, sizeof(d->text), fmt, args);
	va_end(args);
}

void diag_append(struct diag *d, const char *fmt, ...)
{
	size_t used = strlen(d->text);
	va_list args;

	va_start(args, fmt);
	vsnprintf(d->text + used, sizeof(d->text) - used, fmt, args);
	va_end(args);
}

void diag_errno_append(struct diag *d)
{
	/* The kernel's internal numbers, such as ENOTSUPP, cannot fail a write. */
	d->code = abs(d->code) < 512 ? abs(d->code) : EOPNOTSUPP;
	diag_append(d, ": %s", strerrordesc_np(d->code) ?: "unknown error");
}
