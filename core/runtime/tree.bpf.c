// SPDX-License-Identifier: GPL-2.0-only
/*
 * Adds one entry or return to its task's tree; bpf/trees.h has the protocol. bpf_loop() gives it
 * further rounds only to close the calls whose returns the kernel has missed.
 *
 * A tree that runs out of room goes on keeping the calls that explain most: those that fail or are
 * slow, with their callers. The others become gaps.
 */
#include "bpf/trees.h"
#include "runtime/field.h"

/* This much room is kept for calls that fail or are slow. */
#define RESERVE (LIMIT_TREE_CALLS / 4)
/* A call is slow if it took this part of the tree's time so far. */
#define SLOW_SHARE 16
/* Every kernel stack has a size between these two. */
#define STACK_LEAST 16384
#define STACK_MOST 32768

INLINE u64 bounded(u64 index, u64 count)
{
	opaque(index);
	return index & (count - 1);
}

INLINE struct open_call *open_at(struct tree *t, u64 depth)
{
	return &t->open[bounded(depth, LIMIT_TREE_DEPTH + 1)];
}

INLINE struct call *call_at(struct tree *t, u64 index)
{
	return &t->calls[bounded(index, LIMIT_TREE_CALLS)];
}

/* Returns 0 for a task that has died. */
INLINE u64 stack_of(u64 owner)
{
	return kernel_word((owner & ~CONTEXT_MASK) + LINKED(host, task.stack));
}

INLINE u64 way(u64 owner, u64 i)
{
	return bounded(((owner & ~CONTEXT_MASK) * GOLDEN_RATIO >> 32) * TREE_WAYS + i, LIMIT_TREES);
}

/* This has no branch, so that the verifier follows one path and not nine. */
INLINE u64 tree_find(const struct trees *all, u64 owner)
{
	u64 number = NO_TREE;

	for (int i = 0; i < TREE_WAYS; i++) {
		u64 difference = all->owners[way(owner, i)] ^ owner, is_other = -difference;

		opaque(is_other);
		is_other = (is_other | difference) >> 63;
		opaque(is_other);
		number ^= (number ^ way(owner, i)) & (is_other - 1);
	}
	return number;
}

/* Claims a free tree, or the tree of a task that has died inside the root. */
INLINE u64 tree_claim(const struct tree_arguments *a, u64 owner)
{
	ROLLED
	for (int i = 0; i < TREE_WAYS; i++) {
		u64 *place = &a->all->owners[way(owner, i)], former = *place;

		if ((!former || !stack_of(former)) &&
		    __sync_val_compare_and_swap(place, former, owner) == former)
			break;
	}
	return tree_find(a->all, owner);
}

INLINE void call_add(struct tree *t, struct call call)
{
	if (t->count < LIMIT_TREE_CALLS)
		*call_at(t, t->count++) = call;
}

/* Adds a gap among the calls that the innermost open call makes. */
INLINE void gap_add(struct tree *t, u64 calls, u64 duration)
{
	struct call *last = call_at(t, t->count - 1);

	if (t->count && last->kind == CALL_GAP && last->depth == t->depth) {
		last->result += calls;
		last->duration += duration;
		return;
	}
	call_add(t, (struct call){ 0, calls, CALL_GAP, t->depth, duration });
}

/* Each open call needs room for itself and for one gap. */
INLINE bool has_room(const struct tree *t, u64 used, u64 reserve)
{
	return used + 2 * (t->depth + 1) + reserve <= LIMIT_TREE_CALLS;
}

INLINE void call_open(struct tree *t, const struct tree_arguments *a)
{
	if (t->depth > a->deepest) {
		/* With no "do depth", what is too deep counts as not shown. */
		if (a->deepest == LIMIT_TREE_DEPTH)
			gap_add(t, 1, 0);
		return;
	}
	*open_at(t, t->depth) =
		(struct open_call){ a->function,     a->frame, bpf_ktime_get_ns(),
				    t->calls_seen++, t->count, has_room(t, t->count, RESERVE) };
	t->depth++;
}

INLINE void call_close(struct tree *t, u64 kind, s64 result)
{
	const struct open_call *call = open_at(t, --t->depth);
	u64 now = bpf_ktime_get_ns(), duration = kind == CALL_UNFINISHED ? 0 : now - call->start;
	bool explains = call_is_error(kind, result) ||
			duration * SLOW_SHARE > now - t->open[0].start;

	if (call->is_kept || (explains && has_room(t, call->first, 0))) {
		call_add(t, (struct call){ call->function, result, kind, t->depth, duration });
		open_at(t, t->depth - 1)->is_kept = true;
		return;
	}
	t->count = call->first;
	gap_add(t, t->calls_seen - call->calls_before, duration);
}

/* The first moments of an interrupt count as the task's, but are on another stack. */
INLINE bool is_inside(const struct tree *t, u64 frame)
{
	return t->depth && frame >= t->stack_floor && frame <= t->open[0].frame;
}

/* Begins a tree, unless the call is inside one, whose number it then returns. */
INLINE u64 root_enter(const struct tree_arguments *a, u64 owner, u64 number)
{
	u64 thread = bpf_get_current_pid_tgid(), stack = stack_of(owner);
	bool is_on_task_stack = a->frame - stack < STACK_MOST;
	struct tree *t = &a->all->trees[bounded(number, LIMIT_TREES)];

	if (number == NO_TREE)
		number = tree_claim(a, owner);
	else if (t->thread == thread && a->frame != t->open[0].frame && is_inside(t, a->frame))
		return number;
	else if (a->context == IN_TASK && !is_on_task_stack)
		return NO_TREE;
	if (number == NO_TREE)
		return number;
	t = &a->all->trees[bounded(number, LIMIT_TREES)];
	t->stack_floor = is_on_task_stack ? stack : a->frame - STACK_LEAST;
	t->thread = thread;
	t->depth = t->count = t->calls_seen = 0;
	call_open(t, a);
	return NO_TREE;
}

INLINE s64 result_of(const struct tree_arguments *a)
{
	u64 kind = (u8)a->form, unused = a->form >> FORM_SHIFT & 63, bits = a->result << unused;

	if (kind == CALL_OF_SIGNED || kind == CALL_OF_NARROW)
		return (s64)bits >> unused;
	return bits >> unused;
}

long tree_step(u32 round, struct tree_arguments *a)
{
	u64 owner = a->task + a->context, number = tree_find(a->all, owner);
	u64 kind = CALL_UNFINISHED;
	const struct open_call *top;
	s64 result = 0;
	struct tree *t;

	if (a->event == (TREE_ENTRY | TREE_AT_ROOT))
		number = root_enter(a, owner, number);
	if (number == NO_TREE)
		return STOP;
	t = &a->all->trees[bounded(number, LIMIT_TREES)];
	if (!is_inside(t, a->frame))
		return STOP;
	/* The return of a call that is too deep need not be hooked. */
	if ((a->event & TREE_RETURN) || t->depth <= a->deepest)
		a->answer = INNER_CALL;
	top = open_at(t, t->depth - 1);

	/* A tail call has the frame of its caller. */
	if (top->frame >= a->frame && !(a->event & TREE_RETURN)) {
		call_open(t, a);
		return STOP;
	}
	if (top->frame == a->frame && top->function == a->function) {
		kind = (u8)a->form;
		result = result_of(a);
	} else if (top->frame >= a->frame && t->depth > a->deepest) {
		return STOP;
	} else if (top->frame > a->frame || t->depth == 1) {
		/* The entry of the returning call was missed. */
		gap_add(t, 1, 0);
		return STOP;
	}
	call_close(t, kind, result);
	if (!t->depth)
		a->answer = number;
	return kind == CALL_UNFINISHED ? GO_ON : STOP;
}

/* Returns the answer. The emitter has filled in the function, frame, result and form. */
u64 tree_event(struct tree_arguments *a, struct trees *all, u64 event, u64 deepest)
{
	a->all = all;
	a->event = event;
	a->deepest = deepest;
	a->answer = NO_TREE;
	a->task = bpf_get_current_task();
	a->context = context_now();
	bpf_loop(TREE_ROUNDS, tree_step, a, 0);
	return VOLATILE(a->answer);
}

/* Most calls come from tasks that own no tree in any context, so this test is kept cheap. */
u64 tree_is_owned(const struct trees *all)
{
	u64 task = bpf_get_current_task();
	u64 row = bounded(way(task, 0) / TREE_WAYS, LIMIT_TREES / TREE_WAYS);
	const u64 *owners = &all->owners[row * TREE_WAYS];

	UNROLLED
	for (int i = 0; i < TREE_WAYS; i++)
		if ((owners[i] ^ task) <= CONTEXT_MASK)
			return true;
	return false;
}

/* Stores a tree as the linked field: all of it or nothing, since the root comes last. */
void field_tree(struct scratch *s, const struct trees *all, u64 number)
{
	const struct tree *tree = &all->trees[number];
	struct store t = linked_field(s, 0);
	u64 at = VOLATILE(s->cursor), size = tree->count * sizeof(struct call);

	opaque(size);
	if (at > t.capacity - sizeof(tree->calls) || size > sizeof(tree->calls))
		return;
	bpf_probe_read_kernel(record_fields(s) + at, size, tree->calls);
	store_end(&t, size, sizeof(tree->calls), 1);
}

/* The exchange is a barrier, so that the tree's next owner finds the copy done. */
void tree_release(struct trees *all, u64 number)
{
	__sync_lock_test_and_set(&all->owners[number], 0);
}
