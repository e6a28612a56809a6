// SPDX-License-Identifier: GPL-2.0-only
/* Emits code that compares a text with a string, or matches it with a pattern. */
#include "base/limits.h"
#include "compile/emitter.h"

/* A text that is compared with a string fits this much of the stack, or needs the scratch. */
#define SHORT_TEXT 64

/* A text is read into such a buffer. */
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
	} else if (shape == SHAPE_PATH && !v->kept) {
		const struct field_limits *outer = c->linkage.field;
		const struct field_limits limits = { .spelling = type_spelling(v->field.type) };

		e->wants_scratch = true;
		c->linkage.field = &limits;
		routine(c, "path_read", ARG_SCRATCH, ARG_REGISTER(R3),
			ARG_ADDRESS(to.base, to.offset), ARG_NUMBER(to.size));
		c->linkage.field = outer;
	} else {
		lea(c, R1, to.base, to.offset);
		set(c, R2, v->max_length ? min(to.size, v->max_length + 1) : to.size);
		emit_read(c, v->space, true);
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

	/* The text cannot be that long, and the buffer holds nothing that far in. */
	if (left > value_text_max(&test->subject)) {
		jump(c, differs);
		return;
	}
	if (test->subject.field.shape == SHAPE_BYTES) {
		load(c, 8, R1, RECORD, IN_SCRATCH(text_length));
		jump_if_imm(c, BPF_JNE, R1, left, differs);
	} else if (test->blank == BLANK_ENDS) {
		/* Only a blank and a NUL have no other bits. */
		load(c, 1, R1, text.base, text.offset + left);
		alu_imm(c, BPF_AND, R1, ~' ');
		jump_if_imm(c, BPF_JNE, R1, 0, differs);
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

static void emit_glob(struct emitter *e, const struct text_test *test, label differs)
{
	struct code *c = &e->code;

	if (test->subject.field.shape != SHAPE_BYTES)
		store_imm(c, 8, RECORD, IN_SCRATCH(text_length), (s32)ENDS_AT_NUL);
	constant_address(c, R2, test->glob, sizeof(*test->glob));
	routine(c, e->in_object ? "glob_match_in_object" : "glob_match", ARG_SCRATCH,
		ARG_REGISTER(R2), ARG_NUMBER(value_text_max(&test->subject)));
	jump_if_imm(c, BPF_JEQ, R0, false, differs);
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
