// SPDX-License-Identifier: GPL-2.0-only
/*
 * Emits code that stores a value in the record. The code finds the value's address. For whatever
 * lies behind the record's fixed part it then calls a routine, linked with the field's limits.
 */
#include "compile/emitter.h"
#include "process/usyms.h"

static void emit_process(struct emitter *e)
{
	routine(&e->code, "process_id", ARG_NUMBER(!actions_make_records(e->actions)));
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

/* Stores a number, an array, a float or a struct. */
static void emit_in_place(struct emitter *e, const struct value *v, label fault)
{
	const struct field *f = &v->field;
	struct code *c = &e->code;
	int to = HEADER + f->offset;

	if (f->process) {
		if (v->kept)
			emit_value(e,
				   &(struct node){ NODE_KEPT_WORD, .number = v->kept->process,
						   .keeper = v->keeper, .size = 8 },
				   NO_LABEL);
		else
			emit_process(e);
		store(c, 8, RECORD, HEADER + f->process, R0);
	}
	if (field_is_number(f)) {
		emit_value(e, node_uncast(v->node, f->size), fault);
		store(c, f->size, RECORD, to, R0);
		return;
	}
	emit_address(e, v, fault);
	if (v->node->kind == NODE_COMM) {
		emit_comm(e, RECORD, to);
	} else if (v->node->kind == NODE_SAVED && v->space == SPACE_OWN && f->is_symbol) {
		/* A system call's name is in its row, with zeros behind it. */
		for (int at = 0; at < f->count; at += 8)
			copy_word(c, 8, RECORD, to + at, R3, at);
	} else {
		emit_read_to(c, RECORD, to, (int)field_fixed_size(f), v->space,
			     f->shape == SHAPE_CHARS);
		if (f->can_fail)
			jump_if_imm(c, BPF_JSLT, R0, 0, fault);
	}
}

static void emit_stack(struct emitter *e, const struct value *v, label fault)
{
	const struct node *link = v->node->left, *caller = v->node->right;
	bool is_user = v->field.shape == SHAPE_USTACK;
	enum bpf_prog_type type = e->hook->kind.type;
	u64 has_link = type == BPF_PROG_TYPE_TRACING ? STACK_IN_TRAMPOLINE : STACK_HAS_LINK;
	struct code *c = &e->code;
	int extras;

	if (is_user)
		emit_process(e);
	if (is_user && c->linkage.walk) {
		/* A raw tracepoint gets only the kfuncs that every type of program gets. */
		if (type != BPF_PROG_TYPE_RAW_TRACEPOINT)
			c->linkage.rings = &e->instance->rings;
		routine(c, "field_walked_stack", ARG_SCRATCH, ARG_REGISTER(R0),
			ARG_NUMBER(v->node->number));
		return;
	}
	extras = frame_alloc(c, sizeof(struct stack_extras));
	if (is_user)
		store(c, 8, FP, extras + (int)offsetof(struct stack_extras, process), R0);
	if (link)
		emit_put(e, FP, extras + (int)offsetof(struct stack_extras, link), link, fault);
	if (caller)
		emit_put(e, FP, extras + (int)offsetof(struct stack_extras, caller), caller, fault);
	routine(c, "field_stack", ARG_SCRATCH, ARG_REGISTER(CONTEXT), ARG_ADDRESS(FP, extras),
		ARG_NUMBER((is_user ? STACK_HAS_PROCESS : 0) | (link ? has_link : 0) |
			   (caller ? STACK_HAS_CALLER : 0)),
		ARG_NUMBER(!is_user && load_acquire(&e->host->orc.unloads_fd) > 0 ? type : 0));
	frame_free(c, sizeof(struct stack_extras));
}

/* Stores what the program reads from an address to behind the record's fixed part. */
static void emit_fetched(struct emitter *e, const struct value *v, struct field_limits *limits,
			 label fault)
{
	const struct field *f = &v->field;
	struct code *c = &e->code;
	bool is_vector = f->shape == SHAPE_STRING && f->count, is_list = f->shape == SHAPE_LIST;
	label nowhere = label_new(c), found = label_new(c);
	s64 in_file;

	emit_address(e, v, is_vector ? nowhere : fault);
	if (is_vector) {
		jump(c, found);
		/* If the array's address cannot be found, a NULL makes every element fault. */
		label_here(c, nowhere);
		set(c, R3, 0);
		label_here(c, found);
		routine(c, "field_strings", ARG_SCRATCH, ARG_REGISTER(R3), ARG_NUMBER(f->count));
	} else if (f->shape == SHAPE_STRING) {
		routine(c, "field_string", ARG_SCRATCH, ARG_REGISTER(R3));
	} else if (f->shape == SHAPE_ARGV) {
		routine(c, "field_argv", ARG_SCRATCH, ARG_REGISTER(R3));
	} else if (f->shape == SHAPE_PATH) {
		limits->spelling = type_spelling(f->type);
		node_base(v->node, &in_file);
		routine(c, "field_path", ARG_SCRATCH, ARG_REGISTER(R3), ARG_NUMBER(in_file));
	} else {
		limits->longest = v->max_length ?: e->string_max + is_list;
		limits->unit = is_list ? f->size : 1;
		routine(c, "field_bytes", ARG_SCRATCH, ARG_REGISTER(R2), ARG_REGISTER(R3));
	}
}

/* Stores what lies behind the record's fixed part. */
static void emit_located(struct emitter *e, const struct value *v, label fault)
{
	bool has_user_entries = v->space == SPACE_USER || v->user_strings;
	struct field_limits limits = { .capacity = e->capacity,
				       .longest = e->string_max,
				       .bound = v->max_length,
				       .space = v->space,
				       .entry_space = has_user_entries ? SPACE_USER :
									 SPACE_BY_ADDRESS,
				       .locator = v->field.offset,
				       .status = v->field.status };
	struct code *c = &e->code;

	c->linkage.field = &limits;
	if (v->kept) {
		limits.unit = shape_is_stack(v->kept->shape) ? 8 : 1;
		limits.longest = shape_is_stack(v->kept->shape) ? STACK_BYTES_MAX : LIMIT_KEY_BYTES;
		/* A call may have kept a longer text than a key takes. */
		if (v->keeper == KEPT_BY_CALL)
			limits.longest = e->string_max + 1;
		emit_kept_address(e, v->keeper, R2);
		routine(c, "field_kept", ARG_SCRATCH, ARG_REGISTER(R2), ARG_NUMBER(v->kept->offset),
			ARG_NUMBER(v->kept->status));
	} else if (shape_is_stack(v->field.shape)) {
		limits.longest = STACK_BYTES_MAX;
		limits.wants_lines = v->field.frame_style == FRAME_LINE;
		emit_stack(e, v, fault);
	} else if (v->field.shape == SHAPE_TREE) {
		routine(c, "field_tree", ARG_SCRATCH, ARG_MEMORY(e->hook->trees_fd),
			ARG_WORD(FP, e->tree));
	} else {
		emit_fetched(e, v, &limits, fault);
	}
	c->linkage.field = NULL;
}

void emit_store(struct emitter *e, const struct value *v)
{
	const struct field *f = &v->field;
	struct code *c = &e->code;
	label fault = label_new(c), done = label_new(c);

	e->wants_scratch |= shape_is_located(f->shape);
	if (!v->kept && v->node->is_unavailable) {
		for (size_t i = 0; i < field_string_count(f); i++)
			store_imm(c, 1, RECORD, HEADER + f->status + (int)i, STATUS_UNAVAILABLE);
		return;
	}
	if (shape_is_located(f->shape))
		emit_located(e, v, fault);
	else
		emit_in_place(e, v, fault);
	if (f->parts && e->actions->aggregate)
		emit_unshown_clear(c, f->parts, HEADER + f->offset);
	if (f->can_fail) {
		jump(c, done);
		label_here(c, fault);
		store_imm(c, 1, RECORD, HEADER + f->status, STATUS_FAULT);
		label_here(c, done);
		e->forks++;
	}
	if (f->path) {
		const struct field kept = field_path(v->kept ?: f);

		emit_store(e,
			   &(struct value){ field_path(f), v->file, SPACE_KERNEL,
					    .kept = v->kept ? &kept : NULL, .keeper = v->keeper });
	}
}
