// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>

#include "bpf/ksyms.h"
#include "kernel/system.h"
#include "source/kprobe/shortcuts.h"

static struct attacher *attacher_of(struct kernel_shortcuts *shortcuts)
{
	return container_of(shortcuts, struct attacher, shortcuts);
}

static int symbols_open(struct kernel_shortcuts *shortcuts)
{
	struct diag ignored;
	int program = program_load_symbols(attacher_of(shortcuts)->kernel, &ignored);
	int iterator = program < 0 ? program : iterator_open(program, NULL);

	fd_close(&program);
	return iterator;
}

static bool symbol_look_up(const char *name, struct symbol_found *out)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = out, .ctx_size_in = sizeof(*out));
	struct diag ignored;
	int program = program_load_lookup(name, &ignored);
	bool ran = program >= 0 && !bpf_prog_test_run_opts(program, &run);

	fd_close(&program);
	return ran && out->address;
}

/* Until it learnt to count them, kprobe_events took the first of a name's functions. */
static bool refuses_shared_names(struct kernel *kernel)
{
	return kernel_function(kernel, NULL, "count_mod_symbols").btf_id;
}

/*
 * The kernel is the judge. We look for the hook first only because it would
 * log a warning about a function that has none.
 */
static u64 plain_function(struct kernel_shortcuts *shortcuts, const char *name)
{
	struct attacher *a = attacher_of(shortcuts);
	struct symbol_found found = {};

	if (a->group.fd < 0 || !refuses_shared_names(a->kernel) || !symbol_look_up(name, &found) ||
	    !arch_has_hook(found.code))
		return 0;
	return kprobe_is_possible(&a->group, name) ? found.address : 0;
}

void shortcuts_offer(struct attacher *a)
{
	a->shortcuts = (struct kernel_shortcuts){ symbols_open, plain_function };
	kernel_use_shortcuts(a->kernel, &a->shortcuts);
}
