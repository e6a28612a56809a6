// SPDX-License-Identifier: GPL-2.0-only
/*
 * A module with a fault, for the guide and the tests to find: a long text that is written to the
 * parameter "label" runs over into the variable behind it. The parameter "limit" shows that, and a
 * write to "poke" changes it once in each context, to the context's number.
 */
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#ifdef CONFIG_X86
#include <asm/apic.h>
#include <asm/nmi.h>
#endif

#define KEPT __attribute__((noipa))
#define LABEL_SIZE 8

/* The compiler would be free to put the two anywhere. */
asm(".pushsection .data; .balign 8\n"
    "overrun_label: .zero 8\n"
    "overrun_limit: .long 100\n"
    "overrun_spare: .zero 4\n"
    "overrun_end: .zero 8\n"
    ".popsection");
extern char overrun_label[];
extern int overrun_limit;

static KEPT void label_copy(char *to, const char *from)
{
	for (int i = 0; i < LABEL_SIZE + 4 && from[i] > ' '; i++)
		WRITE_ONCE(to[i], from[i]);
}

static int label_set(const char *value, const struct kernel_param *parameter)
{
	label_copy(overrun_label, value);
	return 0;
}

static KEPT void limit_set(int limit)
{
	WRITE_ONCE(overrun_limit, limit);
}

static void limit_await(int limit)
{
	while (READ_ONCE(overrun_limit) != limit)
		cpu_relax();
}

static void from_softirq(struct tasklet_struct *tasklet)
{
	limit_set(1);
}

static void from_irq(struct irq_work *work)
{
	limit_set(2);
}

#ifdef CONFIG_X86
static int from_nmi(unsigned int type, struct pt_regs *regs)
{
	limit_set(3);
	return NMI_HANDLED;
}

static void nmi_raise(void)
{
	register_nmi_handler(NMI_LOCAL, from_nmi, 0, "overrun");
	preempt_disable();
	__apic_send_IPI_mask(cpumask_of(smp_processor_id()), NMI_VECTOR);
	preempt_enable();
	limit_await(3);
	unregister_nmi_handler(NMI_LOCAL, "overrun");
}
#else
#define nmi_raise()
#endif

static int poke(const char *value, const struct kernel_param *parameter)
{
	struct irq_work work = IRQ_WORK_INIT_HARD(from_irq);
	static DECLARE_TASKLET(tasklet, from_softirq);

	limit_set(0);
	tasklet_schedule(&tasklet);
	limit_await(1);
	tasklet_kill(&tasklet);
	irq_work_queue(&work);
	irq_work_sync(&work);
	nmi_raise();
	return 0;
}

module_param_call(label, label_set, NULL, NULL, 0200);
module_param_call(poke, poke, NULL, NULL, 0200);
module_param_named(limit, overrun_limit, int, 0644);
MODULE_DESCRIPTION("A buffer that overruns, for tracefs to find");
MODULE_LICENSE("GPL");
