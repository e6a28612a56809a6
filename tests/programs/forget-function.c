// SPDX-License-Identifier: GPL-2.0-only
/* Linked into a copy of the daemon with --wrap, this hides the kernel's function that $FORGET names. */
#include <linux/types.h>
#include <stdlib.h>
#include <string.h>

__u32 __real_kernel_function_id(void *kernel, const char *name);
typeof(__real_kernel_function_id) __wrap_kernel_function_id;

__u32 __wrap_kernel_function_id(void *kernel, const char *name)
{
	return strcmp(name, getenv("FORGET") ?: "") ? __real_kernel_function_id(kernel, name) : 0;
}
