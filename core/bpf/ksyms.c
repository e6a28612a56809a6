// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>

#include "bpf/ksyms.h"
#include "bpf/load.h"
#include "bpf/maps.h"
#include "kernel/system.h"

#define MODULE_NAME_MAX 64
#define NAME_SIZE_MAX 512
#define SHORT_NAME 48
#define NAMES ((int)sizeof(struct ksym_packed))
#define IN_PACKED(member) offsetof(struct ksym_packed, member)

/* What the iterator's program keeps across calls. */
#define OUTPUT R6
#define SYMBOL R7
#define PACKED R8
#define SIZE R9

/* In struct kallsym_iter. */
struct symbol_offsets {
	int value, show_value, type, name, module;
};

static int offsets_find(struct kernel *k, struct symbol_offsets *at, struct diag *d)
{
	static const char iterator[] = "kallsym_iter";

	*at = (struct symbol_offsets){
		.value = kernel_offset(k, iterator, "value", d),
		.show_value = kernel_offset(k, iterator, "show_value", d),
		.type = kernel_offset(k, iterator, "type", d),
		.name = kernel_offset(k, iterator, "name", d),
		.module = kernel_offset(k, iterator, "module_name", d),
	};
	if (at->value < 0 || at->show_value < 0 || at->type < 0 || at->name < 0 || at->module < 0)
		return diag_code(d);
	return 0;
}

static void emit_head(struct code *c, const struct symbol_offsets *at)
{
	label hidden = label_new(c);

	load(c, 4, R1, SYMBOL, at->show_value);
	jump_if_imm(c, BPF_JEQ, R1, 0, hidden);
	load(c, 8, R1, SYMBOL, at->value);
	label_here(c, hidden);
	store(c, 8, PACKED, IN_PACKED(address), R1);
	load(c, 1, R1, SYMBOL, at->type);
	store(c, 1, PACKED, IN_PACKED(type), R1);
}

static void emit_code(struct code *c)
{
	label function = label_new(c), done = label_new(c);

	load(c, 1, R1, PACKED, IN_PACKED(type));
	alu_imm(c, BPF_OR, R1, 'a' - 'A');
	jump_if_imm(c, BPF_JEQ, R1, 't', function);
	jump_if_imm(c, BPF_JNE, R1, 'w', done);
	label_here(c, function);
	lea(c, R1, PACKED, IN_PACKED(code));
	set(c, R2, ARCH_ENTRY_BYTES);
	load(c, 8, R3, PACKED, IN_PACKED(address));
	call(c, BPF_FUNC_probe_read_kernel);
	label_here(c, done);
}

/* Reads the string at that offset of the symbol to R1, and adds up its size. */
static void emit_string(struct code *c, int offset, int size_max, label failed)
{
	set(c, R2, size_max);
	lea(c, R3, SYMBOL, offset);
	call(c, BPF_FUNC_probe_read_kernel_str);
	jump_if_imm(c, BPF_JGT, R0, size_max, failed);
	alu(c, BPF_ADD, SIZE, R0);
}

/* By whole words: the helper for strings would cost as much as all the rest. */
static void emit_name(struct code *c, int offset, label failed)
{
	label done = label_new(c);

	set(c, R4, 0x0101010101010101);
	set(c, R5, 0x8080808080808080);
	for (int at = 0; at < SHORT_NAME; at += 8) {
		load(c, 8, R1, SYMBOL, offset + at);
		store(c, 8, PACKED, NAMES + at, R1);
		set(c, SIZE, at + 8);
		/* A top bit that only the borrow has set marks a NUL. */
		alu(c, BPF_MOV, R2, R1);
		alu_imm(c, BPF_XOR, R2, -1);
		alu(c, BPF_SUB, R1, R4);
		alu(c, BPF_AND, R1, R2);
		jump_if(c, BPF_JSET, R1, R5, done);
	}
	lea(c, R1, PACKED, NAMES + SHORT_NAME);
	emit_string(c, offset + SHORT_NAME, NAME_SIZE_MAX - SHORT_NAME, failed);
	label_here(c, done);
	store(c, 2, PACKED, IN_PACKED(name_size), SIZE);
}

static void emit_module(struct code *c, int offset, label failed)
{
	label done = label_new(c);

	load(c, 1, R0, SYMBOL, offset);
	jump_if_imm(c, BPF_JEQ, R0, 0, done);
	lea(c, R1, PACKED, NAMES);
	alu(c, BPF_ADD, R1, SIZE);
	emit_string(c, offset, MODULE_NAME_MAX, failed);
	label_here(c, done);
	store(c, 1, PACKED, IN_PACKED(module_size), R0);
}

static void emit_symbol(struct code *c, const struct symbol_offsets *at, int buffer_fd)
{
	label done = label_new(c);

	/* The context is { meta, symbol }, and meta starts with the output file. */
	load(c, 8, OUTPUT, R1, 0);
	load(c, 8, SYMBOL, R1, 8);
	jump_if_imm(c, BPF_JEQ, SYMBOL, 0, done);
	map_address(c, PACKED, buffer_fd, 0);
	emit_head(c, at);
	emit_code(c);
	emit_name(c, at->name, done);
	emit_module(c, at->module, done);
	load(c, 8, R1, OUTPUT, 0);
	alu(c, BPF_MOV, R2, PACKED);
	lea(c, R3, SIZE, NAMES);
	call(c, BPF_FUNC_seq_write);
	label_here(c, done);
	leave(c, 0);
}

static int program_load_symbols(struct kernel *kernel, struct diag *d)
{
	struct program_kind kind = {
		.name = "tracefs_symbols",
		.type = BPF_PROG_TYPE_TRACING,
		.attach_type = BPF_TRACE_ITER,
		.attach_btf_id = kernel_function(kernel, NULL, "bpf_iter_ksym").btf_id,
	};
	struct symbol_offsets at;
	struct code code = {};
	int buffer_fd, ret = offsets_find(kernel, &at, d);

	if (ret)
		return ret;
	/* A name can be as long as the whole stack. */
	buffer_fd = map_create(BPF_MAP_TYPE_ARRAY, "tracefs_symbol", sizeof(u32),
			       NAMES + NAME_SIZE_MAX + MODULE_NAME_MAX, 1, 0, d);
	if (buffer_fd < 0)
		return buffer_fd;
	emit_symbol(&code, &at, buffer_fd);
	ret = code_load(&code, &kind, d);
	close(buffer_fd);
	return ret;
}

int ksyms_iterator_open(struct kernel *kernel)
{
	struct diag ignored;
	int program = program_load_symbols(kernel, &ignored);
	int iterator = program < 0 ? program : iterator_open(program, NULL);

	fd_close(&program);
	return iterator;
}

/* To be run once, with a struct symbol_found for its context. */
static int program_load_lookup(const char *name, struct diag *d)
{
	struct program_kind kind = { .name = "tracefs_lookup", .type = BPF_PROG_TYPE_SYSCALL };
	struct code code = {}, *c = &code;
	int size = (int)strlen(name) + 1;
	int found = frame_alloc(c, sizeof(struct symbol_found));
	int text = frame_alloc(c, ALIGN(size, 8));

	alu(c, BPF_MOV, R6, R1);
	store_imm(c, 8, FP, found, 0);
	/* Not as a constant: filling a map would make the kernel skip probes. */
	for (int i = 0; i < size; i++)
		store_imm(c, 1, FP, text + i, name[i]);
	lea(c, R1, FP, text);
	set(c, R2, size);
	set(c, R3, 0);
	lea(c, R4, FP, found);
	call(c, BPF_FUNC_kallsyms_lookup_name);
	lea(c, R1, FP, found + (int)offsetof(struct symbol_found, code));
	set(c, R2, ARCH_ENTRY_BYTES);
	load(c, 8, R3, FP, found);
	call(c, BPF_FUNC_probe_read_kernel);
	for (int at = 0; at < (int)sizeof(struct symbol_found); at += 8) {
		load(c, 8, R1, FP, found + at);
		store(c, 8, R6, at, R1);
	}
	leave(c, 0);
	return code_load(c, &kind, d);
}

bool ksym_look_up(const char *name, struct symbol_found *out)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = out, .ctx_size_in = sizeof(*out));
	struct diag ignored;
	int program = program_load_lookup(name, &ignored);
	bool ran = program >= 0 && !bpf_prog_test_run_opts(program, &run);

	fd_close(&program);
	return ran && out->address;
}
