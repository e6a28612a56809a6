// SPDX-License-Identifier: GPL-2.0-only
/*
 * Enough functions for a kprobe-multi link, and one that only looks as if it
 * had ftrace's hook. A write to the parameter "call" calls each once.
 */
#include <linux/module.h>

#define DECOY(name, attribute, code)                         \
	void decoy_##name(void);                             \
	attribute noinline __noclone void decoy_##name(void) \
	{                                                    \
		asm volatile(code);                          \
	}
#define HOOKED(name) DECOY(name, , "")
#define CALL(name) decoy_##name();
#define FIVE(each, row) each(row##0) each(row##1) each(row##2) each(row##3) each(row##4)
#define TWENTY(each) FIVE(each, a) FIVE(each, b) FIVE(each, c) FIVE(each, d)

TWENTY(HOOKED)
#ifdef __aarch64__
DECOY(hookless, notrace, "mov x9, x30; nop")
#else
DECOY(hookless, notrace, ".byte 0x0f, 0x1f, 0x44, 0x00, 0x00")
#endif

static int call_all(const char *value, const struct kernel_param *parameter)
{
	TWENTY(CALL)
	decoy_hookless();
	return 0;
}

module_param_call(call, call_all, NULL, NULL, 0200);
MODULE_DESCRIPTION("Functions for the tests of tracefs to probe");
MODULE_LICENSE("GPL");
