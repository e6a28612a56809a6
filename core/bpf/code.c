// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>

#include "bpf/code.h"
#include "bpf/maps.h"
#include "kernel/kernel.h"

#define CONSTANTS_FD (-1) /* stands in until the map exists */
#define MISSING_MEMBER 15 /* a kind of wide load, whose value points to the name */

void insn_add(struct code *c, int opcode, int to, int from, int offset, s32 imm)
{
	struct bpf_insn i = { opcode, to, from, .imm = imm };

	if (insn_is_jump(&i) || (opcode == LOAD_WIDE && from == BPF_PSEUDO_FUNC))
		c->out_of_memory |= vec_add(&c->fixups, (struct fixup){ c->insns.count, offset });
	else
		i.off = (short)offset;
	c->out_of_memory |= vec_add(&c->insns, i);
}

label label_new(struct code *c)
{
	c->out_of_memory |= vec_add(&c->labels, -1);
	return (label)c->labels.count - 1;
}

void label_here(struct code *c, label l)
{
	if ((size_t)l < c->labels.count && c->labels.items[l] < 0)
		c->labels.items[l] = (int)c->insns.count;
	else
		c->label_misused = true;
}

int frame_alloc(struct code *c, size_t size)
{
	c->frame_size += (int)ALIGN(size, 8);
	c->frame_peak = max(c->frame_peak, c->frame_size);
	return -c->frame_size;
}

void frame_free(struct code *c, size_t size)
{
	c->frame_size -= (int)ALIGN(size, 8);
}

void frame_touch(struct code *c)
{
	store_imm(c, 8, FP, 0, 0);
	c->frame_touch_end = c->insns.count;
}

void constant_address(struct code *c, enum reg to, const void *data, size_t size)
{
	map_address(c, to, CONSTANTS_FD, c->constants.length);
	text_add(&c->constants, data, size);
	text_add(&c->constants, (u64[]){ 0 }, ALIGN(size, 8) - size);
}

static int offset_find(struct code *c, const char *name, struct diag *d)
{
	int dot = (int)strcspn(name, ".");

	return kernel_offset(c->kernel, path_format("%.*s", dot, name), name + dot + 1, d);
}

void offset_load(struct code *c, enum reg to, const char *name)
{
	const char *asked = skip_prefix(name, "has.");
	struct diag ignored;
	int offset = offset_find(c, asked ?: name, &ignored);

	if (asked || offset >= 0)
		return set(c, to, asked ? offset >= 0 : offset);
	wide_add(c, to, MISSING_MEMBER, (u64)name);
}

static int constants_create(struct code *c, struct diag *d)
{
	int fd = map_create(BPF_MAP_TYPE_ARRAY, "tracefs_const", sizeof(u32), c->constants.length,
			    1, BPF_F_RDONLY_PROG, d);

	if (fd < 0)
		return fd;
	c->constants_fd = fd;
	if (bpf_map_update_elem(fd, &(u32){ 0 }, c->constants.data, 0) || bpf_map_freeze(fd))
		return diag_errno(d, errno, "cannot fill a BPF map");
	vec_for_each(i, &c->insns)
		if (i->code == LOAD_WIDE && i->src_reg == BPF_PSEUDO_MAP_VALUE &&
		    i->imm == CONSTANTS_FD)
			i->imm = fd;
	return 0;
}

int code_finish(struct code *c, struct diag *d)
{
	if (c->out_of_memory || c->constants.failed)
		return diag_no_memory(d);
	vec_for_each(fixup, &c->fixups)
		c->label_misused |= (size_t)fixup->target >= c->labels.count ||
				    c->labels.items[fixup->target] < 0;
	if (c->label_misused)
		return diag_fail(d, EINVAL, 0,
				 "the program that tracefs made has a label that is not placed "
				 "once; please report this as a bug");
	if (c->frame_peak + c->callback_frame > FRAME_MAX)
		return diag_fail(
			d, E2BIG, 0,
			"the probe needs %d bytes of stack, past the kernel's limit of %d; "
			"split its fields or its filter over two probes",
			c->frame_peak + c->callback_frame, FRAME_MAX);

	if (c->frame_touch_end)
		c->insns.items[c->frame_touch_end - 1].off = (short)-c->frame_peak;
	if (code_simplify(c, d))
		return diag_code(d);
	vec_for_each(i, &c->insns)
		if (i->code == LOAD_WIDE && i->src_reg == MISSING_MEMBER)
			return offset_find(c, (char *)((u64)i[1].imm << 32 | (u32)i->imm), d);
	return c->constants.length ? constants_create(c, d) : 0;
}

void code_free(struct code *c)
{
	if (c->constants_fd > 0)
		fd_close(&c->constants_fd);
	vec_free(&c->insns);
	vec_free(&c->labels);
	vec_free(&c->fixups);
	text_free(&c->constants);
}
