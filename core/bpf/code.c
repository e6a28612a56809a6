// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <bpf/btf.h>

#include "bpf/code.h"
#include "bpf/maps.h"
#include "kernel/system.h"

#define CONSTANTS_FD (-1) /* stands in until the map exists */
#define LOG_SIZE (1 << 22)
#define LOG_LINES_SHOWN 12

static void insn(struct code *c, int opcode, int to, int from, int offset, s32 imm)
{
	struct bpf_insn *i = vec_push(&c->insns);

	if (i)
		*i = (struct bpf_insn){ opcode, to, from, (short)offset, imm };
	c->failed |= !i;
}

static void wide(struct code *c, enum reg to, int pseudo, u64 value)
{
	insn(c, BPF_LD | BPF_IMM | BPF_DW, to, pseudo, 0, (s32)value);
	insn(c, 0, 0, 0, 0, (s32)(value >> 32));
}

label label_new(struct code *c)
{
	c->failed |= !vec_push(&c->labels);
	return (label)c->labels.count - 1;
}

void label_here(struct code *c, label l)
{
	if (!c->failed)
		c->labels.items[l] = (int)c->insns.count;
}

static void fixup_add(struct code *c, label l)
{
	struct fixup *fixup = vec_push(&c->fixups);

	if (fixup)
		*fixup = (struct fixup){ (int)c->insns.count, l };
	c->failed |= !fixup;
}

int frame_alloc(struct code *c, size_t size)
{
	c->frame_size += (int)ALIGN(size, 8);
	return -c->frame_size;
}

void alu(struct code *c, int op, enum reg to, enum reg from)
{
	insn(c, BPF_ALU64 | BPF_X | op, to, from, 0, 0);
}

void alu_imm(struct code *c, int op, enum reg to, s32 value)
{
	insn(c, BPF_ALU64 | BPF_K | op, to, 0, 0, value);
}

void set(struct code *c, enum reg to, u64 value)
{
	if ((s64)value == (s32)value)
		alu_imm(c, BPF_MOV, to, (s32)value);
	else
		wide(c, to, 0, value);
}

void lea(struct code *c, enum reg to, enum reg base, s64 offset)
{
	if (to != base)
		alu(c, BPF_MOV, to, base);
	if (offset != (s32)offset) {
		set(c, R5, offset);
		alu(c, BPF_ADD, to, R5);
	} else if (offset) {
		alu_imm(c, BPF_ADD, to, (s32)offset);
	}
}

void byte_swap(struct code *c, enum reg reg, int size)
{
	insn(c, BPF_ALU | BPF_END | BPF_TO_BE, reg, 0, 0, size * 8);
}

static int width(int size)
{
	return size == 8 ? BPF_DW : size == 4 ? BPF_W : size == 2 ? BPF_H : BPF_B;
}

void load(struct code *c, int size, enum reg to, enum reg base, int offset)
{
	insn(c, BPF_LDX | BPF_MEM | width(size), to, base, offset, 0);
}

void store(struct code *c, int size, enum reg base, int offset, enum reg from)
{
	insn(c, BPF_STX | BPF_MEM | width(size), base, from, offset, 0);
}

void store_imm(struct code *c, int size, enum reg base, int offset, s32 value)
{
	insn(c, BPF_ST | BPF_MEM | width(size), base, 0, offset, value);
}

void atomic(struct code *c, int op, enum reg base, int offset, enum reg reg)
{
	insn(c, BPF_STX | BPF_ATOMIC | BPF_DW, base, reg, offset, op);
}

void map_handle(struct code *c, enum reg to, int fd)
{
	wide(c, to, BPF_PSEUDO_MAP_FD, (u32)fd);
}

void map_address(struct code *c, enum reg to, int fd, size_t offset)
{
	wide(c, to, BPF_PSEUDO_MAP_VALUE, (u32)fd | (u64)offset << 32);
}

void constant_address(struct code *c, enum reg to, const void *data, size_t size)
{
	map_address(c, to, CONSTANTS_FD, c->constants.length);
	text_add(&c->constants, data, size);
	text_add(&c->constants, (u64[]){ 0 }, ALIGN(size, 8) - size);
}

void callback_address(struct code *c, enum reg to)
{
	if (!c->has_callback)
		c->callback = label_new(c);
	c->has_callback = true;
	fixup_add(c, c->callback);
	wide(c, to, BPF_PSEUDO_FUNC, 0);
}

void jump(struct code *c, label l)
{
	jump_if_imm(c, BPF_JA, R0, 0, l);
}

void jump_if(struct code *c, int op, enum reg left, enum reg right, label l)
{
	fixup_add(c, l);
	insn(c, BPF_JMP | BPF_X | op, left, right, 0, 0);
}

void jump_if_imm(struct code *c, int op, enum reg left, s32 right, label l)
{
	fixup_add(c, l);
	insn(c, BPF_JMP | BPF_K | op, left, 0, 0, right);
}

void call(struct code *c, int helper)
{
	insn(c, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

void call_kfunc(struct code *c, u32 btf_id)
{
	/* The offset picks the module's BTF from the load's fd_array. */
	insn(c, BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_KFUNC_CALL, 1, (s32)btf_id);
}

void leave(struct code *c, int result)
{
	set(c, R0, result);
	insn(c, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

static int too_large(struct diag *d)
{
	return diag_fail(
		d, E2BIG, 0,
		"the probe is past the kernel's limit on the size of a program; split its fields or its filter over two probes");
}

static bool is_jump(const struct bpf_insn *i)
{
	return BPF_CLASS(i->code) == BPF_JMP && BPF_OP(i->code) != BPF_CALL &&
	       BPF_OP(i->code) != BPF_EXIT;
}

/*
 * The verifier refuses code that nothing leads to, such as the way out for a
 * fault where nothing can fault. Makes each new position of what is kept.
 */
static int *positions_find(const struct code *c, const int *targets)
{
	int count = (int)c->insns.count, kept = 0;
	int *live = calloc(count + 1, sizeof(*live));

	if (!live)
		return NULL;
	live[0] = true;
	for (int at = 0; at < count; at++) {
		const struct bpf_insn *i = &c->insns.items[at];
		bool here = live[at];

		if (here && targets[at] > at)
			live[targets[at]] = true;
		if (here && i->code != (BPF_JMP | BPF_JA) && i->code != (BPF_JMP | BPF_EXIT))
			live[at + 1] = true;
		live[at] = here ? kept++ : -1;
	}
	return live;
}

static int code_link(struct code *c, struct diag *d)
{
	int *targets = calloc(c->insns.count + 1, sizeof(*targets));
	int *position, kept = 0, ret = 0;

	if (!targets)
		return diag_no_memory(d);
	vec_for_each(fixup, &c->fixups)
		targets[fixup->at] = c->labels.items[fixup->target];
	position = positions_find(c, targets);
	for (size_t at = 0; position && at < c->insns.count; at++) {
		struct bpf_insn i = c->insns.items[at];
		int distance = position[targets[at]] - position[at] - 1;

		if (position[at] < 0)
			continue;
		if (is_jump(&i) && distance != (short)distance)
			ret = too_large(d);
		if (is_jump(&i))
			i.off = (short)distance;
		else if (targets[at])
			i.imm = distance;
		c->insns.items[kept++] = i;
	}
	if (position && c->has_callback)
		c->labels.items[c->callback] = position[c->labels.items[c->callback]];
	c->insns.count = kept;
	ret = position ? ret : diag_no_memory(d);
	free(position);
	free(targets);
	return ret;
}

static int constants_create(struct code *c, struct diag *d)
{
	int fd = map_create(BPF_MAP_TYPE_ARRAY, "tracefs_const", sizeof(u32), c->constants.length,
			    1, BPF_F_RDONLY_PROG, d);

	if (fd < 0)
		return fd;
	if (bpf_map_update_elem(fd, &(u32){ 0 }, c->constants.data, 0) || bpf_map_freeze(fd)) {
		diag_set_errno(d, errno, "cannot fill a BPF map");
		close(fd);
		return diag_code(d);
	}
	vec_for_each(i, &c->insns)
		if (i->src_reg == BPF_PSEUDO_MAP_VALUE && i->imm == CONSTANTS_FD &&
		    i->code == (BPF_LD | BPF_IMM | BPF_DW))
			i->imm = fd;
	return fd;
}

/* The kernel takes a callback only if both functions have a type. */
static struct btf *functions_describe(const struct code *c, struct bpf_func_info info[2])
{
	struct btf *btf = btf__new_empty();
	int result = btf ? btf__add_int(btf, "long", 8, BTF_INT_SIGNED) : -1;
	int proto = result < 0 ? -1 : btf__add_func_proto(btf, result);

	if (proto >= 0) {
		info[0] = (struct bpf_func_info){ 0, btf__add_func(btf, "tracefs", BTF_FUNC_STATIC,
								   proto) };
		info[1] = (struct bpf_func_info){ c->labels.items[c->callback],
						  btf__add_func(btf, "tracefs_glob",
								BTF_FUNC_STATIC, proto) };
		if (!btf__load_into_kernel(btf))
			return btf;
	}
	btf__free(btf);
	return NULL;
}

void verifier_log_explain(const char *log, struct diag *d)
{
	const char *end = strstr(log, "\nprocessed ") ?: strchr(log, '\0');
	const char *start = end;

	for (int lines = 0; start > log && lines < LOG_LINES_SHOWN && end - start < 1500; start--)
		lines += start[-1] == '\n' && start != end;
	start += start > log;
	diag_append(d, "\n%.*s", (int)(end - start), start);
}

static int refusal_explain(const struct code *c, const struct program_kind *kind,
			   struct bpf_prog_load_opts *options, int error, struct diag *d)
{
	char *log = calloc(1, LOG_SIZE);
	int fd;

	if (error == -E2BIG || error == -ERANGE) {
		free(log);
		return too_large(d);
	}
	options->log_buf = log;
	options->log_size = log ? LOG_SIZE : 0;
	options->log_level = !!log;
	fd = bpf_prog_load(kind->type, kind->name, "GPL", c->insns.items, c->insns.count, options);
	fd_close(&fd);
	system_refused(d, error, "the kernel refused the probe's program");
	if (log && strstr(log, "is too complex")) {
		too_large(d);
	} else if (log && skip_prefix(log, "0: ") && !system_lockdown()) {
		diag_set(
			d, EINVAL, 0,
			"the verifier rejected the program that tracefs made; please report this as a bug");
		verifier_log_explain(log, d);
	} else if (log && *log) {
		verifier_log_explain(log, d);
	}
	free(log);
	return diag_code(d);
}

static int program_load(const struct code *c, const struct program_kind *kind, struct diag *d)
{
	struct bpf_func_info info[2];
	struct btf *btf = c->has_callback ? functions_describe(c, info) : NULL;
	int fd_array[] = { 0, kind->kfunc_btf_fd };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = kind->attach_type,
		    .prog_flags = kind->type == BPF_PROG_TYPE_SYSCALL ? BPF_F_SLEEPABLE : 0,
		    .attach_btf_id = kind->attach_btf_id, .attach_btf_obj_fd = kind->attach_btf_fd,
		    .fd_array = kind->kfunc_btf_fd ? fd_array : NULL);
	int fd;

	if (c->has_callback && !btf)
		return system_refused(d, errno, "cannot load the program's BTF");
	if (btf) {
		options.prog_btf_fd = btf__fd(btf);
		options.func_info = info;
		options.func_info_cnt = ARRAY_SIZE(info);
		options.func_info_rec_size = sizeof(*info);
	}
	fd = bpf_prog_load(kind->type, kind->name, "GPL", c->insns.items, c->insns.count, &options);
	if (fd < 0)
		fd = refusal_explain(c, kind, &options, fd, d);
	btf__free(btf);
	return fd;
}

int code_finish(struct code *c, struct diag *d)
{
	int ret = c->failed || c->constants.failed ? diag_no_memory(d) : code_link(c, d);

	if (!ret && c->constants.length)
		ret = c->constants_fd = constants_create(c, d);
	return min(ret, 0);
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

int code_load(struct code *c, const struct program_kind *kind, struct diag *d)
{
	int ret = code_finish(c, d) ?: program_load(c, kind, d);

	code_free(c);
	return ret;
}
