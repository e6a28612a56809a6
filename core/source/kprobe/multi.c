// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "kernel/arch/arch.h"
#include "kernel/system.h"
#include "source/kprobe/multi.h"

/* A context that is this near to a call's frame is on its stack, at a fixed distance. */
#define CONTEXT_REACH 1024

/* What the two programs of a trial saw of one call. */
struct trial {
	u64 task, entry_sp, return_sp, return_context;
};

#define IN_TRIAL(member) ((int)offsetof(struct trial, member))

static bool has_pool(struct kernel *kernel)
{
	struct diag ignored;

	return kernel_offset(kernel, "fprobe", "rethook", &ignored) >= 0;
}

size_t return_pool_bytes(const struct attacher *attacher, size_t functions)
{
	size_t cpus = attacher->maps->host->cpu_count, bytes = 0;
	size_t slots = max(functions, 1) * cpus * SLOTS_PER_FUNCTION_AND_CPU;

	kernel_lock(attacher->kernel);
	if (has_pool(attacher->kernel))
		bytes = slots * RETURN_SLOT_BYTES;
	/* Each CPU's part of an objpool can hold all of the slots, rounded up to a power of two. */
	if (bytes && kernel_struct(attacher->kernel, "objpool_head").btf)
		bytes += cpus * sizeof(u64) << (64 - __builtin_clzl(slots - 1));
	kernel_unlock(attacher->kernel);
	return bytes;
}

bool multi_has_registers(struct kernel *kernel, const struct plan *plan, bool is_return)
{
	u64 given = REGISTER_BIT(ARCH_IP) | REGISTER_BIT(ARCH_FP);

	given |= is_return ? REGISTER_BIT(ARCH_RETVAL) : REGISTER_BIT(ARCH_SP);
	for (u32 i = 0; !is_return && i < ARCH_REGISTER_ARGS; i++)
		given |= REGISTER_BIT(arch_argument_offset(i));
	return !(plan->registers & ~given) || has_pool(kernel);
}

/* Both have the context in R6, the trial in R7 and the task in R8. */
static void emit_trial_entry(struct code *c, const struct shared *trial, label done)
{
	int word = frame_alloc(c, 8);

	/* The trial's own call has its address for an argument. */
	load(c, 8, R3, R6, arch_argument_offset(0));
	lea(c, R3, R3, arch_argument_offset(0));
	lea(c, R1, FP, word);
	set(c, R2, 8);
	call(c, BPF_FUNC_probe_read_kernel);
	load(c, 8, R1, FP, word);
	set(c, R2, (u64)trial->memory);
	jump_if(c, BPF_JNE, R1, R2, done);
	store(c, 8, R7, IN_TRIAL(task), R8);
	load(c, 8, R1, R6, ARCH_SP);
	store(c, 8, R7, IN_TRIAL(entry_sp), R1);
}

static void emit_trial_return(struct code *c, label done)
{
	load(c, 8, R1, R7, IN_TRIAL(task));
	jump_if(c, BPF_JNE, R1, R8, done);
	load(c, 8, R1, R6, ARCH_SP);
	store(c, 8, R7, IN_TRIAL(return_sp), R1);
	store(c, 8, R7, IN_TRIAL(return_context), R6);
}

/* Returns the link. */
static int trial_attach(const struct shared *trial, u32 flags, struct diag *d)
{
	static const struct program_kind kind = { "tracefs_check", BPF_PROG_TYPE_KPROBE,
						  .attach_type = BPF_TRACE_KPROBE_MULTI };
	const char *function = ARCH_SYSCALL_PREFIX "getsid";
	LIBBPF_OPTS(bpf_link_create_opts, options, .kprobe_multi.flags = flags,
		    .kprobe_multi.cnt = 1, .kprobe_multi.syms = &function);
	struct code code = {}, *c = &code;
	label done = label_new(c);
	int program, link;

	alu(c, BPF_MOV, R6, R1);
	map_address(c, R7, trial->fd, 0);
	call(c, BPF_FUNC_get_current_task);
	alu(c, BPF_MOV, R8, R0);
	if (flags & BPF_F_KPROBE_MULTI_RETURN)
		emit_trial_return(c, done);
	else
		emit_trial_entry(c, trial, done);
	label_here(c, done);
	leave(c, 0);
	program = code_load(c, &kind, d);
	if (program < 0)
		return program;
	link = bpf_link_create(program, 0, BPF_TRACE_KPROBE_MULTI, &options);
	close(program);
	return link < 0 ? system_refused(d, link, "cannot try a kprobe-multi link") : link;
}

static int trial_run(struct trial *out, struct diag *d)
{
	struct shared trial = {};
	int entry_link, return_link, ret;

	if (shared_open(&trial, "tracefs_check", sizeof(*out), d))
		return diag_code(d);
	entry_link = trial_attach(&trial, 0, d);
	return_link = entry_link < 0 ? entry_link :
				       trial_attach(&trial, BPF_F_KPROBE_MULTI_RETURN, d);
	ret = min(return_link, 0);
	if (!ret) {
		syscall(SYS_getsid, trial.memory);
		*out = *(struct trial *)trial.memory;
	}
	if (!ret && !out->return_context)
		ret = diag_fail(d, EIO, 0,
				"the kernel ran no hook of a kprobe-multi link; "
				"is the sysctl kernel.ftrace_enabled 0?");
	fd_close(&return_link);
	fd_close(&entry_link);
	shared_close(&trial);
	return ret;
}

/*
 * On x86-64 the stack pointer is unset or wrong from Linux 6.14 to some 6.18, but the context is on
 * the stack. That is preferred on any kernel, since an unset register can be right by chance.
 */
int return_frame_correct(struct kernel *kernel, struct hook *hook, struct diag *d)
{
	static const struct node context = { .kind = NODE_CONTEXT };
	/* The verifier lets us compute with a pointer once it has been swapped. */
	static const struct node swapped = { NODE_SWAP, &context, .size = 8 };
	static const struct node address = { NODE_SWAP, &swapped, .size = 8 };
	static struct node distance = { .kind = NODE_CONSTANT };
	static const struct node frame = { NODE_ARITHMETIC, &address, &distance,
					   .opcode = BPF_ADD };
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct trial seen;
	int ret = 0;

	if (has_pool(kernel))
		return 0;
	pthread_mutex_lock(&lock);
	if (!seen.return_context) {
		ret = trial_run(&seen, d);
		distance.number = seen.entry_sp - seen.return_context;
	}
	pthread_mutex_unlock(&lock);
	if (ret)
		return ret;
	if (distance.number < CONTEXT_REACH)
		hook->return_frame = &frame;
	else if (seen.return_sp != seen.entry_sp + ARCH_RETURN_POPS)
		return diag_fail(d, EOPNOTSUPP, 0,
				 "a call tree needs the stack pointer at a return, "
				 "which this kernel's kprobe-multi does not give");
	return 0;
}
