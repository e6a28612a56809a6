// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>

#include "base/diag.h"

static __printf(2, 0) void diag_vappend(struct diag *d, const char *fmt, va_list args)
{
	size_t used = strlen(d->text);

	vsnprintf(d->text + used, sizeof(d->text) - used, fmt, args);
}

void diag_set(struct diag *d, int code, int column, const char *fmt, ...)
{
	va_list args;

	d->code = code;
	d->column = column;
	d->text[0] = '\0';
	va_start(args, fmt);
	diag_vappend(d, fmt, args);
	va_end(args);
}

void diag_append(struct diag *d, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	diag_vappend(d, fmt, args);
	va_end(args);
}

void diag_set_errno(struct diag *d, int error, const char *fmt, ...)
{
	va_list args;

	/* The kernel's internal numbers, such as ENOTSUPP, cannot fail a write. */
	diag_set(d, abs(error) < 512 ? abs(error) : EOPNOTSUPP, 0, "%s", "");
	va_start(args, fmt);
	diag_vappend(d, fmt, args);
	va_end(args);
	diag_append(d, ": %s", strerrordesc_np(d->code) ?: "unknown error");
}
