// SPDX-License-Identifier: GPL-2.0-only
/* Call trees of known shapes. A number that is written to the parameter "call" chooses one. */
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/sched.h>

#define BRANCH(type, name, ...)          \
	type branch_##name(__VA_ARGS__); \
	__attribute__((noipa)) type branch_##name(__VA_ARGS__)

enum shape {
	TWISTED,
	TYPED,
	SOFT,
	WIDE,
	DEEP,
	HANDLED,
	NOTHING_FOUND
};

static bool has_run;

BRANCH(int, leaf, int result)
{
	return result;
}

BRANCH(int, recurse, int depth)
{
	int below = depth ? branch_recurse(depth - 1) : branch_leaf(0);

	barrier();
	return below + 1;
}

BRANCH(int, tail, int result)
{
	return branch_leaf(result);
}

BRANCH(void, move, void)
{
	set_cpus_allowed_ptr(current, cpumask_of(!raw_smp_processor_id()));
	msleep(20);
	branch_leaf(1);
	set_cpus_allowed_ptr(current, cpu_online_mask);
}

BRANCH(void, interrupt, struct irq_work *work)
{
	branch_leaf(-EINTR);
	WRITE_ONCE(has_run, true);
}

BRANCH(void, softirq, struct tasklet_struct *tasklet)
{
	branch_leaf(-EINTR);
	WRITE_ONCE(has_run, true);
}

static DEFINE_IRQ_WORK(work, branch_interrupt);
static DECLARE_TASKLET(tasklet, branch_softirq);

BRANCH(void, interrupted, bool softly)
{
	WRITE_ONCE(has_run, false);
	if (softly) {
		local_bh_disable();
		tasklet_schedule(&tasklet);
		local_bh_enable();
	} else {
		irq_work_queue(&work);
	}
	while (!READ_ONCE(has_run))
		cpu_relax();
}

BRANCH(void *, pointer, long result)
{
	return (void *)result;
}

BRANCH(bool, bool, int result)
{
	return result;
}

BRANCH(short, narrow, int result)
{
	return result;
}

BRANCH(unsigned int, unsigned, int result)
{
	return result;
}

BRANCH(int, handles, int error)
{
	return branch_leaf(error) != error;
}

BRANCH(int, finds, void)
{
	return branch_pointer(0) ? 0 : -ESRCH;
}

BRANCH(int, root, enum shape shape)
{
	switch (shape) {
	case TWISTED:
		branch_recurse(20);
		branch_tail(2);
		branch_move();
		branch_interrupted(false);
		return branch_tail(-EDOM);
	case TYPED:
		branch_bool(7);
		branch_narrow(-2);
		branch_unsigned(-2);
		branch_pointer(0x40);
		return PTR_ERR(branch_pointer(-ENOENT));
	case SOFT:
		branch_interrupted(true);
		return 0;
	case WIDE:
		for (int i = 0; i < 1000; i++)
			branch_tail(i);
		branch_move();
		return branch_tail(-EDOM);
	case DEEP:
		branch_recurse(69);
		return 0;
	case HANDLED:
		branch_handles(-EDOM);
		return branch_tail(-EDOM);
	case NOTHING_FOUND:
		return branch_finds();
	}
	return 0;
}

static int call(const char *value, const struct kernel_param *parameter)
{
	int shape, ret = kstrtoint(value, 10, &shape);

	if (!ret)
		branch_root(shape);
	return ret;
}

static void __exit branches_exit(void)
{
	irq_work_sync(&work);
	tasklet_kill(&tasklet);
}

static int __init branches_init(void)
{
	return 0;
}

module_init(branches_init);
module_exit(branches_exit);
module_param_call(call, call, NULL, NULL, 0200);
MODULE_DESCRIPTION("Functions for the tests of tracefs to follow");
MODULE_LICENSE("GPL");
