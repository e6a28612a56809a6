// SPDX-License-Identifier: GPL-2.0-only
/* Finds the usual target by a trial kprobe, which is far quicker than the kernel's lists. */
#include "bpf/ksyms.h"
#include "source/kprobe/events.h"

/* Until it learnt to count them, kprobe_events took the first of a name's functions. */
static bool refuses_shared_names(struct kernel *kernel)
{
	return kernel_function_id(kernel, "count_mod_symbols");
}

u64 plain_function_find(struct event_group *g, struct kernel *kernel, const char *name)
{
	struct symbol_found found = {};

	if (g->fd < 0 || !refuses_shared_names(kernel) || !kernel_prefers_trial(kernel, name))
		return 0;
	/* The kernel is the judge, but it would log a warning about a function with no hook. */
	if (!ksym_look_up(name, &found) || !arch_has_hook(found.code))
		return 0;
	return kprobe_is_possible(g, name) ? found.address : 0;
}
