// SPDX-License-Identifier: GPL-2.0-only
/*
 * A module as its developer changes it; REBUILT gives the next version. Loading it, and each write
 * to the parameter "call", call each of its functions once. With "error", the load then fails.
 */
#include <linux/jiffies.h>
#include <linux/module.h>

#define KEPT __attribute__((noipa))
#define MARK 4242

struct gadget {
#ifdef REBUILT
	int added, also_added;
	int id;
	char kind;
#else
	int id, removed;
	long kind;
#endif
};

#ifdef REBUILT
static int debug = 22;

static KEPT void gadget_added(void)
{
}
#else
static int debug = 11;
#define gadget_added()
#endif
module_param(debug, int, 0444);
static int error;
module_param(error, int, 0);
static int *gadget_debug __used = &debug;

static KEPT int gadget_get(struct gadget *g)
{
	return g->id;
}

static KEPT u64 gadget_rings(void)
{
	return nsecs_to_jiffies64(MARK) + 1;
}

static int call_all(const char *value, const struct kernel_param *parameter)
{
	struct gadget g = { .id = 7, .kind = 3 };

	gadget_added();
	gadget_get(&g);
	gadget_rings();
	return 0;
}

/* This puts the __init function where the middle of the next module's first function will be. */
asm(".pushsection .init.text, \"ax\"; .skip 128, 0xcc; .popsection");

static int __init early_start(void)
{
	nsecs_to_jiffies64(MARK + 1);
	return call_all(NULL, NULL) ?: error;
}

static void __exit late_end(void)
{
}

module_init(early_start);
module_exit(late_end);
module_param_call(call, call_all, NULL, NULL, 0200);
MODULE_DESCRIPTION("Functions for the tests of tracefs to probe");
MODULE_LICENSE("GPL");
