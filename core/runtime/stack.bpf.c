// SPDX-License-Identifier: GPL-2.0-only
/* Stores a stack as the linked field of a record. */
#include "runtime/field.h"

/* Returns a number that differs for each process and each exec, or 0 if the kernel has no BTF. */
INLINE u64 program_id(void)
{
	void *task;

	if (!LINKED(host, task.tgid))
		return 0;
	task = bpf_get_current_task_btf();
	return TASK_MEMBER(u64, TASK_MEMBER(void *, task, leader), start_time) +
	       TASK_MEMBER(u32, task, exec_count);
}

/*
 * Returns the process's id as the daemon knows it, or 0 for one of another pid namespace. In a
 * table's key or a span's entry, the upper half tells the programs of one id apart.
 */
u64 process_id(u64 is_kept)
{
	struct bpf_pidns_info local;
	u64 id;

	if (LINKED(host, pid_namespace.inode)) {
		bpf_get_ns_current_pid_tgid(LINKED(host, pid_namespace.device),
					    LINKED(host, pid_namespace.inode), &local,
					    sizeof(local));
		id = local.tgid;
	} else {
		id = bpf_get_current_pid_tgid() >> 32;
	}
	return is_kept ? id | program_id() << 32 : id;
}

/*
 * Stores a stack by the kernel's own walk, which in user code follows frame pointers. A user stack
 * starts with the process. The link is an address to return to that is not on the stack yet, and at
 * a return the caller takes the place of the first frame. The bits of "given" say which of these
 * the emitter has passed. The type is the program's if the stack may be walked by ORC, or else 0.
 */
void field_stack(struct scratch *s, void *context, const struct stack_extras *extras, u64 given,
		 u64 type)
{
	u64 lead = given & STACK_HAS_PROCESS ? 1 : 0, gap = given & STACK_HAS_LINK ? 1 : 0;
	struct store t = linked_field(s, 0);
	u64 *words = (u64 *)store_begin(&t), *frames = words + lead;
	long size;

	if (!words)
		return;
	if (lead)
		words[0] = extras->process;
	/* The first test lets the linker drop a walk that needs members which this kernel lacks. */
	if (LINKED(host, orc.shared.fd) && type)
		size = orc_stack(&s->walk, context, type, frames);
	else
		size = bpf_get_stack(context, frames + gap, (LIMIT_FRAMES - gap) * sizeof(u64),
				     lead ? BPF_F_USER_STACK : 0);
	/* A kernel thread has no user stack, and a sample in user mode has no kernel stack. */
	if (size == -EFAULT || (gap && !size))
		return;
	if (size < 0) {
		*t.status = STATUS_FAULT;
		return;
	}
	/* The kernel does not say whether it stopped at the root or at its limit. */
	if (size / sizeof(u64) >= min(LINKED(host, stack_frames), LIMIT_FRAMES - gap))
		*t.status = STATUS_CUT;
	if (gap) {
		frames[0] = frames[1];
		frames[1] = extras->link;
	}
	if (given & STACK_IN_TRAMPOLINE)
		trampoline_link_insert(frames, bpf_get_func_ip(context), extras->link);
	if (given & STACK_HAS_CALLER)
		frames[0] = extras->caller;
	store_end(&t, size + (lead + gap) * sizeof(u64), t.longest, sizeof(u64));
}

INLINE void walk_run(struct walk *w, struct walk_memory *memory)
{
	struct walk_arguments arguments = { w, memory, LINKED_MEMORY(walk, shared.fd),
					    LINKED_MAP(walk, files_fd) };

	bpf_loop(WALK_ROUNDS, walk_step, &arguments, 0);
}

/* Asks the daemon to read the process's files. If that fails, its next walk asks again. */
INLINE void question_send(struct walk *w)
{
	volatile u8 *guard = guard_take();
	struct walk_shared *shared;
	long error = -EBUSY;

	if (guard) {
		error = bpf_ringbuf_output(LINKED_MAP(walk, questions_fd), &w->process, sizeof(u32),
					   0);
		guard_give(guard);
	}
	shared = LINKED_MEMORY(walk, shared.fd);
	if (error)
		shared->processes[w->process % WALK_PROCESSES] = 0;
}

/* Stores a user stack by the rules of its files. The start is an enum walk_start. */
void field_walked_stack(struct scratch *s, u64 process, u64 start)
{
	struct walk *w = &s->walk;
	struct store t;
	u64 count;

	w->process = process;
	w->start = start;
	w->program = program_id();
	walk_run(w, &s->walk_memory);
	if (w->interpreter_pc)
		python_merge(s);
	if (w->has_question)
		question_send(w);
	t = linked_field(s, 0);
	t.space = SPACE_OWN;
	if (w->is_cut)
		*t.status = STATUS_CUT;
	count = w->count;
	/* The frames follow the process, as they do in a record. */
	if (count)
		bytes_store(&t, (u64)&w->process, (1 + count) * sizeof(u64), sizeof(u64));
}

/* The daemon runs this itself, to learn how the kernel knows a file that it has mapped. */
void walk_identify(struct own_walk *own)
{
	walk_run(&own->walk, &own->memory);
}
