/* SPDX-License-Identifier: GPL-2.0-only */
/* Follows a stack by cached rules, for the kernel's stacks and users'. bpf/walk.h explains them. */
#pragma once

#include "record/locator.h"
#include "runtime/task.h"

#define SP (ARCH_SP / 8)
#define FP (ARCH_FP / 8)
#define SPARE (ARCH_SPARE / 8)
#define BIT(n) (1ULL << (n))
/* On x86-64 these two follow the instruction pointer in a struct pt_regs. */
#define CODE_SEGMENT (ARCH_IP + 8)
#define FLAGS (ARCH_IP + 16)
#define USER_PRIVILEGE 3
/* A round of bpf_loop() costs half as much as a frame, and the verifier follows each of these. */
#define FRAMES_PER_ROUND 8

/* Works as kernel_word(). Where the kernel allows it, this is a load whose fault gives 0. */
INLINE u64 kernel_load(u64 address)
{
	const u64 *(*const cast)(u64, u64) = LINKED_CALL(host, cast_id, 0);
	u64 type = LINKED(host, cast_type);

	return LINKED(host, cast_id) ? *cast(address, type) : kernel_word(address);
}

#define MEMBER_LOAD(address, type, member) kernel_load((address) + KERNEL_OFFSET(type, member))

/* Returns 1 if the word could be read, or 0. */
INLINE u64 user_word_read(struct walk *w, u64 address, u64 *out)
{
	u64 into = address % STACK_BLOCK, start = address - into;

	if (address % sizeof(*out))
		return ~(u64)bpf_probe_read_user(out, sizeof(*out), (void *)address) >> 63;
	if (start != w->block_start)
		w->block_start = start |
				 (u64)bpf_probe_read_user(w->block, STACK_BLOCK, (void *)start) >>
					 63;
	opaque(into);
	*out = *(u64 *)((u8 *)w->block + (into & (STACK_BLOCK - sizeof(*out))));
	return ~*(volatile u64 *)&w->block_start & 1;
}

/* Returns 0 if the word cannot be read. */
INLINE u64 stack_word(struct walk *w, u64 space, u64 address)
{
	u64 (*const user_word)(u64) = LINKED_CALL(rings, user_word_id, LINK_IN_MODULE);

	if (space == SPACE_KERNEL)
		return kernel_load(address);
	if (LINKED(rings, user_word_id))
		return user_word(address);
	user_word_read(w, address, &w->caller[0]);
	return w->caller[0];
}

INLINE u64 shortcut_key(const struct walk *w)
{
	return (w->pc + w->key_bias) * GOLDEN_RATIO;
}

INLINE union shortcut shortcut_find(const struct shortcuts *cache, u64 key)
{
	const volatile struct known_shortcut *set = cache->sets[key >> (64 - SHORTCUT_SETS_LOG)];
	u64 word = set[0].word;

	if (unlikely((set[0].check ^ word) != key)) {
		word = set[1].word;
		if ((set[1].check ^ word) != key)
			word = 0;
	}
	return (union shortcut){ word };
}

INLINE void shortcut_keep(struct shortcuts *cache, u64 key, union shortcut s)
{
	struct known_shortcut *set = cache->sets[key >> (64 - SHORTCUT_SETS_LOG)];

	set[1] = set[0];
	set[0] = (struct known_shortcut){ key ^ s.word, s.word };
}

/* For bpf/python.h, marks the last frame as an interpreter's, and notes its part of the stack. */
INLINE void interpreter_note(struct walk *w, u64 cfa)
{
	u64 at = VOLATILE(w->count) - 1, sp = w->registers[ARCH_SP / 8];

	opaque(at);
	if (at >= LIMIT_FRAMES)
		return;
	w->frames[at] |= FRAME_WORD(FRAME_KIND_INTERPRETER, 0);
	w->bounds[at] = sp;
	w->bounds[at + 1] = w->highest = cfa;
	w->lowest = w->interpreter_pc ? min(w->lowest, sp) : sp;
	w->interpreter_pc = w->pc - !w->is_exact;
}

/* Goes on from the registers that the kernel has saved there. Returns false for a user's. */
INLINE bool kernel_registers_take(struct walk *w, u64 registers, u64 key_offset)
{
	if (kernel_load(registers + CODE_SEGMENT) & USER_PRIVILEGE)
		return false;
	w->pc = kernel_load(registers + ARCH_IP);
	w->registers[SP] = kernel_load(registers + ARCH_SP);
	w->fp_at = registers + ARCH_FP;
	w->is_exact = true;
	w->key_bias = w->stamp + key_offset;
	return true;
}

/* Moves to the caller's frame. Returns false if there is none. */
INLINE bool shortcut_take(struct walk *w, u64 space, union shortcut s)
{
	u64 cfa = w->registers[SP];

	if (unlikely(s.kind != SHORTCUT_BY_SP)) {
		if (s.kind == SHORTCUT_BY_FP)
			cfa = w->fp_at ? stack_word(w, space, w->fp_at) : w->registers[FP];
		else if (space == SPACE_KERNEL && s.kind == SHORTCUT_BY_SAVED_SP)
			cfa = kernel_load(cfa);
		else
			return space == SPACE_KERNEL && s.kind == SHORTCUT_REGISTERS &&
			       kernel_registers_take(w, cfa + s.cfa, 0);
	}
	cfa += s.cfa;
	if (space == SPACE_USER && unlikely(s.is_interpreter))
		interpreter_note(w, cfa);
	w->registers[SP] = cfa;
	if (s.fp)
		w->fp_at = cfa - s.fp;
	if (space == SPACE_USER) {
		w->known &= BIT(SP) | BIT(FP) | (ARCH_LINK ? 0 : BIT(SPARE));
		if (s.spare)
			w->spare_at = cfa - s.spare;
	}
	w->pc = stack_word(w, space, cfa - (ARCH_LINK ? s.pc : sizeof(u64))) & CODE_MASK;
	w->is_exact = false;
	w->key_bias = w->stamp - 1;
	return true;
}

/* Adds some frames. Returns the kind of shortcut that ended it, or a usual one if more follow. */
INLINE u64 shortcuts_follow(struct walk *w, u64 space, const struct shortcuts *cache, u64 limit)
{
	ROLLED
	for (u64 i = 0; i < FRAMES_PER_ROUND; i++) {
		union shortcut s = shortcut_find(cache, shortcut_key(w));
		u64 count = VOLATILE(w->count);

		if (s.kind <= SHORTCUT_UNUSUAL || count >= limit)
			return s.kind ? SHORTCUT_UNUSUAL : SHORTCUT_NONE;
		w->frames[count] = w->pc;
		w->count = count + 1;
		if (!shortcut_take(w, space, s))
			return SHORTCUT_ROOT;
	}
	return SHORTCUT_BY_SP;
}
