// SPDX-License-Identifier: GPL-2.0-only
/* Code that spells out a struct path, from its last component backwards. */
#include "base/limits.h"
#include "compile/emitter.h"
#include <linux/magic.h>

#define NAME_MASK 255
#define DELETED " (deleted)"
/* Not in the headers of older kernels. */
#define PID_FS_MAGIC_NUMBER 0x50494446
/* Each round takes a component, or steps out of a mount. */
#define ROUNDS (2 * LIMIT_PATH_PARTS + 1)

struct climb {
	struct emitter *e;
	/* Offsets from FP; mount is a struct vfsmount. */
	int dentry, mount, round;
	int arguments; /* two words, for a name that is made up */
	label fault, cut, whole, unrooted, done;
};

/* Loads a member of the struct whose address is on the stack. */
static void emit_member(const struct climb *w, int holder, int offset, int size)
{
	load(&w->e->code, 8, R3, FP, holder);
	lea(&w->e->code, R3, R3, offset);
	emit_read_word(w->e, SPACE_KERNEL, size, w->fault);
}

/* The same, of the struct whose address is in R0. */
static void emit_next_member(const struct climb *w, int offset)
{
	lea(&w->e->code, R3, R0, offset);
	emit_read_word(w->e, SPACE_KERNEL, 8, w->fault);
}

/* Makes the path of the format and the two arguments, and leaves. */
static void emit_formatted(const struct climb *w, const char *format, int first, int count)
{
	struct code *c = &w->e->code;

	lea(c, R1, RECORD, IN_SCRATCH(path));
	set(c, R2, LIMIT_STRING + 1);
	constant_address(c, R3, format, strlen(format) + 1);
	lea(c, R4, FP, w->arguments + 8 * first);
	set(c, R5, 8L * count);
	call(c, BPF_FUNC_snprintf);
	jump_if_imm(c, BPF_JSLT, R0, 0, w->fault);
	lea(c, R3, RECORD, IN_SCRATCH(path));
	set(c, R4, 0);
	jump(c, w->done);
}

/* As the d_dname() of each file system that has no folders. The arguments are a name and an inode. */
static void emit_made_up_name(const struct climb *w)
{
	static const struct {
		u32 magic;
		const char *format;
		int first, count;
	} names[] = {
		{ PIPEFS_MAGIC, "pipe:[%lu]", 1, 1 },
		{ SOCKFS_MAGIC, "socket:[%lu]", 1, 1 },
		{ ANON_INODE_FS_MAGIC, "anon_inode:%pks", 0, 1 },
		{ PID_FS_MAGIC_NUMBER, "anon_inode:[pidfd]", 0, 0 },
		{ DMA_BUF_MAGIC, "/%pks:", 0, 1 },
	};
	const struct path_offsets *o = &w->e->plan->path;
	struct code *c = &w->e->code;
	label plain = label_new(c);

	emit_member(w, w->dentry, o->dentry_name + o->qstr_name, 8);
	store(c, 8, FP, w->arguments, R0);
	emit_member(w, w->dentry, o->dentry_inode, 8);
	alu(c, BPF_MOV, R9, R0);
	emit_next_member(w, o->inode_number);
	store(c, 8, FP, w->arguments + 8, R0);
	emit_member(w, w->dentry, o->dentry_sb, 8);
	emit_next_member(w, o->sb_magic);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		label other = label_new(c);

		jump_if_imm(c, BPF_JNE, R0, (s32)names[i].magic, other);
		emit_formatted(w, names[i].format, names[i].first, names[i].count);
		label_here(c, other);
	}
	jump_if_imm(c, BPF_JNE, R0, NSFS_MAGIC, plain);
	alu(c, BPF_MOV, R0, R9);
	emit_next_member(w, o->inode_private);
	emit_next_member(w, o->namespace_operations);
	/* Those begin with the kind's name. */
	emit_next_member(w, 0);
	store(c, 8, FP, w->arguments, R0);
	emit_formatted(w, "%pks:[%lu]", 0, 2);
	label_here(c, plain);
	emit_formatted(w, "/%pks" DELETED, 0, 1);
}

/* Leaves if the file has no place in a folder, by the test that d_path() makes. */
static void emit_nameless_test(const struct climb *w)
{
	const struct path_offsets *o = &w->e->plan->path;
	struct code *c = &w->e->code;
	label named = label_new(c);

	emit_member(w, w->dentry, o->dentry_operations, 8);
	jump_if_imm(c, BPF_JEQ, R0, 0, named);
	emit_next_member(w, o->operations_name);
	jump_if_imm(c, BPF_JEQ, R0, 0, named);
	emit_member(w, w->mount, o->mnt_root, 8);
	load(c, 8, R1, FP, w->dentry);
	jump_if(c, BPF_JEQ, R0, R1, named);
	emit_made_up_name(w);
	label_here(c, named);
}

static void emit_deleted_mark(const struct climb *w)
{
	const struct path_offsets *o = &w->e->plan->path;
	const int at = LIMIT_STRING - strlen(DELETED);
	struct code *c = &w->e->code;
	label linked = label_new(c);

	emit_member(w, w->dentry, o->dentry_hash + o->hash_previous, 8);
	jump_if_imm(c, BPF_JNE, R0, 0, linked);
	emit_member(w, w->dentry, o->dentry_parent, 8);
	load(c, 8, R1, FP, w->dentry);
	jump_if(c, BPF_JEQ, R0, R1, linked);
	for (int i = 0; DELETED[i]; i++)
		store_imm(c, 1, RECORD, IN_SCRATCH(path) + at + i, DELETED[i]);
	store_imm(c, 8, RECORD, IN_SCRATCH(path_at), at);
	label_here(c, linked);
}

static void emit_mount_leave(const struct climb *w)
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

static void emit_component(const struct climb *w)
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

static void emit_ending(const struct climb *w)
{
	struct code *c = &w->e->code;
	label relative = label_new(c), done = label_new(c);

	label_here(c, w->cut);
	set(c, R4, 1);
	jump(c, relative);
	/* The name of a file that is cut loose from its mount. */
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
	int words = frame_alloc(c, 40);
	struct climb w = { e,
			   .dentry = words,
			   .mount = words + 8,
			   .round = words + 16,
			   .arguments = words + 24,
			   .fault = fault,
			   .cut = label_new(c),
			   .whole = label_new(c),
			   .unrooted = label_new(c),
			   .done = label_new(c) };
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
	emit_nameless_test(&w);
	emit_deleted_mark(&w);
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
	label_here(c, w.done);
	frame_free(c, 40);
}
