// SPDX-License-Identifier: GPL-2.0-only
/* Code that gets a value, or its address, into a register. */
#include "compile/emitter.h"
#include "kernel/arch.h"

void emit_read(struct code *c, enum space space, bool str)
{
	int kernel = str ? BPF_FUNC_probe_read_kernel_str : BPF_FUNC_probe_read_kernel;
	int user = str ? BPF_FUNC_probe_read_user_str : BPF_FUNC_probe_read_user;
	label in_kernel, done;

	if (space != SPACE_BY_ADDRESS) {
		call(c, space == SPACE_USER ? user : kernel);
		return;
	}
	in_kernel = label_new(c);
	done = label_new(c);
	jump_if_imm(c, BPF_JSLT, R3, 0, in_kernel);
	call(c, user);
	jump(c, done);
	label_here(c, in_kernel);
	call(c, kernel);
	label_here(c, done);
}

void emit_read_word(struct emitter *e, enum space space, int size, label fault)
{
	struct code *c = &e->code;

	lea(c, R1, FP, e->word);
	set(c, R2, size);
	emit_read(c, space, false);
	jump_if_imm(c, BPF_JNE, R0, 0, fault);
	load(c, size, R0, FP, e->word);
}

void emit_site(struct emitter *e)
{
	const struct plan *plan = e->plan;
	struct code *c = &e->code;

	if (plan->hook == HOOK_CLOCK) {
		load(c, 8, R0, CONTEXT, ARCH_IP);
	} else if (plan->hook == HOOK_KPROBE && !plan->def->is_return &&
		   !e->maps->kind.attach_type) {
		load(c, 8, R0, CONTEXT, ARCH_IP);
		alu_imm(c, BPF_SUB, R0, ARCH_KPROBE_IP_BIAS);
	} else {
		alu(c, BPF_MOV, R1, CONTEXT);
		call(c, BPF_FUNC_get_func_ip);
	}
}

void emit_comm(struct emitter *e, enum reg base, int offset)
{
	const int size = sizeof(((struct tracefs_record *)0)->comm);
	struct code *c = &e->code;

	if (!e->mount->task.comm) {
		lea(c, R1, base, offset);
		set(c, R2, size);
		call(c, BPF_FUNC_get_current_comm);
		return;
	}
	call(c, BPF_FUNC_get_current_task_btf);
	for (int at = 0; at < size; at += 8) {
		load(c, 8, R1, R0, e->mount->task.comm + at);
		store(c, 8, base, offset + at, R1);
	}
}

/* Not a load from the context: that gives pointers that we may not compute with. */
static void emit_fentry_word(struct emitter *e, int helper, u32 slot)
{
	struct code *c = &e->code;

	store_imm(c, 8, FP, e->word, 0);
	alu(c, BPF_MOV, R1, CONTEXT);
	set(c, R2, slot);
	lea(c, helper == BPF_FUNC_get_func_arg ? R3 : R2, FP, e->word);
	call(c, helper);
	load(c, 8, R0, FP, e->word);
}

void emit_argument(struct emitter *e, u32 slot, label fault)
{
	struct code *c = &e->code;

	if (e->plan->hook == HOOK_FENTRY) {
		emit_fentry_word(e, BPF_FUNC_get_func_arg, slot);
	} else if (slot < ARCH_REGISTER_ARGS) {
		load(c, 8, R0, CONTEXT, (int)arch_argument_offset(slot));
	} else {
		label none = label_new(c), done = label_new(c);

		load(c, 8, R3, CONTEXT, ARCH_SP);
		lea(c, R3, R3, arch_argument_stack_offset(slot));
		emit_read_word(e, e->plan->hook == HOOK_UPROBE ? SPACE_USER : SPACE_KERNEL, 8,
			       fault < 0 ? none : fault);
		jump(c, done);
		label_here(c, none);
		set(c, R0, 0);
		label_here(c, done);
	}
}

static void emit_located(struct code *c, const struct value *v)
{
	load(c, 2, R1, CONTEXT, (int)v->constant);
	lea(c, R0, CONTEXT, v->source == SOURCE_REL_LOC ? (s64)v->constant + 4 : 0);
	alu(c, BPF_ADD, R0, R1);
}

static void emit_source(struct emitter *e, const struct value *v)
{
	const struct plan *plan = e->plan;
	struct code *c = &e->code;
	u32 earlier;

	switch (v->source) {
	case SOURCE_TEXT:
		constant_address(c, R0, v->text, strlen(v->text) + 1);
		break;
	case SOURCE_CONTEXT:
		alu(c, BPF_MOV, R0, CONTEXT);
		break;
	case SOURCE_CONTEXT_WORD:
		load(c, v->context_size, R0, CONTEXT, (int)v->constant);
		break;
	case SOURCE_DATA_LOC:
	case SOURCE_REL_LOC:
		emit_located(c, v);
		break;
	case SOURCE_ARGUMENT:
		earlier = __builtin_popcount(plan->entry_arguments & ((1U << v->constant) - 1));
		if (plan->def->is_return && plan->hook != HOOK_FENTRY)
			load(c, 8, R0, FP, e->entry + ENTRY_ARGUMENTS + 8 * (int)earlier);
		else
			emit_argument(e, v->constant, -1);
		break;
	case SOURCE_RETVAL:
		if (plan->hook == HOOK_FENTRY)
			emit_fentry_word(e, BPF_FUNC_get_func_ret, 0);
		else
			load(c, 8, R0, CONTEXT, ARCH_RETVAL);
		break;
	case SOURCE_LATENCY:
		load(c, 8, R0, FP, e->entry + ENTRY_LATENCY);
		break;
	case SOURCE_HELPER:
		call(c, (int)v->constant);
		break;
	case SOURCE_SITE:
		emit_site(e);
		break;
	default:
		set(c, R0, v->constant);
	}
}

enum space value_space(const struct value *v)
{
	return v->steps[v->step_count - 1].space;
}

void emit_address(struct emitter *e, const struct value *v, label fault, label null)
{
	struct code *c = &e->code;

	emit_source(e, v);
	for (size_t i = 0; i < v->step_count; i++) {
		const struct step *step = &v->steps[i];
		bool last = i + 1 == v->step_count;

		if (last && null >= 0 && !step->offset && step->space != SPACE_KERNEL)
			jump_if_imm(c, BPF_JEQ, R0, 0, null);
		lea(c, R3, R0, step->offset);
		if (!last)
			emit_read_word(e, step->space, 8, fault);
	}
}

static void emit_bits(struct code *c, int offset, int width, bool is_signed)
{
	if (offset + width < 64)
		alu_imm(c, BPF_LSH, R0, 64 - offset - width);
	if (width < 64)
		alu_imm(c, is_signed ? BPF_ARSH : BPF_RSH, R0, 64 - width);
}

void emit_extend(struct code *c, int size, bool is_signed)
{
	emit_bits(c, 0, size * 8, is_signed);
}

void emit_integer(struct emitter *e, const struct value *v, label fault)
{
	if (v->step_count) {
		emit_address(e, v, fault, -1);
		emit_read_word(e, value_space(v), v->load_size, fault);
	} else {
		emit_source(e, v);
	}
	if (v->bit_width)
		emit_bits(&e->code, v->bit_offset, v->bit_width, v->bits_signed);
	if (v->big_endian)
		byte_swap(&e->code, R0, v->field.size);
}
