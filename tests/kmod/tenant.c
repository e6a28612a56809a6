// SPDX-License-Identifier: GPL-2.0-only
/* A module that comes after gadget.c, and has names like its. A write to "call" calls it. */
#include <linux/jiffies.h>
#include <linux/module.h>

#define MARK 4242

static int debug = 33;
module_param(debug, int, 0444);

/* It is long, so that its call lies past the start of any function that had its page before. */
static __attribute__((noipa)) u64 tenant_rings(void)
{
	asm volatile(".rept 512; nop; .endr");
	return nsecs_to_jiffies64(MARK) + 1;
}

static int call_all(const char *value, const struct kernel_param *parameter)
{
	tenant_rings();
	return 0;
}

static __attribute__((noipa)) u64 __init inner_start(void)
{
	return nsecs_to_jiffies64(MARK + 2) + 1;
}

static int __init outer_start(void)
{
	inner_start();
	return 0;
}

static void __exit late_end(void)
{
}

module_init(outer_start);
module_exit(late_end);
module_param_call(call, call_all, NULL, NULL, 0200);
MODULE_DESCRIPTION("Functions for the tests of tracefs to probe");
MODULE_LICENSE("GPL");
