// SPDX-License-Identifier: GPL-2.0-only
/* Emits the calls of runtime/tree.bpf.c, and the programs on the functions that trees follow. */
#include "compile/emitter.h"

#define ARGUMENT(member) ((int)offsetof(struct tree_arguments, member))

void emit_frame(struct emitter *e, bool at_return, label fault)
{
	emit_value(e, at_return ? e->hook->return_frame : e->hook->entry_frame, fault);
	lea(&e->code, R0, R0, at_return ? e->hook->return_frame_bias : 0);
}

void emit_tree_step(struct emitter *e, enum tree_event event, const struct node *form)
{
	static const struct node zero = { .kind = NODE_CONSTANT };
	const struct hook *hook = e->hook;
	struct code *c = &e->code;
	int at = frame_alloc(c, sizeof(struct tree_arguments));

	emit_put(e, FP, at + ARGUMENT(function), hook->site ?: &zero, NO_LABEL);
	emit_frame(e, form, NO_LABEL);
	store(c, 8, FP, at + ARGUMENT(frame), R0);
	emit_put(e, FP, at + ARGUMENT(result), form && hook->returned ? hook->returned : &zero,
		 NO_LABEL);
	emit_put(e, FP, at + ARGUMENT(form), form ?: &zero, NO_LABEL);
	routine(c, "tree_event", ARG_ADDRESS(FP, at), ARG_MEMORY(hook->trees_fd), ARG_NUMBER(event),
		ARG_NUMBER(e->actions->depth ?: LIMIT_TREE_DEPTH));
	frame_free(c, sizeof(struct tree_arguments));
}

int program_load_via(const struct program_spec *spec, enum via_part part, struct diag *d)
{
	static const struct node cookie = { NODE_CONTEXT_HELPER,
					    .number = BPF_FUNC_get_attach_cookie };
	struct emitter e = emitter_of_spec(spec);
	struct code *c = &e.code;
	label entry = label_new(c), no_tree = label_new(c);

	e.word = frame_alloc(c, 8);
	frame_touch(c);
	alu(c, BPF_MOV, CONTEXT, R1);
	routine(c, "tree_is_owned", ARG_MEMORY(spec->hook->trees_fd));
	jump_if_imm(c, BPF_JEQ, R0, false, no_tree);
	if (part == VIA_SESSION) {
		/* Some kernels want the context. */
		alu(c, BPF_MOV, R1, CONTEXT);
		call_kernel(c, spec->hook->is_return_id);
		alu_imm(c, BPF_AND, R0, 1);
		jump_if_imm(c, BPF_JEQ, R0, 0, entry);
	} else if (part == VIA_ENTRY) {
		jump(c, entry);
	}
	emit_tree_step(&e, TREE_RETURN, &cookie);
	leave(c, 0);
	label_here(c, entry);
	emit_tree_step(&e, TREE_ENTRY, NULL);
	jump_if_imm(c, BPF_JEQ, R0, NO_TREE, no_tree);
	leave(c, 0);
	/* A session program that returns 1 at the entry is not run at the return. */
	label_here(c, no_tree);
	return program_link(c, 1, &spec->hook->kind, d);
}
