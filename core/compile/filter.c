// SPDX-License-Identifier: GPL-2.0-only
/* Code for a filter. A comparison with a value that cannot be read is false. */
#include "base/limits.h"
#include "compile/emitter.h"

static bool test_is_text(const struct test *t)
{
	return t->string || t->glob;
}

static bool test_needs_slot(const struct test *t)
{
	return t->glob || (t->string && (strlen(t->string) + 2 > SHORT_TEXT ||
					 t->left.field.shape == SHAPE_PATH));
}

bool filter_needs_slot(const struct test *t)
{
	return t &&
	       (test_needs_slot(t) || filter_needs_slot(t->first) || filter_needs_slot(t->next));
}

bool filter_reads_field(const struct test *t, int field)
{
	return t && ((t->op > FILTER_NOT && t->left_field == field) ||
		     filter_reads_field(t->first, field) || filter_reads_field(t->next, field));
}

/* The field is read from the record, so that what is shown is what was tested. */
static void emit_left(struct emitter *e, const struct test *t, label unreadable)
{
	struct code *c = &e->code;

	if (t->left_field < 0) {
		emit_integer(e, &t->left, unreadable);
	} else {
		const struct field *f = &e->plan->layout.fields[t->left_field];

		if (f->status) {
			load(c, 1, R0, RECORD, HEADER + f->status);
			jump_if_imm(c, BPF_JNE, R0, STATUS_OK, unreadable);
		}
		load(c, f->size, R0, RECORD, HEADER + f->offset);
	}
	emit_extend(c, t->left.field.size, t->left.field.is_signed || t->extends_left);
}

static void emit_integer_test(struct emitter *e, const struct test *t, label yes, label no)
{
	static const u8 jumps[][2] = {
		[FILTER_EQ] = { BPF_JEQ, BPF_JEQ },	[FILTER_NE] = { BPF_JNE, BPF_JNE },
		[FILTER_LE] = { BPF_JLE, BPF_JSLE },	[FILTER_GE] = { BPF_JGE, BPF_JSGE },
		[FILTER_LT] = { BPF_JLT, BPF_JSLT },	[FILTER_GT] = { BPF_JGT, BPF_JSGT },
		[FILTER_BITS] = { BPF_JSET, BPF_JSET },
	};
	const struct value *right = &t->right;
	struct code *c = &e->code;

	if (right->source == SOURCE_CONSTANT && !right->step_count && right->field.size == 8) {
		emit_left(e, t, no);
		set(c, R1, right->constant);
	} else {
		emit_integer(e, right, no);
		emit_extend(c, right->field.size, right->field.is_signed);
		alu(c, BPF_MOV, R9, R0);
		emit_left(e, t, no);
		alu(c, BPF_MOV, R1, R9);
	}
	jump_if(c, jumps[t->op][t->is_signed], R0, R1, yes);
	jump(c, no);
}

static void emit_text(struct emitter *e, const struct value *v, enum reg base, int offset, int size,
		      label unreadable)
{
	const char *format = v->field.type == &type_function ? "%ps" : "%pS";
	struct code *c = &e->code;

	if (v->source == SOURCE_COMM) {
		emit_comm(e, base, offset);
		return;
	}
	if (v->field.shape == SHAPE_INTEGER) {
		emit_integer(e, v, unreadable);
		store(c, 8, FP, e->word, R0);
	} else if (v->field.shape == SHAPE_PATH) {
		emit_path(e, v, unreadable, unreadable);
	} else {
		emit_address(e, v, unreadable, -1);
	}
	lea(c, R1, base, offset);
	set(c, R2, v->max_length ? min(size, v->max_length + 1) : size);
	if (v->field.shape == SHAPE_INTEGER) {
		constant_address(c, R3, format, strlen(format) + 1);
		lea(c, R4, FP, e->word);
		set(c, R5, 8);
		call(c, BPF_FUNC_snprintf);
	} else {
		emit_read(c, v->field.shape == SHAPE_PATH ? SPACE_KERNEL : value_space(v), true);
	}
	jump_if_imm(c, BPF_JSLT, R0, 0, unreadable);
}

/* Falls through if the text is that string. */
static void emit_equal(struct code *c, enum reg base, int offset, const char *string, label differs)
{
	int left = (int)strlen(string) + 1;

	for (int at = 0, size = 8; left; at += size, left -= size) {
		u64 word = 0;

		while (size > left)
			size /= 2;
		memcpy(&word, string + at, size);
		load(c, size, R1, base, offset + at);
		set(c, R2, word);
		jump_if(c, BPF_JNE, R1, R2, differs);
	}
}

/* Byte R1 of the slot's text, with the struct glob in R9. */
static void emit_glob_step(struct code *c, label stop)
{
	alu(c, BPF_ADD, R1, RECORD);
	load(c, 1, R3, R1, IN_SLOT(text));
	jump_if_imm(c, BPF_JEQ, R3, 0, stop);
	alu_imm(c, BPF_MUL, R3, GLOB_WORDS * 8);
	alu(c, BPF_ADD, R3, R9);
	set(c, R4, 0); /* the carry */
	set(c, R5, 0); /* whether any state is left */
	for (int at = 0; at < GLOB_WORDS * 8; at += 8) {
		load(c, 8, R0, RECORD, IN_SLOT(glob) + at);
		alu(c, BPF_MOV, R1, R0);
		alu_imm(c, BPF_LSH, R1, 1);
		alu(c, BPF_OR, R1, R4);
		load(c, 8, R2, R3, at);
		alu(c, BPF_AND, R1, R2);
		load(c, 8, R2, R9, (int)offsetof(struct glob, stars) + at);
		alu(c, BPF_AND, R2, R0);
		alu(c, BPF_OR, R1, R2);
		store(c, 8, RECORD, IN_SLOT(glob) + at, R1);
		alu(c, BPF_OR, R5, R1);
		alu(c, BPF_MOV, R4, R0);
		alu_imm(c, BPF_RSH, R4, 63);
	}
	jump_if_imm(c, BPF_JEQ, R5, 0, stop);
}

/* For bpf_loop(): R1 is the byte's index, R2 the work words. */
void emit_glob_callback(struct code *c)
{
	label stop = label_new(c);

	label_here(c, c->callback);
	load(c, 8, RECORD, R2, 0);
	load(c, 8, R9, R2, 8);
	jump_if_imm(c, BPF_JGT, R1, LIMIT_STRING, stop);
	emit_glob_step(c, stop);
	leave(c, 0);
	label_here(c, stop);
	leave(c, 1);
}

static void emit_glob_by_callback(struct emitter *e)
{
	struct code *c = &e->code;

	store(c, 8, FP, e->work, RECORD);
	store(c, 8, FP, e->work + 8, R9);
	set(c, R1, LIMIT_STRING + 1);
	callback_address(c, R2);
	lea(c, R3, FP, e->work);
	set(c, R4, 0);
	call(c, BPF_FUNC_loop);
}

/* Code inside a user's object can have no callback, so the verifier walks each round. */
static void emit_glob_by_loop(struct emitter *e, int length)
{
	struct code *c = &e->code;
	label again = label_new(c), stop = label_new(c);

	set(c, R1, 0);
	label_here(c, again);
	store(c, 8, FP, e->work, R1);
	emit_glob_step(c, stop);
	emit_next_round(c, e->work, length, again);
	label_here(c, stop);
}

/* Falls through if the slot's text matches. */
static void emit_glob(struct emitter *e, const struct test *t, label differs)
{
	const struct glob *glob = t->glob;
	struct code *c = &e->code;

	for (int i = 0; i < GLOB_WORDS; i++)
		store_imm(c, 8, RECORD, IN_SLOT(glob) + 8 * i, !i);
	constant_address(c, R9, glob, sizeof(*glob));
	if (e->plan->hook == HOOK_OBJECT)
		emit_glob_by_loop(e, value_text_max(&t->left));
	else
		emit_glob_by_callback(e);
	load(c, 8, R0, RECORD, IN_SLOT(glob) + 8 * (int)(glob->length / 64));
	alu_imm(c, BPF_RSH, R0, (int)glob->length % 64);
	alu_imm(c, BPF_AND, R0, 1);
	jump_if_imm(c, BPF_JEQ, R0, 0, differs);
}

static void emit_text_test(struct emitter *e, const struct test *t, label yes, label no)
{
	label same = t->op == FILTER_EQ ? yes : no, differs = t->op == FILTER_EQ ? no : yes;
	enum reg base = e->in_slot ? RECORD : FP;
	int offset = e->in_slot ? IN_SLOT(text) : e->short_text;
	int size = t->glob ? LIMIT_STRING + 1 : (int)strlen(t->string) + 2;

	emit_text(e, &t->left, base, offset, size, no);
	if (t->glob)
		emit_glob(e, t, differs);
	else
		emit_equal(&e->code, base, offset, t->string, differs);
	jump(&e->code, same);
}

static void emit_test(struct emitter *e, const struct test *t, label yes, label no)
{
	if (t->op == FILTER_NOT) {
		emit_test(e, t->first, no, yes);
	} else if (t->op > FILTER_NOT) {
		(test_is_text(t) ? emit_text_test : emit_integer_test)(e, t, yes, no);
	} else {
		const struct test *part = t->first;

		for (; part->next; part = part->next) {
			label next = label_new(&e->code);

			emit_test(e, part, t->op == FILTER_OR ? yes : next,
				  t->op == FILTER_OR ? next : no);
			label_here(&e->code, next);
		}
		emit_test(e, part, yes, no);
	}
}

void emit_filter(struct emitter *e, const struct test *t, label rejected)
{
	label accepted = label_new(&e->code);

	emit_test(e, t, accepted, rejected);
	label_here(&e->code, accepted);
}
