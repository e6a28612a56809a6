// SPDX-License-Identifier: GPL-2.0-only
/* bpf/programs.h loads these programs of the daemon's own. Each gets the context first. */
#include "kernel/ksym_packed.h"
#include "kernel/module_name.h"
#include "runtime/task.h"

/* This is from <linux/binfmts.h>. */
#define BINPRM_FLAGS_ENFORCE_NONDUMP 1
/* Most symbols' names end within this many bytes. */
#define SHORT_NAME 48

/* An iterator over tasks or symbols gets this context. Its meta starts with the output file. */
struct iteration {
	void **meta;
	const void *item;
};

/* A forked child joins the set if its parent is in it, or is the spawner where one is given. */
void fork_follow(const u64 *parent_and_child, struct pid_set *set, u64 spawner)
{
	u64 child = (u32)KERNEL_MEMBER(parent_and_child[1], task_struct, tgid);
	u64 parent = bpf_get_current_pid_tgid() >> 32;

	/* A new thread changes nothing. */
	if (child == parent)
		return;
	if (spawner ? parent == spawner : pid_is_in(set, parent))
		__sync_fetch_and_or(pid_word(set, child), 1ULL << child % 64);
	else /* The last owner of that id may have been in the set. */
		__sync_fetch_and_and(pid_word(set, child), ~(1ULL << child % 64));
}

/* An exec drops a task's perf events if its ids differ, or if it may not read its program. */
INLINE bool exec_drops_events(u64 task, u64 binprm)
{
	u64 cred = KERNEL_MEMBER(task, task_struct, cred);

	/* Each user id is followed by its group id, so a word has both. */
	return (KERNEL_MEMBER(binprm, linux_binprm, interp_flags) & BINPRM_FLAGS_ENFORCE_NONDUMP) ||
	       KERNEL_MEMBER(cred, cred, uid) != KERNEL_MEMBER(cred, cred, euid);
}

/* Runs at an exec, and wakes the daemon if a process of the set has lost its perf events. */
void exec_follow(const u64 *task_id_and_binprm, struct pid_set *set)
{
	struct host_state *state = LINKED_MEMORY(host, state.fd);
	volatile u8 *guard;
	u64 nothing = 0;

	if (!pid_is_in(set, bpf_get_current_pid_tgid() >> 32) ||
	    !exec_drops_events(task_id_and_binprm[0], task_id_and_binprm[2]))
		return;
	__sync_fetch_and_add(&state->escapes, 1);
	guard = guard_take();
	if (!guard)
		return;
	/* The flag keeps the ring from filling before the daemon has answered. */
	if (!__sync_lock_test_and_set(&state->alarmed, true))
		bpf_ringbuf_output(LINKED_MAP(host, alarm_fd), &nothing, sizeof(nothing),
				   BPF_RB_FORCE_WAKEUP);
	guard_give(guard);
}

/* Runs when a cgroup is made, before a task can be in it, and when one is removed. */
void cgroup_announce(const u64 *cgroup_and_path, void *ring, u64 is_removal)
{
	struct host_state *state = LINKED_MEMORY(host, state.fd);
	u64 cgroup = cgroup_and_path[0];
	struct cgroup_event *event = NULL;
	volatile u8 *guard;

	/* The hierarchies of version 1 have a number, and ids of their own. */
	if ((u32)KERNEL_MEMBER(KERNEL_MEMBER(cgroup, cgroup, root), cgroup_root, hierarchy_id))
		return;
	guard = guard_take();
	if (guard) {
		event = bpf_ringbuf_reserve(ring, sizeof(*event), 0);
		guard_give(guard);
	}
	if (event) {
		event->id = KERNEL_MEMBER(KERNEL_MEMBER(cgroup, cgroup, kn), kernfs_node, id);
		event->is_removal = is_removal;
		bpf_probe_read_kernel_str(event->path, sizeof(event->path),
					  (void *)cgroup_and_path[1]);
		bpf_ringbuf_submit(event, BPF_RB_FORCE_WAKEUP);
	} else {
		state->cgroups_dropped = true;
	}
	__sync_fetch_and_add(&state->cgroup_events, 1);
}

/* Runs when a module is freed, and so before another can take its name or its addresses. */
void unload_count(const u64 *module, struct unload_counts *counts, u64 hash)
{
	u64 name[MODULE_NAME_WORDS] = {};

	bpf_probe_read_kernel_str(name, sizeof(name),
				  (void *)(*module + KERNEL_OFFSET(module, name)));
	if (!hash || module_name_hash(name) == hash)
		__sync_fetch_and_add(&counts->unloads, 1);
}

/* Lists a task's process id in the initial namespace. */
void pid_list(const struct iteration *i)
{
	const void *task = i->item;
	u32 pid;

	if (!task)
		return;
	bpf_probe_read_kernel(&pid, sizeof(pid), task + KERNEL_OFFSET(task_struct, tgid));
	bpf_seq_write(*i->meta, &pid, sizeof(pid));
}

/* Stores the address of each CPU's preempt_count, which is at that offset of the variable. */
void preempt_counts_store(const void *variable, u64 offset)
{
	struct host_state *state = LINKED_MEMORY(host, state.fd);

	ROLLED
	for (u64 cpu = 0; cpu < LINKED(host, cpu_count); cpu++) {
		const void *own = bpf_per_cpu_ptr(variable, cpu);

		if (!own)
			continue;
		/* In the map, the verifier forgets that the address is a pointer. */
		VOLATILE(state->preempt_counts[cpu]) = (u64)own;
		VOLATILE(state->preempt_counts[cpu]) += offset;
	}
}

/* Copies by whole words, since the helper for strings would cost as much as all the rest. */
INLINE u64 symbol_name_copy(char *to, const void *name)
{
	UNROLLED
	for (u64 at = 0; at < SHORT_NAME; at += sizeof(u64)) {
		u64 word = *(const u64 *)(name + at);

		*(u64 *)(to + at) = word;
		/* A top bit that only the borrow has set shows a NUL. */
		if ((word - 0x0101010101010101) & ~word & 0x8080808080808080)
			return at + sizeof(u64);
	}
	return SHORT_NAME + bpf_probe_read_kernel_str(to + SHORT_NAME, KSYM_NAME_MAX - SHORT_NAME,
						      name + SHORT_NAME);
}

/* Lists a symbol of the kernel. The buffer is a map, since a name can fill the whole stack. */
void symbol_list(const struct iteration *i, void *buffer)
{
	struct ksym_packed *out = __builtin_assume_aligned(buffer, sizeof(u64));
	const char *symbol = i->item, *module;
	char *names = (char *)(out + 1);
	u64 name_size, module_size = 0, address = 0;

	if (!symbol)
		return;
	if (*(const int *)(symbol + KERNEL_OFFSET(kallsym_iter, show_value)))
		address = *(const u64 *)(symbol + KERNEL_OFFSET(kallsym_iter, value));
	out->address = address;
	out->type = symbol[KERNEL_OFFSET(kallsym_iter, type)];
	name_size = symbol_name_copy(names, symbol + KERNEL_OFFSET(kallsym_iter, name));
	if (name_size > KSYM_NAME_MAX)
		return;
	module = symbol + KERNEL_OFFSET(kallsym_iter, module_name);
	if (*module)
		module_size = bpf_probe_read_kernel_str(names + name_size, KSYM_MODULE_MAX, module);
	if (module_size > KSYM_MODULE_MAX)
		return;
	out->name_size = name_size;
	out->module_size = module_size;
	bpf_seq_write(*i->meta, out, sizeof(*out) + name_size + module_size);
}

/* Copies memory of the kernel for the daemon. What cannot be read gives zeros. */
void memory_peek(const struct peek *asked, u8 *out)
{
	struct peek own = *asked;
	u64 base = 0, size = own.size;

	if (*own.symbol)
		bpf_kallsyms_lookup_name((char *)own.symbol, sizeof(own.symbol), 0, &base);
	opaque(size);
	if (size <= PEEK_MAX)
		bpf_probe_read_kernel(out, size, (void *)(base + own.address));
}

/* The trial's own system call has the token as its first argument. */
void multi_trial_enter(const void *registers, struct multi_trial *trial, u64 token,
		       u64 first_offset)
{
	if (kernel_word(kernel_word((u64)registers + first_offset) + first_offset) != token)
		return;
	trial->task = bpf_get_current_task();
	trial->entry_sp = *(const u64 *)(registers + ARCH_SP);
}

void multi_trial_return(const void *registers, struct multi_trial *trial)
{
	if (trial->task != bpf_get_current_task())
		return;
	trial->return_sp = *(const u64 *)(registers + ARCH_SP);
	trial->return_context = (u64)registers;
}
