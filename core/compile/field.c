// SPDX-License-Identifier: GPL-2.0-only
/* Code that stores a field in the record. */
#include "base/limits.h"
#include "compile/emitter.h"

#define CLEARED_BY_STORES 256

struct target {
	struct emitter *e;
	const struct value *v;
	int index; /* the offset from FP of an element's number, or 0 */
	label fault, null, done;
};

void emit_fields_clear(struct emitter *e, int size)
{
	struct code *c = &e->code;

	if (size > CLEARED_BY_STORES) {
		/* A read that fails zeroes its destination. */
		lea(c, R1, RECORD, HEADER);
		set(c, R2, size);
		set(c, R3, 0);
		emit_read(c, SPACE_KERNEL, false);
		return;
	}
	for (int at = 0; at < size; at += 8)
		store_imm(c, 8, RECORD, HEADER + at, 0);
}

/* The register to add an offset to for this element; it may clobber R4. */
static enum reg element_base(const struct target *t, int element_size)
{
	struct code *c = &t->e->code;

	if (!t->index)
		return RECORD;
	load(c, 8, R4, FP, t->index);
	alu_imm(c, BPF_MUL, R4, element_size);
	alu(c, BPF_ADD, R4, RECORD);
	return R4;
}

static void emit_status(const struct target *t, enum status status)
{
	store_imm(&t->e->code, 1, element_base(t, 1), HEADER + t->v->field.status, status);
}

/* Leaves the cursor in R9, and its address in R1. */
static void emit_cursor(const struct target *t)
{
	struct code *c = &t->e->code;

	load(c, 8, R9, RECORD, IN_SLOT(cursor));
	jump_if_imm(c, BPF_JGT, R9, t->e->capacity, t->fault);
	lea(c, R1, RECORD, HEADER);
	alu(c, BPF_ADD, R1, R9);
}

/* Of the R0 bytes at R9, keeps what fits and is allowed, in whole units. */
static void emit_clamp(const struct target *t, int allowed, int kept_if_cut, int unit)
{
	struct code *c = &t->e->code;
	label cut = label_new(c), shorter = label_new(c), fits = label_new(c);

	set(c, R1, t->e->capacity);
	alu(c, BPF_SUB, R1, R9);
	jump_if(c, BPF_JGT, R0, R1, cut);
	jump_if_imm(c, BPF_JLE, R0, allowed, fits);
	label_here(c, cut);
	emit_status(t, STATUS_CUT);
	alu(c, BPF_MOV, R0, R1);
	jump_if_imm(c, BPF_JLE, R0, kept_if_cut, shorter);
	set(c, R0, kept_if_cut);
	label_here(c, shorter);
	alu_imm(c, BPF_AND, R0, -unit);
	label_here(c, fits);
}

/* Makes the R0 bytes at R9 the field's. */
static void emit_locator(const struct target *t)
{
	struct code *c = &t->e->code;
	enum reg base = element_base(t, sizeof(struct locator));
	int at = HEADER + t->v->field.offset;

	store(c, 2, base, at + (int)offsetof(struct locator, offset), R9);
	store(c, 2, base, at + (int)offsetof(struct locator, length), R0);
	alu(c, BPF_ADD, R0, R9);
	store(c, 8, RECORD, IN_SLOT(cursor), R0);
}

/* Copies the string at R3 to the cursor; leaves its size, with the NUL, in R0. */
static void emit_string_read(const struct target *t, enum space space, label fault)
{
	struct code *c = &t->e->code;
	int longest = t->e->string_max, bound = t->v->max_length;
	label read = label_new(c);

	emit_cursor(t);
	/* A byte more than is kept tells a string at the limit from a longer one. */
	set(c, R2, bound && bound <= longest ? bound + 1 : longest + 2);
	emit_read(c, space, true);
	jump_if_imm(c, BPF_JSGT, R0, 0, read);
	jump_if_imm(c, BPF_JSLT, R0, 0, fault);
	/* For an empty user string the helper does not count the NUL. */
	set(c, R0, 1);
	label_here(c, read);
}

static void emit_string(const struct target *t, enum space space)
{
	emit_string_read(t, space, t->fault);
	emit_clamp(t, t->e->string_max + 1, t->e->string_max, 1);
	emit_locator(t);
}

static void emit_ways_out(const struct target *t)
{
	struct code *c = &t->e->code;

	jump(c, t->done);
	label_here(c, t->null);
	emit_status(t, STATUS_NULL);
	jump(c, t->done);
	label_here(c, t->fault);
	emit_status(t, STATUS_FAULT);
	label_here(c, t->done);
}

static struct target target_new(struct emitter *e, const struct value *v, int index)
{
	struct code *c = &e->code;

	return (struct target){ e, v, index, label_new(c), label_new(c), label_new(c) };
}

/* Reads pointer number *index of the vector at *vector into R3. */
static void emit_vector_entry(const struct target *t, int vector, int index, label fault,
			      label null)
{
	struct code *c = &t->e->code;

	load(c, 8, R3, FP, index);
	alu_imm(c, BPF_LSH, R3, 3);
	load(c, 8, R1, FP, vector);
	alu(c, BPF_ADD, R3, R1);
	emit_read_word(t->e,
		       t->v->source == SOURCE_CONTEXT  ? SPACE_KERNEL :
		       t->e->plan->hook == HOOK_UPROBE ? SPACE_USER :
							 SPACE_BY_ADDRESS,
		       8, fault);
	jump_if_imm(c, BPF_JEQ, R0, 0, null);
	alu(c, BPF_MOV, R3, R0);
}

void emit_next_round(struct code *c, int index, int count, label again)
{
	load(c, 8, R1, FP, index);
	alu_imm(c, BPF_ADD, R1, 1);
	jump_if_imm(c, BPF_JLT, R1, count, again);
}

static enum space entry_space(const struct value *v)
{
	return value_space(v) == SPACE_USER ? SPACE_USER : SPACE_BY_ADDRESS;
}

static void emit_strings(struct emitter *e, const struct value *v)
{
	struct code *c = &e->code;
	struct target t = target_new(e, v, e->work);
	label nowhere = label_new(c), found = label_new(c), again = label_new(c);
	int vector = e->work + 8;

	emit_address(e, v, nowhere, -1);
	jump(c, found);
	label_here(c, nowhere);
	set(c, R3, 0); /* so that every element faults */
	label_here(c, found);
	store(c, 8, FP, vector, R3);
	set(c, R1, 0);
	label_here(c, again);
	store(c, 8, FP, t.index, R1);
	emit_vector_entry(&t, vector, t.index, t.fault, t.null);
	emit_string(&t, entry_space(v));
	emit_ways_out(&t);
	emit_next_round(c, t.index, v->field.count, again);
}

static void emit_argv(const struct target *t)
{
	struct emitter *e = t->e;
	struct code *c = &e->code;
	label again = label_new(c), cut = label_new(c), end = label_new(c);
	int index = e->work, vector = e->work + 8, start = e->work + 16;

	emit_address(e, t->v, t->fault, t->null);
	store(c, 8, FP, vector, R3);
	emit_read_word(e, value_space(t->v), 8, t->fault);
	load(c, 8, R1, RECORD, IN_SLOT(cursor));
	store(c, 8, FP, start, R1);
	set(c, R1, 0);

	label_here(c, again);
	store(c, 8, FP, index, R1);
	emit_vector_entry(t, vector, index, cut, end);
	load(c, 8, R1, FP, index);
	jump_if_imm(c, BPF_JEQ, R1, LIMIT_ARRAY, cut);
	emit_string_read(t, entry_space(t->v), cut);
	emit_clamp(t, e->string_max + 1, e->string_max, 1);
	alu(c, BPF_ADD, R0, R9);
	store(c, 8, RECORD, IN_SLOT(cursor), R0);
	load(c, 1, R1, RECORD, HEADER + t->v->field.status);
	jump_if_imm(c, BPF_JNE, R1, STATUS_OK, end);
	emit_next_round(c, index, LIMIT_ARRAY + 1, again);

	label_here(c, cut);
	emit_status(t, STATUS_CUT);
	label_here(c, end);
	load(c, 8, R9, FP, start);
	load(c, 8, R0, RECORD, IN_SLOT(cursor));
	alu(c, BPF_SUB, R0, R9);
	emit_locator(t);
}

static void emit_path_field(const struct target *t)
{
	struct code *c = &t->e->code;

	emit_path(t->e, t->v, t->fault, t->null);
	alu_imm(c, BPF_MUL, R4, STATUS_CUT);
	store(c, 1, RECORD, HEADER + t->v->field.status, R4);
	emit_string(t, SPACE_KERNEL);
}

static void emit_list(const struct target *t)
{
	struct code *c = &t->e->code;
	int most = t->e->string_max + 1;
	label bounded = label_new(c);

	emit_address(t->e, t->v, t->fault, -1);
	emit_cursor(t);
	load(c, 2, R2, CONTEXT, (int)t->v->constant + 2);
	jump_if_imm(c, BPF_JLE, R2, most, bounded);
	set(c, R2, most);
	label_here(c, bounded);
	emit_read(c, SPACE_KERNEL, false);
	load(c, 2, R0, CONTEXT, (int)t->v->constant + 2);
	emit_clamp(t, most, most, t->v->field.size);
	emit_locator(t);
}

static void emit_stack(const struct target *t, bool user)
{
	struct code *c = &t->e->code;
	int most = LIMIT_FRAMES * 8, lead = user ? 8 : 0;

	if (user) {
		call(c, BPF_FUNC_get_current_pid_tgid);
		alu_imm(c, BPF_RSH, R0, 32);
	}
	emit_cursor(t);
	if (user)
		store(c, 8, R1, 0, R0);
	lea(c, R2, R1, lead);
	alu(c, BPF_MOV, R1, CONTEXT);
	set(c, R3, most);
	set(c, R4, user ? BPF_F_USER_STACK : 0);
	call(c, BPF_FUNC_get_stack);
	/* There is none: a kernel thread, or a sample taken in user mode. */
	jump_if_imm(c, BPF_JEQ, R0, -EFAULT, t->done);
	jump_if_imm(c, BPF_JSLT, R0, 0, t->fault);
	lea(c, R0, R0, lead);
	emit_clamp(t, most + lead, most + lead, 8);
	emit_locator(t);
}

static void emit_in_place(const struct target *t)
{
	const struct value *v = t->v;
	struct code *c = &t->e->code;
	bool text = v->field.shape == SHAPE_CHARS;

	if (v->source == SOURCE_COMM) {
		emit_comm(t->e, RECORD, HEADER + v->field.offset);
		return;
	}
	emit_address(t->e, v, t->fault, -1);
	lea(c, R1, RECORD, HEADER + v->field.offset);
	set(c, R2, field_fixed_size(&v->field));
	emit_read(c, value_space(v), text);
	jump_if_imm(c, BPF_JSLT, R0, 0, t->fault);
}

void emit_field(struct emitter *e, const struct value *v)
{
	struct target t = target_new(e, v, 0);
	const struct field *f = &v->field;

	if (f->shape == SHAPE_INTEGER && !f->count) {
		emit_integer(e, v, t.fault);
		store(&e->code, f->size, RECORD, HEADER + f->offset, R0);
	} else if (f->shape <= SHAPE_CHARS) {
		emit_in_place(&t);
	} else if (f->shape == SHAPE_STRING && f->count) {
		emit_strings(e, v);
		return;
	} else if (f->shape == SHAPE_STRING) {
		emit_address(e, v, t.fault, t.null);
		emit_string(&t, value_space(v));
	} else if (f->shape == SHAPE_ARGV) {
		emit_argv(&t);
	} else if (f->shape == SHAPE_PATH) {
		emit_path_field(&t);
	} else if (f->shape == SHAPE_LIST) {
		emit_list(&t);
	} else {
		emit_stack(&t, f->shape == SHAPE_USTACK);
	}
	if (value_can_fail(v))
		emit_ways_out(&t);
	else
		label_here(&e->code, t.fault);
}
