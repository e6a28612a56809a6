// SPDX-License-Identifier: GPL-2.0-only
/* Code that spells out a struct path, from its last component backwards. */
#include "base/limits.h"
#include "compile/emitter.h"

#define NAME_MASK 255
/* Each round takes a component, or steps out of a mount. */
#define ROUNDS (2 * LIMIT_PATH_PARTS + 1)

struct walk {
	struct emitter *e;
	/* Offsets from FP; mount is a struct vfsmount. */
	int dentry, mount, round;
	label fault, cut, whole, unrooted;
};

/* Loads a member of the struct whose address is on the stack. */
static void emit_member(const struct walk *w, int holder, int offset, int size)
{
	load(&w->e->code, 8, R3, FP, holder);
	lea(&w->e->code, R3, R3, offset);
	emit_read_word(w->e, SPACE_KERNEL, size, w->fault);
}

static void emit_mount_leave(const struct walk *w)
{
	const struct path_offsets *o = &w->e->plan->path;
	struct code *c = &w->e->code;

	emit_member(w, w->mount, o->mount_parent - o->mount_mnt, 8);
	lea(c, R9, R0, o->mount_mnt);
	load(c, 8, R1, FP, w->mount);
	jump_if(c, BPF_JEQ, R9, R1, w->whole);
	emit_member(w, w->mount, o->mount_point - o->mount_mnt, 8);
	store(c, 8, FP, w->dentry, R0);
	store(c, 8, FP, w->mount, R9);
}

static void emit_component(const struct walk *w)
{
	const struct path_offsets *o = &w->e->plan->path;
	struct code *c = &w->e->code;

	load(c, 8, R1, RECORD, IN_SCRATCH(path_parts));
	jump_if_imm(c, BPF_JGE, R1, LIMIT_PATH_PARTS, w->cut);
	alu_imm(c, BPF_ADD, R1, 1);
	store(c, 8, RECORD, IN_SCRATCH(path_parts), R1);

	emit_member(w, w->dentry, o->dentry_name + o->qstr_len, 4);
	alu(c, BPF_MOV, R9, R0);
	emit_member(w, w->dentry, o->dentry_name + o->qstr_name, 8);
	alu(c, BPF_MOV, R3, R0);
	alu(c, BPF_MOV, R2, R9);
	alu_imm(c, BPF_AND, R2, NAME_MASK);
	load(c, 8, R4, RECORD, IN_SCRATCH(path_at));
	alu(c, BPF_SUB, R4, R2);
	alu_imm(c, BPF_SUB, R4, 1);
	jump_if_imm(c, BPF_JGT, R4, LIMIT_STRING, w->cut);
	store(c, 8, RECORD, IN_SCRATCH(path_at), R4);
	lea(c, R1, RECORD, IN_SCRATCH(path) + 1);
	alu(c, BPF_ADD, R1, R4);
	store_imm(c, 1, R1, -1, '/');
	emit_read(c, SPACE_KERNEL, false);

	emit_member(w, w->dentry, o->dentry_parent, 8);
	load(c, 8, R1, FP, w->dentry);
	jump_if(c, BPF_JEQ, R0, R1, w->unrooted);
	store(c, 8, FP, w->dentry, R0);
}

static void emit_ending(const struct walk *w)
{
	struct code *c = &w->e->code;
	label relative = label_new(c), done = label_new(c);

	label_here(c, w->cut);
	set(c, R4, 1);
	jump(c, relative);
	/* A pipe's or socket's name, or that of a file cut loose from its mount. */
	label_here(c, w->unrooted);
	set(c, R4, 0);
	label_here(c, relative);
	load(c, 8, R1, RECORD, IN_SCRATCH(path_at));
	alu_imm(c, BPF_ADD, R1, 1);
	jump(c, done);

	label_here(c, w->whole);
	set(c, R4, 0);
	load(c, 8, R1, RECORD, IN_SCRATCH(path_at));
	jump_if_imm(c, BPF_JNE, R1, LIMIT_STRING, done);
	alu_imm(c, BPF_SUB, R1, 1);
	store_imm(c, 1, RECORD, IN_SCRATCH(path) + LIMIT_STRING - 1, '/');

	label_here(c, done);
	jump_if_imm(c, BPF_JGT, R1, LIMIT_STRING, w->fault);
	lea(c, R3, RECORD, IN_SCRATCH(path));
	alu(c, BPF_ADD, R3, R1);
}

void emit_path(struct emitter *e, label fault)
{
	const struct path_offsets *o = &e->plan->path;
	struct code *c = &e->code;
	int words = frame_alloc(c, 24);
	struct walk w = { e,	 words,	       words + 8,    words + 16,
			  fault, label_new(c), label_new(c), label_new(c) };
	label again = label_new(c), inside = label_new(c), next = label_new(c);

	e->wants_scratch = true;
	store(c, 8, FP, w.mount, R3);
	emit_member(&w, w.mount, o->path_dentry, 8);
	store(c, 8, FP, w.dentry, R0);
	emit_member(&w, w.mount, o->path_mnt, 8);
	store(c, 8, FP, w.mount, R0);
	store_imm(c, 8, RECORD, IN_SCRATCH(path_at), LIMIT_STRING);
	store_imm(c, 8, RECORD, IN_SCRATCH(path_parts), 0);
	store_imm(c, 1, RECORD, IN_SCRATCH(path) + LIMIT_STRING, 0);
	set(c, R1, 0);

	label_here(c, again);
	store(c, 8, FP, w.round, R1);
	emit_member(&w, w.mount, o->mnt_root, 8);
	load(c, 8, R1, FP, w.dentry);
	jump_if(c, BPF_JNE, R0, R1, inside);
	emit_mount_leave(&w);
	jump(c, next);
	label_here(c, inside);
	emit_component(&w);
	label_here(c, next);
	loop_next(c, w.round, ROUNDS, again);
	emit_ending(&w);
	frame_free(c, 24);
}
