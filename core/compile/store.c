// SPDX-License-Identifier: GPL-2.0-only
/*
 * Emits code that stores a value in the record. The code finds the value's address. For whatever
 * lies behind the record's fixed part it then calls a routine, linked with the field's limits.
 */
#include "compile/emitter.h"
#include "process/usyms.h"

/* This describes one value that is being stored. */
struct storing {
	struct emitter *e;
	struct code *c;
	const struct value *v;
	struct field_limits limits;
	label fault;
};

static void emit_process(struct emitter *e)
{
	routine(&e->code, "process_id", ARG_NUMBER(!actions_make_records(e->actions)));
}

/* Stores an array, a float or a struct. */
static void emit_in_place(struct storing *t)
{
	const struct value *v = t->v;

	if (v->node->kind == NODE_COMM) {
		emit_comm(t->e, RECORD, HEADER + v->field.offset);
		return;
	}
	emit_address(t->e, v, t->fault);
	/* A system call's name is in its row, with zeros behind it. */
	if (v->node->kind == NODE_SAVED && v->space == SPACE_OWN && v->field.is_symbol) {
		for (int at = 0; at < v->field.count; at += 8) {
			load(t->c, 8, R1, R3, at);
			store(t->c, 8, RECORD, HEADER + v->field.offset + at, R1);
		}
		return;
	}
	lea(t->c, R1, RECORD, HEADER + v->field.offset);
	set(t->c, R2, field_fixed_size(&v->field));
	emit_read(t->c, v->space, v->field.shape == SHAPE_CHARS);
	if (v->field.can_fail)
		jump_if_imm(t->c, BPF_JSLT, R0, 0, t->fault);
}

void emit_unshown_clear(struct code *c, const struct layout *parts, int at)
{
	const struct field *end = parts->fields + parts->field_count;
	u8 shown[LIMIT_WHOLE] = {}, shown_twice[LIMIT_WHOLE] = {};

	for (const struct field *f = parts->fields; f < end; f++) {
		size_t width = f->bit_width ?: field_fixed_size(f) * 8;

		for (size_t bit = f->offset * 8 + f->bit_offset; width; width--, bit++) {
			shown_twice[bit / 8] |= shown[bit / 8] & 1 << bit % 8;
			shown[bit / 8] |= 1 << bit % 8;
		}
	}
	for (int i = 0; i < parts->size; i++) {
		if (shown[i] == 0xff)
			continue;
		load(c, 1, R0, RECORD, at + i);
		alu_imm(c, BPF_AND, R0, shown[i]);
		store(c, 1, RECORD, at + i, R0);
	}
	for (const struct field *f = parts->fields; f < end; f++) {
		size_t shared = f->count;

		while (shared && !shown_twice[f->offset + shared - 1])
			shared--;
		if (f->shape == SHAPE_CHARS)
			routine(c, "text_tail_clear", ARG_ADDRESS(RECORD, at + f->offset),
				ARG_NUMBER(f->count), ARG_NUMBER(shared));
	}
}

static void emit_integers(struct storing *t)
{
	const struct field *f = &t->v->field;

	if (f->process) {
		if (t->v->kept)
			emit_kept_load(t->e, t->v->keeper, 8, R0, t->v->kept->process);
		else
			emit_process(t->e);
		store(t->c, 8, RECORD, HEADER + f->process, R0);
	}
	if (f->count) {
		emit_in_place(t);
		return;
	}
	emit_value(t->e, node_uncast(t->v->node, f->size), t->fault);
	store(t->c, f->size, RECORD, HEADER + f->offset, R0);
}

static void emit_string(struct storing *t)
{
	label nowhere = label_new(t->c), found = label_new(t->c);

	if (!t->v->field.count) {
		emit_address(t->e, t->v, t->fault);
		routine(t->c, "field_string", ARG_SCRATCH, ARG_REGISTER(R3));
		return;
	}
	emit_address(t->e, t->v, nowhere);
	jump(t->c, found);
	/* If the array's address cannot be found, a NULL makes every element fault. */
	label_here(t->c, nowhere);
	set(t->c, R3, 0);
	label_here(t->c, found);
	routine(t->c, "field_strings", ARG_SCRATCH, ARG_REGISTER(R3),
		ARG_NUMBER(t->v->field.count));
}

static void emit_argv(struct storing *t)
{
	emit_address(t->e, t->v, t->fault);
	routine(t->c, "field_argv", ARG_SCRATCH, ARG_REGISTER(R3));
}

static void emit_bytes(struct storing *t)
{
	bool is_list = t->v->field.shape == SHAPE_LIST;

	t->limits.longest = t->v->max_length ?: t->e->string_max + is_list;
	t->limits.unit = is_list ? t->v->field.size : 1;
	emit_address(t->e, t->v, t->fault);
	routine(t->c, "field_bytes", ARG_SCRATCH, ARG_REGISTER(R2), ARG_REGISTER(R3));
}

static void emit_path(struct storing *t)
{
	s64 in_file;

	t->limits.spelling = type_spelling(t->v->field.type);
	node_base(t->v->node, &in_file);
	emit_address(t->e, t->v, t->fault);
	routine(t->c, "field_path", ARG_SCRATCH, ARG_REGISTER(R3), ARG_NUMBER(in_file));
}

static void emit_stack(struct storing *t)
{
	const struct node *link = t->v->node->left, *caller = t->v->node->right;
	bool is_user = t->v->field.shape == SHAPE_USTACK;
	enum bpf_prog_type type = t->e->hook->kind.type;
	struct code *c = t->c;
	int extras;

	t->limits.longest = STACK_BYTES_MAX;
	t->limits.wants_lines = t->v->field.frame_style == FRAME_LINE;
	if (is_user)
		emit_process(t->e);
	if (is_user && c->linkage.walk) {
		/* A raw tracepoint gets only the kfuncs that every type of program gets. */
		if (type != BPF_PROG_TYPE_RAW_TRACEPOINT)
			c->linkage.rings = &t->e->instance->rings;
		routine(c, "field_walked_stack", ARG_SCRATCH, ARG_REGISTER(R0),
			ARG_NUMBER(t->v->node->number));
		return;
	}
	extras = frame_alloc(c, sizeof(struct stack_extras));
	if (is_user)
		store(c, 8, FP, extras + (int)offsetof(struct stack_extras, process), R0);
	if (link) {
		emit_value(t->e, link, NO_LABEL);
		store(c, 8, FP, extras + (int)offsetof(struct stack_extras, link), R0);
	}
	if (caller) {
		emit_value(t->e, caller, t->fault);
		store(c, 8, FP, extras + (int)offsetof(struct stack_extras, caller), R0);
	}
	routine(c, "field_stack", ARG_SCRATCH, ARG_REGISTER(CONTEXT), ARG_ADDRESS(FP, extras),
		ARG_NUMBER((is_user ? STACK_HAS_PROCESS : 0) | (link ? STACK_HAS_LINK : 0) |
			   (caller ? STACK_HAS_CALLER : 0)),
		ARG_NUMBER(!is_user && load_acquire(&t->e->host->orc.unloads_fd) > 0 ? type : 0));
	frame_free(c, sizeof(struct stack_extras));
}

static void emit_tree(struct storing *t)
{
	routine(t->c, "field_tree", ARG_SCRATCH, ARG_MEMORY(t->e->hook->trees_fd),
		ARG_WORD(FP, t->e->tree));
}

/* Copies what lies behind the fixed part of the fields that a span or a system call has kept. */
static void emit_kept(struct storing *t)
{
	const struct field *from = t->v->kept;

	t->limits.unit = shape_is_stack(from->shape) ? 8 : 1;
	t->limits.longest = shape_is_stack(from->shape) ? STACK_BYTES_MAX : LIMIT_KEY_BYTES;
	/* A call may have kept a longer text than a key takes. */
	if (t->v->keeper == KEPT_BY_CALL)
		t->limits.longest = t->e->string_max + 1;
	emit_kept_address(t->e, t->v->keeper, R2);
	routine(t->c, "field_kept", ARG_SCRATCH, ARG_REGISTER(R2), ARG_NUMBER(from->offset),
		ARG_NUMBER(from->status));
}

static void (*const storers[])(struct storing *t) = {
	[SHAPE_INTEGER] = emit_integers, [SHAPE_CHARS] = emit_in_place,
	[SHAPE_STRING] = emit_string,	 [SHAPE_BYTES] = emit_bytes,
	[SHAPE_LIST] = emit_bytes,	 [SHAPE_STRUCT] = emit_bytes,
	[SHAPE_ARGV] = emit_argv,	 [SHAPE_PATH] = emit_path,
	[SHAPE_KSTACK] = emit_stack,	 [SHAPE_USTACK] = emit_stack,
	[SHAPE_TREE] = emit_tree,	 [SHAPE_COPY] = emit_in_place,
};

static void emit_descriptor_path(struct emitter *e, const struct value *v)
{
	const struct field kept = field_path(v->kept ?: &v->field);
	const struct value path = { .field = field_path(&v->field),
				    .node = v->file,
				    .space = SPACE_KERNEL,
				    .kept = v->kept ? &kept : NULL,
				    .keeper = v->keeper };

	emit_store(e, &path);
}

void emit_store(struct emitter *e, const struct value *v)
{
	const struct field *f = &v->field;
	bool has_user_entries = v->space == SPACE_USER || v->user_strings;
	struct code *c = &e->code;
	struct storing t = { e,
			     c,
			     v,
			     { .capacity = e->capacity,
			       .longest = e->string_max,
			       .bound = v->max_length,
			       .space = v->space,
			       .entry_space = has_user_entries ? SPACE_USER : SPACE_BY_ADDRESS,
			       .locator = f->offset,
			       .status = f->status },
			     label_new(c) };
	label done = label_new(c);

	e->wants_scratch |= shape_is_located(f->shape);
	if (!v->kept && v->node->is_unavailable) {
		for (size_t i = 0; i < field_string_count(f); i++)
			store_imm(c, 1, RECORD, HEADER + f->status + (int)i, STATUS_UNAVAILABLE);
		return;
	}
	c->linkage.field = &t.limits;
	if (v->kept && shape_is_located(f->shape))
		emit_kept(&t);
	else
		storers[f->shape](&t);
	c->linkage.field = NULL;
	if (f->parts && e->actions->aggregate)
		emit_unshown_clear(c, f->parts, HEADER + f->offset);
	if (f->can_fail) {
		jump(c, done);
		label_here(c, t.fault);
		store_imm(c, 1, RECORD, HEADER + f->status, STATUS_FAULT);
		label_here(c, done);
		e->forks++;
	}
	if (f->path)
		emit_descriptor_path(e, v);
}
