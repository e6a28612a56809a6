// SPDX-License-Identifier: GPL-2.0-only
#include "source/source.h"

const struct node register_ip = { NODE_CONTEXT_WORD, .number = ARCH_IP, .size = 8 };
const struct node register_result = { NODE_CONTEXT_WORD, .number = ARCH_RETVAL, .size = 8 };

static const struct node stack_pointer = { NODE_CONTEXT_WORD, .number = ARCH_SP, .size = 8 };
static const struct node popped = { NODE_CONSTANT, .number = ARCH_RETURN_POPS };
static const struct node stack_pointer_at_entry = { NODE_ARITHMETIC, &stack_pointer, &popped,
						    .opcode = BPF_SUB };

int register_argument(struct checker *c, u32 slot, int column, struct operand *out)
{
	out->space = site_is(c, SITE_HAS_USER_POINTERS) ? SPACE_USER : SPACE_KERNEL;
	if (site_is(c, SITE_OF_32_BITS)) {
		out->node = node_add(c->arena, &stack_pointer, (slot + 1ULL) * ARCH_WORD_32);
		out->node = node_load(c->arena, out->node, ARCH_WORD_32, out->space);
	} else if (slot < ARCH_REGISTER_ARGS) {
		out->node = node_context_word(c->arena, arch_argument_offset(slot), 8);
	} else {
		out->node = node_add(c->arena, &stack_pointer, arch_argument_stack_offset(slot));
		out->in_memory = btf_is_composite(ctype_bare(out->ctype)) && !c->site->result &&
				 !out->by_value.is_indirect;
		if (!out->in_memory)
			out->node = node_load(c->arena, out->node, 8, out->space);
	}
	if (out->by_value.is_indirect && !c->site->result) {
		out->in_memory = true;
	} else if (out->by_value.is_indirect) {
		/* The function may change its copy, so the entry has to read it. */
		out->node = node_add(c->arena, out->node, out->by_value.offset);
		out->node = node_load(c->arena, out->node, 8, out->space);
		slot = ARCH_EVENT_ARGS;
	}
	if (c->site->result)
		out->node = argument_save(c, slot, out->node);
	return 0;
}

const struct node *register_link(bool is_entry)
{
	static const struct node link = { NODE_CONTEXT_WORD, .number = ARCH_LINK, .size = 8 };

	return is_entry && link.number ? &link : NULL;
}

struct hook register_hook(void)
{
	return (struct hook){
		.kind.type = BPF_PROG_TYPE_KPROBE,
		/* A 0 would hide the event from its other perf users. */
		.result = 1,
		.entry_frame = &stack_pointer,
		.return_frame = &stack_pointer_at_entry,
		.takes_lru = true,
	};
}
