// SPDX-License-Identifier: GPL-2.0-only
/* Code that stores a value in the record: a function for each shape. */
#include "base/limits.h"
#include "compile/emitter.h"
#include "compile/walk.h"
#include "record/calls.h"

/* One value that is being stored. */
struct storing {
	struct emitter *e;
	const struct value *v;
	int index; /* the offset from FP of an element's number, or 0 */
	label fault, null, done;
};

static struct storing storing_new(struct emitter *e, const struct value *v, int index)
{
	struct code *c = &e->code;

	return (struct storing){ e, v, index, label_new(c), label_new(c), label_new(c) };
}

/* The register to add an offset to for this element; it may clobber R4. */
static enum reg element_base(const struct storing *t, int element_size)
{
	struct code *c = &t->e->code;

	if (!t->index)
		return RECORD;
	load(c, 8, R4, FP, t->index);
	alu_imm(c, BPF_MUL, R4, element_size);
	alu(c, BPF_ADD, R4, RECORD);
	return R4;
}

static void emit_status(const struct storing *t, enum status status)
{
	store_imm(&t->e->code, 1, element_base(t, 1), HEADER + t->v->field.status, status);
}

/* Leaves the cursor in R9, and its address in R1. */
static void emit_cursor(const struct storing *t)
{
	struct code *c = &t->e->code;

	load(c, 8, R9, RECORD, IN_SCRATCH(cursor));
	jump_if_imm(c, BPF_JGT, R9, t->e->capacity, t->fault);
	lea(c, R1, RECORD, HEADER);
	alu(c, BPF_ADD, R1, R9);
}

/* Of the R0 bytes at R9, keeps what fits and is allowed, in whole units. */
static void emit_clamp(const struct storing *t, int allowed, int kept_if_cut, int unit)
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
static void emit_locator(const struct storing *t)
{
	struct code *c = &t->e->code;
	enum reg base = element_base(t, sizeof(struct locator));
	int at = HEADER + t->v->field.offset;

	store(c, 2, base, at + (int)offsetof(struct locator, offset), R9);
	store(c, 2, base, at + (int)offsetof(struct locator, length), R0);
	alu(c, BPF_ADD, R0, R9);
	store(c, 8, RECORD, IN_SCRATCH(cursor), R0);
}

/* Copies the string at R3 to the cursor; leaves its size, with the NUL, in R0. */
static void emit_string_read(const struct storing *t, enum space space, label fault)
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

static void emit_string(const struct storing *t, enum space space)
{
	emit_string_read(t, space, t->fault);
	emit_clamp(t, t->e->string_max + 1, t->e->string_max, 1);
	emit_locator(t);
}

static void emit_ways_out(const struct storing *t)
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

/* Where the strings of a vector lie. */
static enum space entry_space(const struct value *v)
{
	return v->space == SPACE_USER || v->user_strings ? SPACE_USER : SPACE_BY_ADDRESS;
}

static int pointer_size(const struct value *v)
{
	return v->narrow_pointers ? sizeof(u32) : sizeof(u64);
}

/* Reads pointer number *index of the vector at *vector into R3. */
static void emit_vector_entry(const struct storing *t, int vector, int index, label fault,
			      label null)
{
	struct code *c = &t->e->code;

	load(c, 8, R3, FP, index);
	alu_imm(c, BPF_LSH, R3, __builtin_ctz(pointer_size(t->v)));
	load(c, 8, R1, FP, vector);
	alu(c, BPF_ADD, R3, R1);
	emit_read_word(t->e, t->v->space, pointer_size(t->v), fault);
	jump_if_imm(c, BPF_JEQ, R0, 0, null);
	alu(c, BPF_MOV, R3, R0);
}

/* Each element has a status of its own. */
static void emit_string_array(struct emitter *e, const struct value *v)
{
	struct code *c = &e->code;
	struct storing t = storing_new(e, v, frame_alloc(c, 16));
	label nowhere = label_new(c), found = label_new(c), again = label_new(c);
	int vector = t.index + 8;

	emit_address(e, v, nowhere, NO_LABEL);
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
	loop_next(c, t.index, v->field.count, again);
	frame_free(c, 16);
}

static void emit_one_string(const struct storing *t)
{
	emit_address(t->e, t->v, t->fault, t->null);
	emit_string(t, t->v->space);
}

static void emit_argv(const struct storing *t)
{
	struct emitter *e = t->e;
	struct code *c = &e->code;
	label again = label_new(c), cut = label_new(c), end = label_new(c);
	int index = frame_alloc(c, 24), vector = index + 8, start = index + 16;

	emit_address(e, t->v, t->fault, t->null);
	store(c, 8, FP, vector, R3);
	emit_read_word(e, t->v->space, pointer_size(t->v), t->fault);
	load(c, 8, R1, RECORD, IN_SCRATCH(cursor));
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
	store(c, 8, RECORD, IN_SCRATCH(cursor), R0);
	load(c, 1, R1, RECORD, HEADER + t->v->field.status);
	jump_if_imm(c, BPF_JNE, R1, STATUS_OK, end);
	loop_next(c, index, LIMIT_ARRAY + 1, again);

	label_here(c, cut);
	emit_status(t, STATUS_CUT);
	label_here(c, end);
	load(c, 8, R9, FP, start);
	load(c, 8, R0, RECORD, IN_SCRATCH(cursor));
	alu(c, BPF_SUB, R0, R9);
	emit_locator(t);
	frame_free(c, 24);
}

static void emit_path_field(const struct storing *t)
{
	struct code *c = &t->e->code;
	s64 in_file;

	node_base(t->v->node, &in_file);
	emit_address(t->e, t->v, t->fault, t->null);
	jump_if_imm(c, BPF_JEQ, R3, (s32)in_file, t->null);
	emit_path(t->e, t->fault);
	alu_imm(c, BPF_MUL, R4, STATUS_CUT);
	store(c, 1, RECORD, HEADER + t->v->field.status, R4);
	emit_string(t, SPACE_KERNEL);
}

/* A list, a struct or "bytes", whose length is known before it is read. */
static void emit_counted(const struct storing *t)
{
	bool is_list = t->v->field.shape == SHAPE_LIST;
	int most = t->v->max_length ?: t->e->string_max + is_list;
	struct code *c = &t->e->code;
	label bounded = label_new(c);

	emit_address(t->e, t->v, t->fault, t->null);
	emit_cursor(t);
	store(c, 8, RECORD, IN_SCRATCH(text_length), R2);
	jump_if_imm(c, BPF_JLE, R2, most, bounded);
	set(c, R2, most);
	label_here(c, bounded);
	emit_read(c, t->v->space, false);
	jump_if_imm(c, BPF_JNE, R0, 0, t->fault);
	load(c, 8, R0, RECORD, IN_SCRATCH(text_length));
	emit_clamp(t, most, most, is_list ? t->v->field.size : 1);
	emit_locator(t);
}

/* All of it or none, since the root comes last. */
static void emit_tree(const struct storing *t)
{
	struct code *c = &t->e->code;

	emit_cursor(t);
	jump_if_imm(c, BPF_JGT, R9, t->e->capacity - LIMIT_TREE_CALLS * (int)sizeof(struct call),
		    t->done);
	emit_tree_calls(t->e, t->done);
	store(c, 8, FP, t->e->word, R2);
	lea(c, R1, RECORD, HEADER);
	alu(c, BPF_ADD, R1, R9);
	emit_read(c, SPACE_OWN, false);
	load(c, 8, R0, FP, t->e->word);
	emit_locator(t);
}

/* The walk has left R0 bytes at a word past the first frame's place. Leaves the new size in R0. */
static void emit_link_insert(const struct storing *t, int lead)
{
	struct code *c = &t->e->code;

	store(c, 8, FP, t->e->word, R0);
	emit_value(t->e, t->v->node->left, NO_LABEL);
	emit_cursor(t);
	load(c, 8, R2, R1, lead + 8);
	store(c, 8, R1, lead, R2);
	store(c, 8, R1, lead + 8, R0);
	load(c, 8, R0, FP, t->e->word);
	alu_imm(c, BPF_ADD, R0, 8);
}

/* If the question cannot be sent, the process loses its mark, so that its next walk asks again. */
static void emit_question(struct emitter *e)
{
	const struct walk_maps *maps = e->host->walk;
	struct code *c = &e->code;
	label unsent = label_new(c), done = label_new(c);

	load(c, 8, R1, RECORD, IN_SCRATCH(walk.has_question));
	jump_if_imm(c, BPF_JEQ, R1, 0, done);
	emit_guard_take(e, unsent);
	map_handle(c, R1, maps->questions_fd);
	lea(c, R2, RECORD, IN_SCRATCH(walk.process));
	set(c, R3, sizeof(u32));
	set(c, R4, 0);
	call(c, BPF_FUNC_ringbuf_output);
	emit_guard_end(e);
	jump_if_imm(c, BPF_JEQ, R0, 0, done);
	label_here(c, unsent);
	load(c, 8, R2, RECORD, IN_SCRATCH(walk.process));
	alu_imm(c, BPF_AND, R2, WALK_PROCESSES - 1);
	alu_imm(c, BPF_LSH, R2, 3);
	map_address(c, R1, maps->shared.fd, offsetof(struct walk_shared, processes));
	alu(c, BPF_ADD, R1, R2);
	store_imm(c, 8, R1, 0, 0);
	label_here(c, done);
}

static void emit_walked_stack(const struct storing *t)
{
	struct code *c = &t->e->code;
	label whole = label_new(c);

	emit_process(t->e);
	store(c, 8, RECORD, IN_SCRATCH(walk.process), R0);
	emit_program_mark(t->e);
	store(c, 8, RECORD, IN_SCRATCH(walk.program), R1);
	store_imm(c, 8, RECORD, IN_SCRATCH(walk.start), (s32)t->v->node->number);
	lea(c, R1, RECORD, IN_SCRATCH(walk));
	lea(c, R2, RECORD, IN_SCRATCH(walk_memory));
	emit_walk(c, t->e->host->walk);
	emit_question(t->e);
	load(c, 8, R1, RECORD, IN_SCRATCH(walk.is_cut));
	jump_if_imm(c, BPF_JEQ, R1, 0, whole);
	emit_status(t, STATUS_CUT);
	label_here(c, whole);

	/* The frames follow the process, as they do in a record. */
	emit_cursor(t);
	load(c, 8, R2, RECORD, IN_SCRATCH(walk.count));
	jump_if_imm(c, BPF_JEQ, R2, 0, t->done);
	jump_if_imm(c, BPF_JGT, R2, LIMIT_FRAMES, t->fault);
	alu_imm(c, BPF_ADD, R2, 1);
	alu_imm(c, BPF_LSH, R2, 3);
	store(c, 8, FP, t->e->word, R2);
	lea(c, R3, RECORD, IN_SCRATCH(walk.process));
	emit_read(c, SPACE_OWN, false);
	load(c, 8, R0, FP, t->e->word);
	emit_clamp(t, STACK_BYTES_MAX, STACK_BYTES_MAX, 8);
	emit_locator(t);
}

/* At a return, the caller takes the place of the first frame. Keeps R0. */
static void emit_leaf_replace(const struct storing *t, int lead)
{
	struct code *c = &t->e->code;
	int size = frame_alloc(c, 8);

	store(c, 8, FP, size, R0);
	emit_value(t->e, t->v->node->right, t->fault);
	emit_cursor(t);
	store(c, 8, R1, lead, R0);
	load(c, 8, R0, FP, size);
	frame_free(c, 8);
}

/* By the kernel's own walk, which in user code follows frame pointers. */
static void emit_stack(const struct storing *t)
{
	bool user = t->v->field.shape == SHAPE_USTACK;
	struct code *c = &t->e->code;
	int most = LIMIT_FRAMES * 8, lead = user ? 8 : 0, link = t->v->node->left ? 8 : 0;
	label whole = label_new(c);

	if (user)
		emit_process(t->e);
	emit_cursor(t);
	if (user)
		store(c, 8, R1, 0, R0);
	lea(c, R2, R1, lead + link);
	alu(c, BPF_MOV, R1, CONTEXT);
	set(c, R3, most - link);
	set(c, R4, user ? BPF_F_USER_STACK : 0);
	call(c, BPF_FUNC_get_stack);
	/* There is none: a kernel thread, or a sample taken in user mode. */
	jump_if_imm(c, BPF_JEQ, R0, -EFAULT, t->done);
	jump_if_imm(c, BPF_JSLT, R0, 0, t->fault);
	/* The kernel does not say whether it stopped at the root or at its limit. */
	jump_if_imm(c, BPF_JLT, R0, min(t->e->host->stack_frames * 8, most - link), whole);
	emit_status(t, STATUS_CUT);
	label_here(c, whole);
	if (link) {
		jump_if_imm(c, BPF_JEQ, R0, 0, t->done);
		emit_link_insert(t, lead);
	}
	if (t->v->node->right)
		emit_leaf_replace(t, lead);
	lea(c, R0, R0, lead);
	emit_clamp(t, most + lead, most + lead, 8);
	emit_locator(t);
}

static void emit_user_stack(const struct storing *t)
{
	if (load_acquire(&t->e->host->walk))
		emit_walked_stack(t);
	else
		emit_stack(t);
}

/* An array of integers or of chars. */
static void emit_in_place(const struct storing *t)
{
	const struct value *v = t->v;
	struct code *c = &t->e->code;

	if (v->node->kind == NODE_COMM) {
		emit_comm(t->e, RECORD, HEADER + v->field.offset);
		return;
	}
	emit_address(t->e, v, t->fault, NO_LABEL);
	lea(c, R1, RECORD, HEADER + v->field.offset);
	set(c, R2, field_fixed_size(&v->field));
	emit_read(c, v->space, v->field.shape == SHAPE_CHARS);
	if (v->field.can_fail)
		jump_if_imm(c, BPF_JSLT, R0, 0, t->fault);
}

static void emit_integers(const struct storing *t)
{
	const struct field *f = &t->v->field;
	struct code *c = &t->e->code;

	if (f->process) {
		if (t->v->kept)
			emit_kept_load(t->e, t->v->keeper, 8, R0, t->v->kept->process);
		else
			emit_process(t->e);
		store(c, 8, RECORD, HEADER + f->process, R0);
	}
	if (f->count) {
		emit_in_place(t);
		return;
	}
	emit_value(t->e, node_uncast(t->v->node, f->size), t->fault);
	store(c, f->size, RECORD, HEADER + f->offset, R0);
}

/* What lies behind the fixed part of the kept fields. */
static void emit_kept(const struct storing *t)
{
	const struct field *from = t->v->kept;
	int length = from->offset + (int)offsetof(struct locator, length);
	int most = shape_is_stack(from->shape) ? STACK_BYTES_MAX : LIMIT_KEY_BYTES;
	enum keeper keeper = t->v->keeper;
	struct code *c = &t->e->code;
	label fits = label_new(c);

	/* A call may have kept a longer text than a key takes. */
	if (keeper == KEPT_BY_CALL)
		most = t->e->string_max + 1;
	emit_kept_load(t->e, keeper, 1, R0, from->status);
	store(c, 1, RECORD, HEADER + t->v->field.status, R0);
	emit_cursor(t);
	emit_kept_load(t->e, keeper, 2, R2, length);
	jump_if_imm(c, BPF_JLE, R2, most, fits);
	set(c, R2, most);
	label_here(c, fits);
	emit_kept_load(t->e, keeper, 2, R4, from->offset);
	emit_kept_address(t->e, keeper, R3);
	alu(c, BPF_ADD, R3, R4);
	emit_read(c, SPACE_OWN, false);
	emit_kept_load(t->e, keeper, 2, R0, length);
	emit_clamp(t, most, most, shape_is_stack(from->shape) ? 8 : 1);
	emit_locator(t);
}

static void (*const storers[])(const struct storing *t) = {
	[SHAPE_INTEGER] = emit_integers,  [SHAPE_CHARS] = emit_in_place,
	[SHAPE_STRING] = emit_one_string, [SHAPE_BYTES] = emit_counted,
	[SHAPE_LIST] = emit_counted,	  [SHAPE_ARGV] = emit_argv,
	[SHAPE_PATH] = emit_path_field,	  [SHAPE_KSTACK] = emit_stack,
	[SHAPE_USTACK] = emit_user_stack, [SHAPE_STRUCT] = emit_counted,
	[SHAPE_TREE] = emit_tree,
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
	struct storing t;

	e->wants_scratch |= shape_is_located(f->shape);
	if (f->shape == SHAPE_STRING && f->count) {
		emit_string_array(e, v);
		return;
	}
	t = storing_new(e, v, 0);
	if (v->kept && shape_is_located(f->shape))
		emit_kept(&t);
	else
		storers[f->shape](&t);
	if (f->can_fail) {
		emit_ways_out(&t);
		e->forks++;
	}
	if (f->path)
		emit_descriptor_path(e, v);
}
