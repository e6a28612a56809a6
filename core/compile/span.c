// SPDX-License-Identifier: GPL-2.0-only
/* Code that begins and takes spans. state/span.h says what an entry is. */
#include "compile/emitter.h"
#include "compile/span.h"

#define IN_COUNTS(member) ((int)offsetof(struct span_counts, member))

static void emit_count(struct emitter *e, const struct span_maps *maps, int counter)
{
	struct code *c = &e->code;
	label none = label_new(c);

	call(c, BPF_FUNC_get_smp_processor_id);
	jump_if_imm(c, BPF_JGE, R0, e->host->cpu_count, none);
	alu_imm(c, BPF_MUL, R0, sizeof(struct span_counts));
	map_address(c, R1, maps->counts.fd, 0);
	alu(c, BPF_ADD, R1, R0);
	set(c, R2, 1);
	atomic(c, BPF_ADD, R1, counter, R2);
	label_here(c, none);
}

static void emit_key_part(struct emitter *e, const struct value *v, const struct field *slot,
			  label fault)
{
	int at = IN_SCRATCH(key) + slot->offset;
	struct code *c = &e->code;

	if (field_is_number(slot)) {
		emit_value(e, v->node, fault);
		store(c, 8, RECORD, at, R0);
		return;
	}
	emit_clear(c, at, (int)ALIGN(field_fixed_size(slot), 8));
	if (v->node->kind != NODE_COMM)
		emit_address(e, v, fault, NO_LABEL);
	if (slot->shape == SHAPE_CHARS) {
		emit_key_text(e, v, at, fault);
		return;
	}
	lea(c, R1, RECORD, at);
	set(c, R2, field_fixed_size(slot));
	emit_read(c, v->space, false);
	jump_if_imm(c, BPF_JSLT, R0, 0, fault);
}

static void emit_key(struct emitter *e, const struct packing *keys, label fault)
{
	for (size_t i = 0; i < keys->layout.field_count; i++)
		emit_key_part(e, &keys->values[i], &keys->layout.fields[i], fault);
}

static void emit_map_call(struct code *c, const struct span_access *a, int helper)
{
	map_handle(c, R1, a->maps->fd);
	lea(c, R2, a->base, a->key);
	call(c, helper);
	/* Before Linux 6.4 the upper half of an error can be anything. */
	if (helper != BPF_FUNC_map_lookup_elem && !a->maps->is_private)
		bits_take(c, R0, 0, 32, true);
}

/* From the entry in R9. If another CPU frees it and the kernel reuses it, its time changes. */
static void emit_entry_copy(struct emitter *e, const struct span_access *a, label gone)
{
	struct code *c = &e->code;
	label whole = label_new(c), bounded = label_new(c);

	if (a->maps->is_private) {
		for (int at = 0; at < a->copied; at += 8) {
			load(c, 8, R1, R9, at);
			store(c, 8, a->base, a->entry + at, R1);
		}
		return;
	}
	load(c, 8, R1, R9, offsetof(struct tracefs_record, time_ns));
	store(c, 8, FP, a->since, R1);
	if (!a->copied)
		return;
	/* Only what is in use. An entry of a system call does not say. */
	load(c, 2, R2, R9, IN_HEADER(size));
	jump_if_imm(c, BPF_JEQ, R2, 0, whole);
	jump_if_imm(c, BPF_JLE, R2, a->copied, bounded);
	label_here(c, whole);
	set(c, R2, a->copied);
	label_here(c, bounded);
	lea(c, R1, a->base, a->entry);
	alu(c, BPF_MOV, R3, R9);
	emit_read(c, SPACE_OWN, false);
	load(c, 8, R1, R9, offsetof(struct tracefs_record, time_ns));
	load(c, 8, R2, FP, a->since);
	jump_if(c, BPF_JNE, R1, R2, gone);
}

/* Two CPUs' clocks can disagree by a few nanoseconds, so it is kept from going below 0. */
void emit_latency(struct code *c, int since, int latency)
{
	call(c, BPF_FUNC_ktime_get_ns);
	load(c, 8, R1, FP, since);
	alu(c, BPF_SUB, R0, R1);
	alu(c, BPF_MOV, R1, R0);
	alu_imm(c, BPF_ARSH, R1, 63);
	alu_imm(c, BPF_XOR, R1, -1);
	alu(c, BPF_AND, R0, R1);
	store(c, 8, FP, latency, R0);
}

void emit_span_end(struct emitter *e, const struct span_access *a, label none, label failed)
{
	struct code *c = &e->code;

	emit_guard_take(e, failed);
	emit_map_call(c, a, BPF_FUNC_map_delete_elem);
	emit_guard_end(e);
	/* Of two that end it at once, the one that deletes it has it. */
	jump_if_imm(c, BPF_JEQ, R0, -ENOENT, none);
	jump_if_imm(c, BPF_JNE, R0, 0, failed);
	emit_memory_give(e, (s64)a->maps->entry_bytes);
	emit_count(e, a->maps, IN_COUNTS(ended));
}

void emit_span_get(struct emitter *e, const struct span_access *a, label none)
{
	struct code *c = &e->code;

	emit_map_call(c, a, BPF_FUNC_map_lookup_elem);
	jump_if_imm(c, BPF_JEQ, R0, 0, none);
	alu(c, BPF_MOV, R9, R0);
	emit_entry_copy(e, a, none);
	if (a->latency)
		emit_latency(c, a->since, a->latency);
	if (a->leaves_open) {
		/* If it is still there, what was copied was its own. */
		emit_map_call(c, a, BPF_FUNC_map_lookup_elem);
		jump_if_imm(c, BPF_JEQ, R0, 0, none);
		return;
	}
	if (!a->maps->is_private) {
		emit_span_end(e, a, none, e->out.unsent);
		return;
	}
	emit_guard_take(e, none);
	emit_map_call(c, a, BPF_FUNC_map_delete_elem);
	emit_guard_end(e);
}

void emit_span_take(struct emitter *e, label unmatched)
{
	const struct span_maps *maps = e->maps->taken;
	const struct span_access access = {
		.maps = maps,
		.base = RECORD,
		.key = IN_SCRATCH(key),
		.entry = IN_SCRATCH(taken),
		.copied = e->plan->kept_used.field_count ? (int)maps->value_size : 0,
		.since = e->since,
		.latency = e->span_latency,
		.leaves_open = e->actions->leaves_open,
	};
	struct code *c = &e->code;
	label none = label_new(c), taken = label_new(c);

	emit_key(e, &e->plan->taken_keys, none);
	emit_span_get(e, &access, none);
	jump(c, taken);
	label_here(c, none);
	emit_count(e, maps, IN_COUNTS(unmatched));
	jump(c, unmatched);
	label_here(c, taken);
}

static void emit_entry_fill(struct emitter *e)
{
	const struct packing *kept = &e->plan->kept;
	struct code *c = &e->code;

	e->string_max = LIMIT_KEY_STRING;
	e->capacity = (int)layout_kept_size(&kept->layout);
	store_imm(c, 8, RECORD, IN_SCRATCH(cursor), kept->layout.size);
	emit_clear(c, HEADER, kept->layout.size);
	for (size_t i = 0; i < kept->layout.field_count; i++)
		emit_store(e, &kept->values[i]);
	emit_identity(e, kept->layout.id);
	load(c, 8, R1, RECORD, IN_SCRATCH(cursor));
	alu_imm(c, BPF_ADD, R1, HEADER);
	store(c, 2, RECORD, IN_HEADER(size), R1);
	call(c, BPF_FUNC_get_smp_processor_id);
	store(c, 4, RECORD, IN_HEADER(lost), R0);
	emit_stamp(e);
}

static void emit_update(struct code *c, const struct span_access *a, int flags)
{
	lea(c, R3, a->base, a->entry);
	set(c, R4, flags);
	emit_map_call(c, a, BPF_FUNC_map_update_elem);
}

/* Falls through, with nothing claimed, if the key is there or there is no room. */
static void emit_opening(struct emitter *e, const struct span_access *a, label opened)
{
	s64 bytes = (s64)a->maps->entry_bytes;
	struct code *c = &e->code;
	label refund = label_new(c);

	emit_memory_claim(e, bytes, refund);
	emit_update(c, a, BPF_NOEXIST);
	jump_if_imm(c, BPF_JEQ, R0, 0, opened);
	label_here(c, refund);
	emit_memory_give(e, bytes);
}

void emit_span_put(struct emitter *e, const struct span_access *a, label lost)
{
	struct code *c = &e->code;
	label opened = label_new(c), replaced = label_new(c), done = label_new(c);

	emit_guard_take(e, lost);
	if (a->maps->is_private) {
		emit_update(c, a, BPF_ANY);
		emit_guard_end(e);
		return;
	}
	emit_opening(e, a, opened);
	emit_update(c, a, BPF_EXIST);
	jump_if_imm(c, BPF_JEQ, R0, 0, replaced);
	/* It may have ended between the two. */
	emit_opening(e, a, opened);
	emit_guard_give(e);
	jump(c, lost);

	label_here(c, replaced);
	emit_count(e, a->maps, IN_COUNTS(replaced));
	jump(c, done);
	label_here(c, opened);
	emit_count(e, a->maps, IN_COUNTS(opened));
	label_here(c, done);
	emit_guard_end(e);
}

void emit_span_begin(struct emitter *e)
{
	const struct span_access access = { e->maps->begun, RECORD, .key = IN_SCRATCH(key) };
	/* Only a probe with no table has been thinned by now, and has a limit to give back. */
	bool is_thinned = !e->actions->aggregate;
	struct code *c = &e->code;
	label keyless = label_new(c), done = label_new(c);

	emit_key(e, &e->plan->begun_keys, keyless);
	emit_entry_fill(e);
	emit_span_put(e, &access, is_thinned ? e->out.unkept : e->out.unsent);
	jump(c, done);
	label_here(c, keyless);
	if (is_thinned)
		emit_limit_refund(e);
	jump(c, e->out.filtered);
	label_here(c, done);
}

static void emit_output(struct code *c, enum reg from, int offset, size_t size)
{
	load(c, 8, R1, R6, 0);
	lea(c, R2, from, offset);
	set(c, R3, size);
	call(c, BPF_FUNC_seq_write);
}

int program_load_span_reader(struct kernel *kernel, const struct span_maps *maps, struct diag *d)
{
	struct program_kind kind = {
		.name = "tracefs_open",
		.type = BPF_PROG_TYPE_TRACING,
		.attach_type = BPF_TRACE_ITER,
		.attach_btf_id = kernel_function_id(kernel, "bpf_iter_bpf_map_elem"),
	};
	struct code code = {}, *c = &code;
	label done = label_new(c);

	/* The context is { meta, map, key, value }, and meta starts with the output file. */
	load(c, 8, R6, R1, 0);
	load(c, 8, R7, R1, 16);
	load(c, 8, R8, R1, 24);
	jump_if_imm(c, BPF_JEQ, R7, 0, done);
	jump_if_imm(c, BPF_JEQ, R8, 0, done);
	emit_output(c, R8, IN_HEADER(time_ns), sizeof(u64));
	emit_output(c, R7, 0, maps->key_size);
	emit_output(c, R8, 0, maps->value_size);
	emit_output(c, R8, IN_HEADER(time_ns), sizeof(u64));
	label_here(c, done);
	leave(c, 0);
	return code_load(c, &kind, d);
}
