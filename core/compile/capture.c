// SPDX-License-Identifier: GPL-2.0-only
#include "compile/capture.h"
#include "kernel/arch/arch.h"

/* In the scratch's text: a copy of the registers, and then those of a 32-bit call in order. */
#define REGISTERS IN_SCRATCH(text)
#define REGISTERS_32 (REGISTERS + (int)ARCH_REGISTERS_SIZE)

#define IN_SLOT(slot, member) \
	(IN_CAPTURE(slots) +  \
	 (int)((slot) * sizeof(struct reference) + offsetof(struct reference, member)))
#define IN_RECIPE(slot, member) \
	(IN_ROW(slots) +        \
	 (int)((slot) * sizeof(struct slot_recipe) + offsetof(struct slot_recipe, member)))

void emit_registers(struct emitter *e)
{
	struct code *c = &e->code;

	if (hook_is_raw(e->hook)) {
		load(c, 8, R3, CONTEXT, 0);
		return;
	}
	call(c, BPF_FUNC_get_current_task_btf);
	alu(c, BPF_MOV, R1, R0);
	call(c, BPF_FUNC_task_pt_regs);
	alu(c, BPF_MOV, R3, R0);
}

static void emit_minimum(struct code *c, enum reg reg, enum reg other)
{
	label less = label_new(c);

	jump_if(c, BPF_JLE, reg, other, less);
	alu(c, BPF_MOV, reg, other);
	label_here(c, less);
}

/* Loads the register whose number is at that offset of the row in R9. */
static void emit_register_32(struct code *c, enum reg to, int offset)
{
	load(c, 1, to, R9, offset);
	alu_imm(c, BPF_AND, to, 7);
	alu_imm(c, BPF_LSH, to, 2);
	alu(c, BPF_ADD, to, RECORD);
	load(c, 4, to, to, REGISTERS_32);
}

static void emit_words_32(struct emitter *e, label unreadable)
{
	static const int offsets[] = { ARCH_SYSCALL_ARGUMENTS_32 };
	struct code *c = &e->code;
	label direct = label_new(c);

	for (int i = 0; i < SYSCALL_ARGUMENTS; i++) {
		load(c, 8, R1, RECORD, REGISTERS + offsets[i]);
		store(c, 4, RECORD, REGISTERS_32 + 4 * i, R1);
	}
	store_imm(c, 4, RECORD, REGISTERS_32 + 4 * ZERO_REGISTER, 0);
	load(c, 8, R9, FP, saved_at(e, SAVED_ROW));
	load(c, 1, R2, R9, IN_ROW(indirect_bytes));
	jump_if_imm(c, BPF_JEQ, R2, 0, direct);
	load(c, 4, R3, RECORD, REGISTERS_32 + 4);
	lea(c, R1, RECORD, REGISTERS_32);
	emit_read(c, SPACE_USER, false);
	jump_if_imm(c, BPF_JNE, R0, 0, unreadable);
	label_here(c, direct);

	for (int i = 0; i < SYSCALL_ARGUMENTS; i++) {
		int recipe = IN_ROW(words) + i * (int)sizeof(struct word_recipe);

		emit_register_32(c, R0, recipe + (int)offsetof(struct word_recipe, low));
		emit_register_32(c, R1, recipe + (int)offsetof(struct word_recipe, high));
		alu_imm(c, BPF_LSH, R1, 32);
		alu(c, BPF_OR, R0, R1);
		load(c, 1, R1, R9, recipe + (int)offsetof(struct word_recipe, left));
		alu(c, BPF_LSH, R0, R1);
		load(c, 1, R1, R9, recipe + (int)offsetof(struct word_recipe, right));
		alu(c, BPF_ARSH, R0, R1);
		store(c, 8, RECORD, IN_CAPTURE(words) + 8 * i, R0);
	}
}

static void emit_words(struct emitter *e, label unreadable)
{
	static const int offsets[] = { ARCH_SYSCALL_ARGUMENTS };
	struct code *c = &e->code;
	label narrow = label_new(c), done = label_new(c);

	emit_registers(e);
	lea(c, R1, RECORD, REGISTERS);
	set(c, R2, ARCH_REGISTERS_SIZE);
	emit_read(c, SPACE_OWN, false);
	emit_row_load(e, 1, R1, IN_ROW(flags));
	jump_if_imm(c, BPF_JSET, R1, ROW_OF_32_BITS, narrow);
	for (int i = 0; i < SYSCALL_ARGUMENTS; i++) {
		load(c, 8, R1, RECORD, REGISTERS + offsets[i]);
		store(c, 8, RECORD, IN_CAPTURE(words) + 8 * i, R1);
	}
	jump(c, done);
	label_here(c, narrow);
	emit_words_32(e, unreadable);
	label_here(c, done);
}

/* Loads into R0 the slot's argument, or the one that many after it. */
static void emit_argument(struct emitter *e, enum slot slot, int after)
{
	struct code *c = &e->code;

	emit_row_load(e, 1, R0, IN_RECIPE(slot, argument));
	alu_imm(c, BPF_AND, R0, 7);
	alu_imm(c, BPF_LSH, R0, 3);
	alu(c, BPF_ADD, R0, RECORD);
	load(c, 8, R0, R0, IN_CAPTURE(words) + 8 * after);
}

/* Leaves in R0 the length that the slot's recipe gives at present, or 0 if that cannot be read. */
static void emit_measure(struct emitter *e, enum slot slot)
{
	struct code *c = &e->code;
	label done = label_new(c), unreadable = label_new(c);

	emit_row_load(e, 1, R0, IN_RECIPE(slot, length));
	emit_row_load(e, 1, R1, IN_RECIPE(slot, measure));
	jump_if_imm(c, BPF_JEQ, R1, MEASURE_CONSTANT, done);
	emit_argument(e, slot, 1);
	if (slot == SLOT_STRUCT) {
		label direct = label_new(c);

		jump_if_imm(c, BPF_JEQ, R1, MEASURE_NEXT_ARGUMENT, direct);
		alu(c, BPF_MOV, R3, R0);
		emit_read_word(e, SPACE_USER, sizeof(int), unreadable);
		label_here(c, direct);
	}
	/* Only a buffer's length is a size_t. */
	if (slot != SLOT_DATA)
		bits_take(c, R0, 0, 32, false);
	jump(c, done);
	label_here(c, unreadable);
	set(c, R0, 0);
	label_here(c, done);
}

static bool has_length(enum slot slot)
{
	return slot == SLOT_DATA || slot == SLOT_LINK || slot == SLOT_STRUCT;
}

static bool is_filled(const struct syscall_spec *spec, enum slot slot, enum moment moment)
{
	vec_for_each(row, &spec->rows)
		if (row->slots[slot].moment == moment)
			return true;
	return false;
}

/* From the argument in R0. */
static void emit_slot_store(struct emitter *e, enum slot slot)
{
	struct value v = e->plan->stored[slot];
	struct code *c = &e->code;
	label narrow = label_new(c), done = label_new(c);

	store(c, 8, FP, saved_at(e, SAVED_ARGUMENT), R0);
	/* AT_FDCWD is common, and needs no look in the task's table. */
	if (slot <= SLOT_FILE_LAST) {
		store_imm(c, 1, RECORD, IN_SLOT(slot, status), STATUS_FAULT);
		bits_take(c, R0, 31, 1, false);
		jump_if_imm(c, BPF_JNE, R0, 0, done);
		store_imm(c, 1, RECORD, IN_SLOT(slot, status), STATUS_OK);
	}
	if (slot == SLOT_ARGV) {
		emit_row_load(e, 1, R1, IN_ROW(flags));
		jump_if_imm(c, BPF_JSET, R1, ROW_OF_32_BITS, narrow);
	}
	emit_store(e, &v);
	if (slot == SLOT_ARGV) {
		jump(c, done);
		label_here(c, narrow);
		v.narrow_pointers = true;
		emit_store(e, &v);
	}
	label_here(c, done);
}

static void emit_slot_at_entry(struct emitter *e, const struct syscall_spec *spec, enum slot slot)
{
	bool is_early = is_filled(spec, slot, FILLED_AT_ENTRY) ||
			is_filled(spec, slot, FILLED_AT_ENTRY_ONLY);
	struct code *c = &e->code;
	label done = label_new(c);

	if (!is_early && !is_filled(spec, slot, FILLED_AT_RETURN))
		return;
	emit_row_load(e, 1, R1, IN_RECIPE(slot, moment));
	jump_if_imm(c, BPF_JEQ, R1, FILLED_NEVER, done);
	if (has_length(slot)) {
		emit_measure(e, slot);
		set(c, R1, UINT16_MAX);
		emit_minimum(c, R0, R1);
		store(c, 2, RECORD, IN_SLOT(slot, room), R0);
		/* From the map, where the verifier has lost track of it. */
		load(c, 2, R0, RECORD, IN_SLOT(slot, room));
		store(c, 8, FP, saved_at(e, SAVED_LENGTH), R0);
	}
	if (is_early) {
		emit_row_load(e, 1, R1, IN_RECIPE(slot, moment));
		jump_if_imm(c, BPF_JEQ, R1, FILLED_AT_RETURN, done);
		emit_argument(e, slot, 0);
		emit_slot_store(e, slot);
	}
	label_here(c, done);
}

void emit_capture(struct emitter *e, const struct syscall_spec *spec, label unreadable)
{
	struct code *c = &e->code;

	e->plan = spec->capture;
	e->string_max = LIMIT_KEY_STRING;
	e->capacity = CAPTURE_BYTES;
	emit_clear(c, HEADER, sizeof(struct capture));
	store_imm(c, 8, RECORD, IN_SCRATCH(cursor), sizeof(struct capture));
	emit_words(e, unreadable);
	for (int slot = 0; slot < SLOTS; slot++)
		emit_slot_at_entry(e, spec, slot);
}

/* Leaves in R0 how much the call has written, as far as the caller had room for it. */
static void emit_written_length(struct emitter *e, enum slot slot)
{
	struct code *c = &e->code;

	if (slot == SLOT_STRUCT)
		emit_measure(e, slot);
	else
		load(c, 8, R0, RECORD, IN_CAPTURE(result));
	load(c, 2, R1, RECORD, IN_SLOT(slot, room));
	emit_minimum(c, R0, R1);
}

/* Leaves the path's address in R0. The new program has a copy behind its environment. */
static void emit_text_address(struct emitter *e, const struct syscall_spec *spec, label fault)
{
	struct code *c = &e->code;
	label replaced = label_new(c), done = label_new(c);

	emit_argument(e, SLOT_TEXT, 0);
	load(c, 8, R1, RECORD, IN_CAPTURE(result));
	jump_if_imm(c, BPF_JNE, R1, 0, done);
	emit_row_load(e, 1, R1, IN_ROW(flags));
	jump_if_imm(c, BPF_JSET, R1, ROW_EXECS, replaced);
	jump(c, done);
	label_here(c, replaced);
	call(c, BPF_FUNC_get_current_task);
	lea(c, R3, R0, spec->mm_offset);
	emit_read_word(e, SPACE_KERNEL, 8, fault);
	lea(c, R3, R0, spec->env_end_offset);
	emit_read_word(e, SPACE_KERNEL, 8, fault);
	label_here(c, done);
}

static void emit_slot_at_return(struct emitter *e, const struct syscall_spec *spec, enum slot slot)
{
	struct code *c = &e->code;
	label late = label_new(c), again = label_new(c), fill = label_new(c), done = label_new(c);

	if (!is_filled(spec, slot, FILLED_AT_ENTRY) && !is_filled(spec, slot, FILLED_AT_RETURN))
		return;
	emit_row_load(e, 1, R1, IN_RECIPE(slot, moment));
	jump_if_imm(c, BPF_JEQ, R1, FILLED_AT_RETURN, late);
	jump_if_imm(c, BPF_JNE, R1, FILLED_AT_ENTRY, done);
	load(c, 1, R1, RECORD, IN_SLOT(slot, status));
	/* A record has room for a longer text than the span had. */
	if (!has_length(slot))
		jump_if_imm(c, BPF_JEQ, R1, STATUS_CUT, again);
	jump_if_imm(c, BPF_JNE, R1, STATUS_FAULT, done);
	label_here(c, again);
	load(c, 2, R0, RECORD, IN_SLOT(slot, room));
	jump(c, fill);

	label_here(c, late);
	store_imm(c, 1, RECORD, IN_SLOT(slot, status), STATUS_UNSET);
	load(c, 8, R0, RECORD, IN_CAPTURE(result));
	jump_if_imm(c, BPF_JSLT, R0, 0, done);
	if (has_length(slot))
		emit_written_length(e, slot);

	label_here(c, fill);
	store(c, 8, FP, saved_at(e, SAVED_LENGTH), R0);
	if (slot == SLOT_TEXT)
		emit_text_address(e, spec, done);
	else
		emit_argument(e, slot, 0);
	store_imm(c, 1, RECORD, IN_SLOT(slot, status), STATUS_OK);
	emit_slot_store(e, slot);
	label_here(c, done);
}

void emit_capture_completion(struct emitter *e, const struct syscall_spec *spec)
{
	e->plan = spec->capture;
	e->string_max = LIMIT_STRING;
	e->capacity = TRACEFS_RECORD_MAX - HEADER;
	for (int slot = 0; slot < SLOTS; slot++)
		emit_slot_at_return(e, spec, slot);
}
