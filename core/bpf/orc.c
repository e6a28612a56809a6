// SPDX-License-Identifier: GPL-2.0-only
/* Finds what the walk of the kernel's stack needs to know. */
#include "bpf/code.h"
#include "bpf/programs.h"
#include "kernel/system.h"

static bool symbol_find(struct kernel *k, const char *name, u64 *address)
{
	struct ksyms *all;
	struct diag d;
	const struct ksym *symbol = kernel_symbols(k, &all, &d) ? NULL : ksyms_named(all, name);

	*address = symbol ? symbol->address : 0;
	return symbol;
}

/* Finds what runtime/orc.bpf.c needs. Without all of it, the kernel's unwinder does the work. */
static bool orc_facts_find(struct orc_maps *m, struct kernel *k, struct diag *d)
{
	struct member signal;

	if (ctype_member(kernel_struct(k, "orc_entry"), "signal", &signal, NULL))
		m->signal_bit = 1 << signal.bit_offset % 8;
	symbol_find(k, "return_to_handler", &m->graph_return);
	return !routine_check(k, "orc_search", d) && symbol_find(k, "_stext", &m->text) &&
	       symbol_find(k, "_etext", &m->text_end) &&
	       symbol_find(k, "__start_orc_unwind_ip", &m->starts) &&
	       symbol_find(k, "__stop_orc_unwind_ip", &m->starts_end) &&
	       symbol_find(k, "__start_orc_unwind", &m->entries) &&
	       symbol_find(k, "null_orc_entry", &m->entry_by_sp) &&
	       symbol_find(k, "orc_fp_entry", &m->entry_by_fp) &&
	       symbol_find(k, "modules", &m->modules);
}

void orc_prepare(struct host_maps *host)
{
	struct orc_maps *m = &host->orc;
	struct diag d;

	hold_kernel(host->kernel);
	/* The walk has callbacks, which need the JIT, and knows no other limit on the depth. */
	if (!m->shared.memory && host->stack_frames == LIMIT_FRAMES &&
	    system_number("/proc/sys/net/core/bpf_jit_enable") &&
	    orc_facts_find(m, host->kernel, &d) &&
	    !shared_open(&m->shared, "tracefs_orc", sizeof(struct shortcuts), &d))
		store_release(&m->unloads_fd, unloads_follow(host->kernel, "", &m->shared, &d));
}
