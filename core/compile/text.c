// SPDX-License-Identifier: GPL-2.0-only
/* Code that compares a text with a string, or matches it with a pattern. */
#include "base/limits.h"
#include "compile/emitter.h"

/* A text that is compared with a string fits this much of the stack, or needs the scratch. */
#define SHORT_TEXT 64
/* The scratch's text_length for a text that ends at its NUL. */
#define ENDS_AT_NUL (-1)

/* Where the text is read to. */
struct buffer {
	enum reg base;
	int offset, size;
};

static void emit_symbol_text(struct emitter *e, const struct field *f, struct buffer to)
{
	const char *format = f->type->flags & TYPE_NO_OFFSET ? "%ps" : "%pS";
	struct code *c = &e->code;

	store(c, 8, FP, e->word, R3);
	lea(c, R1, to.base, to.offset);
	set(c, R2, to.size);
	constant_address(c, R3, format, strlen(format) + 1);
	lea(c, R4, FP, e->word);
	set(c, R5, 8);
	call(c, BPF_FUNC_snprintf);
}

/* A field of bytes may hold NULs, so its length goes with it. */
static void emit_bytes_text(struct emitter *e, const struct value *v, struct buffer to)
{
	struct code *c = &e->code;
	label fits = label_new(c);

	store(c, 8, RECORD, IN_SCRATCH(text_length), R2);
	jump_if_imm(c, BPF_JLT, R2, to.size, fits);
	set(c, R2, to.size - 1);
	label_here(c, fits);
	lea(c, R1, to.base, to.offset);
	emit_read(c, v->space, false);
}

static void emit_text(struct emitter *e, const struct value *v, struct buffer to, label unreadable)
{
	enum shape shape = v->field.shape;
	struct code *c = &e->code;

	if (v->node->kind == NODE_COMM) {
		emit_comm(e, to.base, to.offset);
		return;
	}
	if (shape == SHAPE_INTEGER) {
		emit_symbol_text(e, &v->field, to);
	} else if (shape == SHAPE_BYTES) {
		emit_bytes_text(e, v, to);
	} else {
		if (shape == SHAPE_PATH)
			emit_path(e, unreadable);
		lea(c, R1, to.base, to.offset);
		set(c, R2, v->max_length ? min(to.size, v->max_length + 1) : to.size);
		emit_read(c, shape == SHAPE_PATH ? SPACE_KERNEL : v->space, true);
	}
	jump_if_imm(c, BPF_JSLT, R0, 0, unreadable);
}

void emit_key_text(struct emitter *e, const struct value *v, int offset, label unreadable)
{
	emit_text(e, v, (struct buffer){ RECORD, offset, LIMIT_KEY_STRING + 1 }, unreadable);
}

static void emit_equal(struct emitter *e, const struct text_test *test, struct buffer text,
		       label differs)
{
	int left = (int)strlen(test->string);
	struct code *c = &e->code;

	/* It cannot be that long, and the buffer holds nothing that far in. */
	if (left > value_text_max(&test->subject)) {
		jump(c, differs);
		return;
	}
	if (test->subject.field.shape == SHAPE_BYTES) {
		load(c, 8, R1, RECORD, IN_SCRATCH(text_length));
		jump_if_imm(c, BPF_JNE, R1, left, differs);
	} else {
		left++;
	}
	for (int at = 0, size = 8; left; at += size, left -= size) {
		u64 word = 0;

		while (size > left)
			size /= 2;
		memcpy(&word, test->string + at, size);
		load(c, size, R1, text.base, text.offset + at);
		set(c, R2, word);
		jump_if(c, BPF_JNE, R1, R2, differs);
	}
}

/* Loads byte R1 of the scratch's text into R3, or jumps at the end. */
static void emit_next_byte(struct code *c, label end)
{
	label found = label_new(c);

	load(c, 8, R2, RECORD, IN_SCRATCH(text_length));
	jump_if(c, BPF_JGE, R1, R2, end);
	alu(c, BPF_ADD, R1, RECORD);
	load(c, 1, R3, R1, IN_SCRATCH(text));
	jump_if_imm(c, BPF_JNE, R2, ENDS_AT_NUL, found);
	jump_if_imm(c, BPF_JEQ, R3, 0, end);
	label_here(c, found);
}

/* Steps the struct glob at R9 over byte R1 of the text. */
static void emit_glob_step(struct code *c, label stop)
{
	emit_next_byte(c, stop);
	alu_imm(c, BPF_MUL, R3, GLOB_WORDS * 8);
	alu(c, BPF_ADD, R3, R9);
	set(c, R4, 0); /* the carry */
	set(c, R5, 0); /* whether any state is left */
	for (int at = 0; at < GLOB_WORDS * 8; at += 8) {
		load(c, 8, R0, RECORD, IN_SCRATCH(glob) + at);
		alu(c, BPF_MOV, R1, R0);
		alu_imm(c, BPF_LSH, R1, 1);
		alu(c, BPF_OR, R1, R4);
		load(c, 8, R2, R3, at);
		alu(c, BPF_AND, R1, R2);
		load(c, 8, R2, R9, (int)offsetof(struct glob, stars) + at);
		alu(c, BPF_AND, R2, R0);
		alu(c, BPF_OR, R1, R2);
		store(c, 8, RECORD, IN_SCRATCH(glob) + at, R1);
		alu(c, BPF_OR, R5, R1);
		alu(c, BPF_MOV, R4, R0);
		alu_imm(c, BPF_RSH, R4, 63);
	}
	jump_if_imm(c, BPF_JEQ, R5, 0, stop);
}

/* For bpf_loop(): R1 is the byte's index, and R2 points to RECORD and the glob. */
void emit_glob_callback(struct code *c)
{
	label stop = label_new(c);

	if (!callback_here(c, CALLBACK_OWN))
		return;
	load(c, 8, RECORD, R2, 0);
	load(c, 8, R9, R2, 8);
	jump_if_imm(c, BPF_JGT, R1, LIMIT_STRING, stop);
	emit_glob_step(c, stop);
	leave(c, 0);
	label_here(c, stop);
	leave(c, 1);
}

static void emit_glob_by_callback(struct code *c)
{
	int arguments = frame_alloc(c, 16);

	store(c, 8, FP, arguments, RECORD);
	store(c, 8, FP, arguments + 8, R9);
	callback_repeat(c, CALLBACK_OWN, LIMIT_STRING, arguments);
	frame_free(c, 16);
}

/* With no callback, the verifier walks each round. */
static void emit_glob_by_loop(struct code *c, int length)
{
	label again = label_new(c), stop = label_new(c);
	int index = frame_alloc(c, 8);

	set(c, R1, 0);
	label_here(c, again);
	store(c, 8, FP, index, R1);
	emit_glob_step(c, stop);
	loop_next(c, index, length, again);
	label_here(c, stop);
	frame_free(c, 8);
}

static void emit_glob(struct emitter *e, const struct text_test *test, label differs)
{
	const struct glob *glob = test->glob;
	struct code *c = &e->code;

	if (test->subject.field.shape != SHAPE_BYTES)
		store_imm(c, 8, RECORD, IN_SCRATCH(text_length), ENDS_AT_NUL);
	for (int i = 0; i < GLOB_WORDS; i++)
		store_imm(c, 8, RECORD, IN_SCRATCH(glob) + 8 * i, !i);
	constant_address(c, R9, glob, sizeof(*glob));
	if (e->in_object)
		emit_glob_by_loop(c, value_text_max(&test->subject));
	else
		emit_glob_by_callback(c);
	load(c, 8, R0, RECORD, IN_SCRATCH(glob) + 8 * (int)(glob->length / 64));
	alu_imm(c, BPF_RSH, R0, (int)glob->length % 64);
	alu_imm(c, BPF_AND, R0, 1);
	jump_if_imm(c, BPF_JEQ, R0, 0, differs);
}

void emit_text_test(struct emitter *e, const struct text_test *test, label differs,
		    label unreadable)
{
	/* A byte more than the string and its NUL tells a longer text from it. */
	int size = test->glob ? LIMIT_STRING + 1 : (int)strlen(test->string) + 2;
	struct buffer text = { RECORD, IN_SCRATCH(text), size };
	struct code *c = &e->code;

	if (test->glob || size > SHORT_TEXT || test->subject.field.shape == SHAPE_BYTES)
		e->wants_scratch = true;
	if (!e->in_scratch)
		text = (struct buffer){ FP, frame_alloc(c, SHORT_TEXT), size };
	emit_text(e, &test->subject, text, unreadable);
	if (test->glob)
		emit_glob(e, test, differs);
	else
		emit_equal(e, test, text, differs);
	if (!e->in_scratch)
		frame_free(c, SHORT_TEXT);
}
