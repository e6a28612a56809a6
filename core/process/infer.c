// SPDX-License-Identifier: GPL-2.0-only
/*
 * A return finds its address on top of the stack, so going backwards from each return gives the
 * frame at every instruction that leads to one. That needs no symbols. Other code gets no rule.
 */
#include "kernel/arch/arch.h"
#include "kernel/ksyms.h"
#include "process/cfi.h"

#define RANGE_MIN 32 /* a smaller range is the padding between two functions */
#define RANGE_MAX (1 << 20)
#define PASSES 4 /* each follows one more jump that leads backwards */
#define FRAME_MAX (1 << 24)

/* The CFA is so far above the stack pointer or the frame pointer. A size of 0 is unknown. */
struct frame {
	s32 size, fp_slot, is_by_fp;
};

static const struct frame unknown, at_return = { .size = sizeof(u64) };

typedef vec(struct step {
	struct arch_instruction i; /* first, for by_leading_address() */
	struct frame frame;
}) step_list;

#define frames_differ(a, b) (memcmp(&(a), &(b), sizeof(struct frame)) != 0)

static struct frame frame_before(const struct arch_instruction *i, struct frame after)
{
	s64 size = (s64)after.size - i->pushes;
	s32 fp_slot = after.fp_slot > size && !i->sets_sp_by_fp ? 0 : after.fp_slot;

	if (after.is_by_fp && !i->pops_fp)
		return (struct frame){ after.size, after.fp_slot, !i->sets_fp_to_sp };
	if (!after.size || after.is_by_fp || (i->loses_sp && !i->sets_sp_by_fp) ||
	    size < at_return.size || size > FRAME_MAX)
		return unknown;
	return (struct frame){ (s32)size, i->pops_fp ? (s32)size : fp_slot, i->sets_sp_by_fp };
}

static struct frame frame_find(const step_list *steps, const struct step *s)
{
	struct frame next = s[1].frame, far;
	const struct step *target;

	if (s->i.flow == FLOW_ON)
		return frame_before(&s->i, next);
	/* A call that seems to be made with no frame never returns, and another function follows. */
	if (s->i.flow == FLOW_CALL)
		return frames_differ(next, at_return) ? next : unknown;
	if (s->i.flow != FLOW_JUMP && s->i.flow != FLOW_BRANCH)
		return s->i.flow == FLOW_RETURN ? at_return : unknown;
	target = vec_search(steps, &s->i.target, by_leading_address);
	far = target ? target->frame : unknown;
	if (s->i.flow == FLOW_JUMP || !next.size)
		return far;
	return far.size && frames_differ(next, far) ? unknown : next;
}

/* Decodes as much as there is room for. One more step marks the end, and stays unknown. */
static void steps_decode(int fd, u64 from, size_t size, step_list *out)
{
	u8 *code = budget_realloc(NULL, 0, size);
	ssize_t got = code ? pread(fd, code, size, (off_t)from) : -1;
	struct step s = {};

	for (ssize_t at = 0; at <= got; at += s.i.length) {
		if (!arch_decode(ARCH_MACHINE, code + at, got - at, from + at, &s.i))
			s.i = (struct arch_instruction){ from + at, 1, .flow = FLOW_TRAP };
		if (vec_add(out, s))
			break;
	}
	budget_free(code, size);
}

void rules_infer(int fd, u64 from, u64 to, struct rule_sink *sink)
{
	struct frame last = unknown;
	step_list steps __cleanup(vec_free) = {};

	if (sink->machine == EM_X86_64 && to >= from + RANGE_MIN)
		steps_decode(fd, from, min(to - from, RANGE_MAX), &steps);
	for (int pass = 0; pass < PASSES; pass++)
		for (size_t i = steps.count; i-- > 1;)
			steps.items[i - 1].frame = frame_find(&steps, &steps.items[i - 1]);
	vec_for_each(s, &steps) {
		struct rule rule = rule_of_frame(s->frame.is_by_fp ? ARCH_FP : ARCH_SP,
						 s->frame.size, at_return.size, s->frame.fp_slot);

		rule.kind = RULE_INFERRED;
		if (frames_differ(s->frame, last))
			sink->add(sink, s->i.address, s->frame.size ? &rule : NULL);
		last = s->frame;
	}
}
