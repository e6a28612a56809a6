// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <sys/syscall.h>

#include "bpf/code.h"
#include "bpf/programs.h"
#include "bpf/routines.h"
#include "kernel/system.h"

#define CONTEXT ARG_REGISTER(R1)
/* A context that is this near to a call's frame is on its stack, at a fixed distance. */
#define CONTEXT_REACH 1024

static int tracepoint_follow(struct code *c, const char *name, const char *tracepoint,
			     struct diag *d)
{
	const struct program_kind kind = { name, .type = BPF_PROG_TYPE_RAW_TRACEPOINT };
	int program __cleanup(fd_close) = program_link(c, 0, &kind, d), link;

	if (program < 0)
		return program;
	link = bpf_raw_tracepoint_open(tracepoint, program);
	return link < 0 ? system_refused(d, link, "cannot follow tasks and modules") : link;
}

int forks_follow(const struct host_maps *host, const struct shared *pids, pid_t spawner,
		 struct diag *d)
{
	struct code c = { .kernel = host->kernel };

	routine(&c, "fork_follow", CONTEXT, ARG_MEMORY(pids->fd), ARG_NUMBER(spawner));
	return tracepoint_follow(&c, spawner ? "tracefs_spawns" : "tracefs_fork",
				 "sched_process_fork", d);
}

int execs_follow(const struct host_maps *host, const struct shared *pids, struct diag *d)
{
	struct code c = { .linkage.host = host, .kernel = host->kernel };

	routine(&c, "exec_follow", CONTEXT, ARG_MEMORY(pids->fd));
	return tracepoint_follow(&c, "tracefs_exec", "sched_process_exec", d);
}

int cgroups_announce(const struct host_maps *host, int ring_fd, bool is_removal, struct diag *d)
{
	struct code c = { .linkage.host = host, .kernel = host->kernel };

	routine(&c, "cgroup_announce", CONTEXT, ARG_MAP(ring_fd), ARG_NUMBER(is_removal));
	return tracepoint_follow(&c, "tracefs_cgroups",
				 is_removal ? "cgroup_rmdir" : "cgroup_mkdir", d);
}

int calls_sweep_on_exits(const struct host_maps *host, const struct span_maps *calls,
			 struct diag *d)
{
	struct code c = { .linkage = { host, .span = calls } };

	routine_call(&c, "calls_sweep", NULL, 0);
	return tracepoint_follow(&c, "tracefs_sweep", "sched_process_exit", d);
}

int unloads_follow(struct kernel *kernel, const char *module, const struct shared *counts,
		   struct diag *d)
{
	struct code c = { .kernel = kernel };
	u64 name[MODULE_NAME_WORDS] = {};

	memcpy(name, module, strnlen(module, sizeof(name)));
	routine(&c, "unload_count", CONTEXT, ARG_MEMORY(counts->fd),
		ARG_NUMBER(module_name_hash(name)));
	return tracepoint_follow(&c, "tracefs_unload", "module_free", d);
}

static int iterator_link(struct code *c, const char *name, const char *iterator, struct diag *d)
{
	const struct program_kind kind = { name, BPF_PROG_TYPE_TRACING, BPF_TRACE_ITER,
					   .attach_btf_id =
						   kernel_function_id(c->kernel, iterator) };

	return program_link(c, 0, &kind, d);
}

int program_load_global_pid(struct kernel *kernel, struct diag *d)
{
	struct code c = { .kernel = kernel };

	routine(&c, "pid_list", CONTEXT);
	return iterator_link(&c, "tracefs_pid", "bpf_iter_task", d);
}

int program_load_span_reader(struct kernel *kernel, const struct span_maps *maps, struct diag *d)
{
	struct code c = { .linkage.span = maps, .kernel = kernel };

	routine(&c, "span_list", CONTEXT);
	return iterator_link(&c, "tracefs_open", "bpf_iter_bpf_map_elem", d);
}

int program_load_walk(struct kernel *kernel, const struct walk_maps *maps, int walk_fd,
		      struct diag *d)
{
	const struct program_kind kind = { "tracefs_walk", .type = BPF_PROG_TYPE_RAW_TRACEPOINT };
	struct code c = { .linkage.walk = maps, .kernel = kernel };

	routine(&c, "walk_identify", ARG_MEMORY(walk_fd));
	return program_link(&c, 0, &kind, d);
}

static int syscall_program_link(struct code *c, const char *name)
{
	const struct program_kind kind = { name, .type = BPF_PROG_TYPE_SYSCALL };
	struct diag ignored;

	return program_link(c, 0, &kind, &ignored);
}

void preempt_counts_find(const struct host_maps *host)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);
	struct code c = { .linkage.host = host };
	int offset, program __cleanup(fd_close) = -1;
	u32 variable = kernel_preempt_count(host->kernel, &offset);

	if (!variable)
		return;
	variable_address(&c, R1, variable);
	routine(&c, "preempt_counts_store", ARG_REGISTER(R1), ARG_NUMBER(offset));
	program = syscall_program_link(&c, "tracefs_cpus");
	if (program >= 0)
		bpf_prog_test_run_opts(program, &run);
}

/* Returns a program that copies memory of the kernel to the buffer, which the caller closes. */
static int peeker_open(struct shared *buffer)
{
	struct code c = {};
	struct diag d;

	if (shared_open(buffer, "tracefs_peek", PEEK_MAX, &d))
		return diag_code(&d);
	routine(&c, "memory_peek", CONTEXT, ARG_MEMORY(buffer->fd));
	return syscall_program_link(&c, "tracefs_peek");
}

static bool peek(int program, struct peek what)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &what, .ctx_size_in = sizeof(what));

	return program >= 0 && !bpf_prog_test_run_opts(program, &run);
}

int kernel_int_peek(const char *symbol, int offset)
{
	struct peek what = { offset, .size = sizeof(int) };
	struct shared buffer __cleanup(shared_close) = {};
	int program __cleanup(fd_close) = peeker_open(&buffer);

	snprintf((char *)what.symbol, sizeof(what.symbol), "%s", symbol);
	return peek(program, what) ? *(const int *)buffer.memory : 0;
}

/* ftrace has a list of arrays, in which each struct dyn_ftrace starts with a hook's address. */
static void hooks_read(struct kernel *kernel, struct ksyms *all)
{
	const struct ksym *list = ksyms_named(all, "ftrace_pages_start");
	int next_at, records_at, count_at, program __cleanup(fd_close) = -1;
	const struct wanted_offset wanted[] = { { &next_at, "ftrace_page", "next" },
						{ &records_at, "ftrace_page", "records" },
						{ &count_at, "ftrace_page", "index" } };
	size_t page_size = ctype_size(kernel_struct(kernel, "ftrace_page"));
	size_t each = ctype_size(kernel_struct(kernel, "dyn_ftrace"));
	struct shared buffer __cleanup(shared_close) = {};
	struct diag ignored;
	u64 page;

	if (!list || !each || kernel_offsets(kernel, wanted, ARRAY_SIZE(wanted), &ignored))
		return;
	program = peeker_open(&buffer);
	if (!peek(program, (struct peek){ list->address, .size = sizeof(page) }))
		return;
	page = *(const u64 *)buffer.memory;
	while (page) {
		u64 records;
		size_t left;

		if (!peek(program, (struct peek){ page, .size = page_size }))
			return;
		records = *(const u64 *)(buffer.memory + records_at);
		left = *(const u32 *)(buffer.memory + count_at);
		page = *(const u64 *)(buffer.memory + next_at);
		for (size_t count; (count = min(left, PEEK_MAX / each)); left -= count) {
			if (!peek(program, (struct peek){ records, .size = count * each }))
				return;
			ksyms_hooks_add(all, buffer.memory, count, each);
			records += count * each;
		}
		all->knows_hooks = !page;
	}
}

static int ksyms_iterator_open(struct kernel *kernel)
{
	size_t size = sizeof(struct ksym_packed) + KSYM_NAME_MAX + KSYM_MODULE_MAX;
	int buffer_fd __cleanup(fd_close) = -1, program __cleanup(fd_close) = -1;
	struct code c = { .kernel = kernel };
	struct diag d;

	buffer_fd = map_create(BPF_MAP_TYPE_ARRAY, "tracefs_symbol", sizeof(u32), size, 1, 0, &d);
	if (buffer_fd < 0)
		return buffer_fd;
	routine(&c, "symbol_list", CONTEXT, ARG_MEMORY(buffer_fd));
	program = iterator_link(&c, "tracefs_symbols", "bpf_iter_ksym", &d);
	return program < 0 ? program : iterator_open(program, NULL);
}

const struct symbol_readers quick_symbol_readers = { ksyms_iterator_open, hooks_read };

static int multi_trial_attach(const struct shared *trial, bool at_return, struct diag *d)
{
	const struct program_kind kind = { "tracefs_check", BPF_PROG_TYPE_KPROBE,
					   .attach_type = BPF_TRACE_KPROBE_MULTI };
	const struct multi_link link = { kind.attach_type, at_return, 1,
					 .names = &(const char *){ ARCH_SYSCALL_PREFIX "getsid" } };
	struct code c = {};
	int program __cleanup(fd_close) = -1, fd;

	routine(&c, at_return ? "multi_trial_return" : "multi_trial_enter", CONTEXT,
		ARG_MEMORY(trial->fd), ARG_NUMBER((u64)trial->memory),
		ARG_NUMBER(arch_argument_offset(0)));
	program = program_link(&c, 0, &kind, d);
	if (program < 0)
		return program;
	fd = multi_link_make(program, &link);
	return fd < 0 ? system_refused(d, fd, "cannot try a kprobe-multi link") : fd;
}

/*
 * On x86-64 the stack pointer is unset or wrong from Linux 6.14 to some 6.18, but the context is on
 * the stack. That is preferred on any kernel, since an unset register can be right by chance.
 */
int return_frame_measure(u64 *distance, struct diag *d)
{
	struct shared trial __cleanup(shared_close) = {};
	int entry_link __cleanup(fd_close) = -1, return_link __cleanup(fd_close) = -1;
	struct multi_trial seen;

	if (shared_open(&trial, "tracefs_check", sizeof(seen), d))
		return diag_code(d);
	entry_link = multi_trial_attach(&trial, false, d);
	return_link = entry_link < 0 ? entry_link : multi_trial_attach(&trial, true, d);
	if (return_link < 0)
		return return_link;
	syscall(SYS_getsid, trial.memory);
	seen = *(struct multi_trial *)trial.memory;
	if (!seen.return_context)
		return diag_fail(d, EIO, 0,
				 "the kernel ran no hook of a kprobe-multi link; "
				 "is the sysctl kernel.ftrace_enabled 0?");
	if (seen.entry_sp - seen.return_context < CONTEXT_REACH)
		*distance = seen.entry_sp - seen.return_context;
	else if (seen.return_sp != seen.entry_sp + ARCH_RETURN_POPS)
		return diag_fail(d, EOPNOTSUPP, 0,
				 "a call tree needs the stack pointer at a return, "
				 "which this kernel's kprobe-multi does not give");
	return 0;
}
