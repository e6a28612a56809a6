// SPDX-License-Identifier: GPL-2.0-only
/* Calls of tree.bpf.c, and the programs on the functions that a tree passes through. */
#include "bpf/features.h"
#include "bpf/trees.h"
#include "compile/emitter.h"

#define ARGUMENT(member) ((int)offsetof(struct tree_arguments, member))

/* tree.bpf.c, compiled. */
extern const unsigned char tree_object[];
extern const unsigned long tree_object_size;

static void emit_argument(struct emitter *e, int at, const struct node *n)
{
	if (n)
		emit_value(e, n, NO_LABEL);
	else
		set(&e->code, R0, 0);
	store(&e->code, 8, FP, at, R0);
}

/* Leaves the answer in R0. The form is NULL at an entry. */
static void emit_step(struct emitter *e, enum tree_event event, const struct node *form)
{
	const struct hook *hook = e->hook;
	struct code *c = &e->code;
	int at = frame_alloc(c, sizeof(struct tree_arguments));

	map_address(c, R1, hook->trees_fd, 0);
	store(c, 8, FP, at + ARGUMENT(all), R1);
	store_imm(c, 8, FP, at + ARGUMENT(event), event);
	call(c, BPF_FUNC_get_current_task);
	store(c, 8, FP, at + ARGUMENT(task), R0);
	emit_context(e);
	store(c, 8, FP, at + ARGUMENT(context), R0);
	emit_argument(e, at + ARGUMENT(function), hook->site);
	emit_argument(e, at + ARGUMENT(frame), form ? hook->return_frame : hook->entry_frame);
	emit_argument(e, at + ARGUMENT(result), form ? hook->returned : NULL);
	emit_argument(e, at + ARGUMENT(form), form);
	store_imm(c, 8, FP, at + ARGUMENT(deepest), (s32)(e->actions->depth ?: LIMIT_TREE_DEPTH));
	store_imm(c, 8, FP, at + ARGUMENT(stack_offset), e->host->task.stack);
	store_imm(c, 8, FP, at + ARGUMENT(answer), NO_TREE);
	callback_repeat(c, CALLBACK_TREE, TREE_ROUNDS, at);
	load(c, 8, R0, FP, at + ARGUMENT(answer));
	frame_free(c, sizeof(struct tree_arguments));
}

void emit_tree_begin(struct emitter *e)
{
	emit_step(e, TREE_ENTRY | TREE_AT_ROOT, NULL);
}

void emit_tree_end(struct emitter *e, label inner)
{
	const struct node form = { NODE_CONSTANT, .number = e->plan->result_form };
	struct code *c = &e->code;

	e->tree = frame_alloc(c, 8);
	emit_step(e, TREE_RETURN | TREE_AT_ROOT, &form);
	jump_if_imm(c, BPF_JGT, R0, NO_TREE, inner);
	store(c, 8, FP, e->tree, R0);
}

/* Leaves in R3 that offset of the element of this hit's tree, in an array of the struct trees. */
static void emit_element(struct emitter *e, size_t offset, size_t size)
{
	struct code *c = &e->code;

	load(c, 8, R2, FP, e->tree);
	alu_imm(c, BPF_MUL, R2, (s32)size);
	map_address(c, R3, e->hook->trees_fd, offset);
	alu(c, BPF_ADD, R3, R2);
}

void emit_tree_calls(struct emitter *e, label too_many)
{
	struct code *c = &e->code;

	emit_element(e, offsetof(struct trees, trees), sizeof(struct tree));
	load(c, 4, R2, R3, offsetof(struct tree, count));
	jump_if_imm(c, BPF_JGT, R2, LIMIT_TREE_CALLS, too_many);
	alu_imm(c, BPF_MUL, R2, sizeof(struct call));
	alu_imm(c, BPF_ADD, R3, offsetof(struct tree, calls));
}

void emit_tree_release(struct emitter *e)
{
	emit_element(e, offsetof(struct trees, owners), sizeof(u64));
	/* A barrier, so that the next owner finds the copy done. */
	set(&e->code, R1, 0);
	atomic(&e->code, BPF_XCHG, R3, 0, R1);
}

void emit_tree_callback(struct code *c)
{
	if (callback_here(c, CALLBACK_TREE))
		code_import_object(c, tree_object, tree_object_size);
}

/* Most calls are of tasks that have no tree, and are to cost as little as they can. */
static void emit_owner_test(struct emitter *e, label none)
{
	struct code *c = &e->code;
	label found = label_new(c);

	call(c, BPF_FUNC_get_current_task);
	set(c, R1, GOLDEN_RATIO);
	alu(c, BPF_MUL, R1, R0);
	bits_take(c, R1, 32, __builtin_ctz(LIMIT_TREES / TREE_WAYS), false);
	alu_imm(c, BPF_MUL, R1, TREE_WAYS * sizeof(u64));
	map_address(c, R2, e->hook->trees_fd, offsetof(struct trees, owners));
	alu(c, BPF_ADD, R2, R1);
	for (int i = 0; i < TREE_WAYS; i++) {
		load(c, 8, R1, R2, i * (int)sizeof(u64));
		alu(c, BPF_XOR, R1, R0);
		jump_if_imm(c, BPF_JLE, R1, CONTEXT_MASK, found);
	}
	jump(c, none);
	label_here(c, found);
}

int program_load_via(const struct program_spec *spec, enum via_part part, struct diag *d)
{
	static const struct node cookie = { NODE_CONTEXT_HELPER,
					    .number = BPF_FUNC_get_attach_cookie };
	struct emitter e = emitter_for(spec->maps, spec->hook, spec->plan->actions);
	struct code *c = &e.code;
	label entry = label_new(c), no_tree = label_new(c);

	e.word = frame_alloc(c, 8);
	frame_touch(c);
	alu(c, BPF_MOV, CONTEXT, R1);
	emit_owner_test(&e, no_tree);
	if (part == VIA_SESSION) {
		/* Some kernels want the context. */
		alu(c, BPF_MOV, R1, CONTEXT);
		call_kernel(c, spec->hook->is_return_id);
		alu_imm(c, BPF_AND, R0, 1);
		jump_if_imm(c, BPF_JEQ, R0, 0, entry);
	} else if (part == VIA_ENTRY) {
		jump(c, entry);
	}
	emit_step(&e, TREE_RETURN, &cookie);
	leave(c, 0);
	label_here(c, entry);
	emit_step(&e, TREE_ENTRY, NULL);
	jump_if_imm(c, BPF_JEQ, R0, NO_TREE, no_tree);
	leave(c, 0);
	/* A session then has no return. */
	label_here(c, no_tree);
	leave(c, 1);
	emit_tree_callback(c);
	return code_load_or_name_lack(e.host->kernel, c, &spec->hook->kind, d);
}
