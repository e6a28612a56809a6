// SPDX-License-Identifier: GPL-2.0-only
/* Emits code that reads memory and the current task, and that compares or matches a text. */
#include "compile/emitter.h"

#define CLEARED_BY_STORES 256
/* A text that is compared with a string fits this much of the stack, or needs the scratch. */
#define SHORT_TEXT 64

/* Copies R2 bytes, or with str a string, from the address in R3 to that in R1. */
static void emit_read(struct code *c, enum space space, bool str)
{
	int kernel = str ? BPF_FUNC_probe_read_kernel_str : BPF_FUNC_probe_read_kernel;
	int user = str ? BPF_FUNC_probe_read_user_str : BPF_FUNC_probe_read_user;
	label in_kernel = label_new(c), done = label_new(c);

	if (space == SPACE_BY_ADDRESS) {
		jump_if_imm(c, BPF_JSLT, R3, 0, in_kernel);
		call(c, user);
		jump(c, done);
	}
	label_here(c, in_kernel);
	call(c, space == SPACE_USER ? user : kernel);
	label_here(c, done);
}

void emit_read_to(struct code *c, enum reg base, int offset, int size, enum space space, bool str)
{
	lea(c, R1, base, offset);
	set(c, R2, size);
	emit_read(c, space, str);
}

void emit_clear(struct code *c, int offset, int size)
{
	if (size <= CLEARED_BY_STORES) {
		for (int at = 0; at < size; at += 8)
			store_imm(c, 8, RECORD, offset + at, 0);
		return;
	}
	/* A read that fails zeroes its destination. */
	set(c, R3, 0);
	emit_read_to(c, RECORD, offset, size, SPACE_KERNEL, false);
}

void emit_cgroup_entry(struct emitter *e, label unknown)
{
	struct code *c = &e->code;
	int id = frame_alloc(c, 8);

	store(c, 8, FP, id, R0);
	map_handle(c, R1, e->host->cgroups_fd);
	lea(c, R2, FP, id);
	call(c, BPF_FUNC_map_lookup_elem);
	jump_if_imm(c, BPF_JEQ, R0, 0, unknown);
	frame_free(c, 8);
}

void emit_comm(struct emitter *e, enum reg base, int offset)
{
	const int size = sizeof(((struct tracefs_record *)0)->comm);
	struct code *c = &e->code;

	if (!e->host->task.comm) {
		lea(c, R1, base, offset);
		set(c, R2, size);
		call(c, BPF_FUNC_get_current_comm);
		return;
	}
	call(c, BPF_FUNC_get_current_task_btf);
	for (int at = 0; at < size; at += 8)
		copy_word(c, 8, base, offset + at, R0, e->host->task.comm + at);
}

void emit_text(struct emitter *e, const struct value *v, enum reg base, int offset, int size,
	       label unreadable)
{
	const char *format = v->field.type->flags & TYPE_NO_OFFSET ? "%ps" : "%pS";
	struct code *c = &e->code;

	if (v->node->kind == NODE_COMM)
		return emit_comm(e, base, offset);
	if (v->field.shape == SHAPE_INTEGER) {
		store(c, 8, FP, e->word, R3);
		lea(c, R1, base, offset);
		set(c, R2, size);
		constant_address(c, R3, format, strlen(format) + 1);
		lea(c, R4, FP, e->word);
		set(c, R5, 8);
		call(c, BPF_FUNC_snprintf);
	} else if (v->field.shape == SHAPE_BYTES) {
		label fits = label_new(c);

		/* A field of bytes may hold NULs, so its length goes with it. */
		store(c, 8, RECORD, IN_SCRATCH(text_length), R2);
		jump_if_imm(c, BPF_JLT, R2, size, fits);
		set(c, R2, size - 1);
		label_here(c, fits);
		lea(c, R1, base, offset);
		emit_read(c, v->space, false);
	} else if (v->field.shape == SHAPE_PATH && !v->kept) {
		const struct field_limits *outer = c->linkage.field;
		const struct field_limits limits = { .spelling = type_spelling(v->field.type) };

		e->wants_scratch = true;
		c->linkage.field = &limits;
		routine(c, "path_read", ARG_SCRATCH, ARG_REGISTER(R3), ARG_ADDRESS(base, offset),
			ARG_NUMBER(size));
		c->linkage.field = outer;
	} else {
		emit_read_to(c, base, offset, v->max_length ? min(size, v->max_length + 1) : size,
			     v->space, true);
	}
	jump_if_imm(c, BPF_JSLT, R0, 0, unreadable);
}

static void emit_equal(struct code *c, const struct text_test *test, enum reg base, int offset,
		       label differs)
{
	int left = (int)strlen(test->string);

	/* The text cannot be that long, and the buffer holds nothing that far in. */
	if (left > value_text_max(&test->subject))
		return jump(c, differs);
	if (test->subject.field.shape == SHAPE_BYTES) {
		jump_if_word(c, BPF_JNE, 8, RECORD, IN_SCRATCH(text_length), left, differs);
	} else if (test->blank == BLANK_ENDS) {
		/* Only a blank and a NUL have no other bits. */
		load(c, 1, R1, base, offset + left);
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
		load(c, size, R1, base, offset + at);
		set(c, R2, word);
		jump_if(c, BPF_JNE, R1, R2, differs);
	}
}

void emit_text_test(struct emitter *e, const struct text_test *test, label differs,
		    label unreadable)
{
	/* A byte more than the string and its NUL tells a longer text from it. */
	int size = test->glob ? LIMIT_STRING + 1 : (int)strlen(test->string) + 2;
	bool is_bytes = test->subject.field.shape == SHAPE_BYTES;
	struct code *c = &e->code;
	enum reg base = e->in_scratch ? RECORD : FP;
	int offset = e->in_scratch ? IN_SCRATCH(text) : frame_alloc(c, SHORT_TEXT);

	e->wants_scratch |= size > SHORT_TEXT || is_bytes;
	emit_text(e, &test->subject, base, offset, size, unreadable);
	if (test->glob) {
		if (!is_bytes)
			store_imm(c, 8, RECORD, IN_SCRATCH(text_length), (s32)ENDS_AT_NUL);
		constant_address(c, R2, test->glob, sizeof(*test->glob));
		routine(c, e->in_object ? "glob_match_in_object" : "glob_match", ARG_SCRATCH,
			ARG_REGISTER(R2), ARG_NUMBER(value_text_max(&test->subject)));
		jump_if_imm(c, BPF_JEQ, R0, false, differs);
	} else {
		emit_equal(c, test, base, offset, differs);
	}
	if (!e->in_scratch)
		frame_free(c, SHORT_TEXT);
}
