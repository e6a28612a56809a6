// SPDX-License-Identifier: GPL-2.0-only
/* Fills in the struct capture that is the scratch's record, as a call's row says. */
#include "runtime/capture.h"
#include "runtime/field.h"

#define REGISTER(registers, offset) (*(const volatile u64 *)((const u8 *)(registers) + (offset)))

INLINE struct capture *capture_of(struct scratch *s)
{
	return (struct capture *)record_fields(s);
}

/* Turns a 32-bit call's arguments into native ones. Reading those of a socketcall can fail. */
INLINE bool words_widen(struct scratch *s, const struct syscall_row *row, const void *registers)
{
	const int offsets[] = { ARCH_SYSCALL_ARGUMENTS_32 };
	u32 *narrow = (u32 *)s->text;
	u64 indirect_bytes = row->indirect_bytes;

	UNROLLED
	for (int i = 0; i < SYSCALL_ARGUMENTS; i++)
		narrow[i] = REGISTER(registers, offsets[i]);
	narrow[ZERO_REGISTER] = 0;
	if (indirect_bytes && memory_read(SPACE_USER, narrow, indirect_bytes, narrow[1]))
		return false;
	UNROLLED
	for (int i = 0; i < SYSCALL_ARGUMENTS; i++) {
		const struct word_recipe *w = &row->words[i];
		u64 word = narrow[w->low % 8] | (u64)narrow[w->high % 8] << 32;

		capture_of(s)->words[i] = (s64)(word << w->left) >> w->right;
	}
	return true;
}

INLINE u64 argument_of(struct scratch *s, const struct slot_recipe *recipe, int after)
{
	return *(capture_of(s)->words + recipe->argument % 8 + after);
}

INLINE bool slot_has_length(int slot)
{
	return slot == SLOT_DATA || slot == SLOT_LINK || slot == SLOT_STRUCT;
}

/* Returns the length that the slot's recipe gives at present, or 0 if that cannot be read. */
INLINE u64 slot_measure(struct scratch *s, const struct slot_recipe *recipe, int slot)
{
	u64 next = argument_of(s, recipe, 1);
	u32 length;

	if (recipe->measure == MEASURE_CONSTANT)
		return recipe->length;
	/* Only a buffer's length is a size_t. */
	if (slot != SLOT_STRUCT || recipe->measure == MEASURE_NEXT_ARGUMENT)
		return slot == SLOT_DATA ? next : (u32)next;
	memory_read(SPACE_USER, &length, sizeof(length), next);
	return length;
}

INLINE void descriptor_store(const struct store *t, u64 fd)
{
	u64 files, table, file;

	*t->status = STATUS_FAULT;
	/* AT_FDCWD is common, and needs no lookup in the task's table. */
	if ((int)fd < 0)
		return;
	files = KERNEL_MEMBER(bpf_get_current_task(), task_struct, files);
	table = KERNEL_MEMBER(files, files_struct, fdt);
	if ((u32)fd >= (u32)KERNEL_MEMBER(table, fdtable, max_fds))
		return;
	file = kernel_word(KERNEL_MEMBER(table, fdtable, fd) + (u32)fd * sizeof(u64));
	*t->status = file ? STATUS_OK : STATUS_NULL;
	if (file)
		path_store(t, SPELL_FILE, file + KERNEL_OFFSET(file, f_path));
}

/* A record has room for longer texts than the span has. */
INLINE struct store slot_store(struct scratch *s, int slot, bool is_in_span)
{
	struct reference *reference = &capture_of(s)->slots[slot];
	struct store t = { s, &reference->locator, &reference->status, .space = SPACE_USER };

	t.capacity = is_in_span ? CAPTURE_BYTES :
				  TRACEFS_RECORD_MAX - sizeof(struct tracefs_record);
	t.longest = is_in_span ? LIMIT_KEY_STRING : LIMIT_STRING;
	if (slot == SLOT_DATA || slot == SLOT_STRUCT)
		t.longest = slot == SLOT_DATA ? LIMIT_CALL_DATA : LIMIT_STRUCT;
	return t;
}

INLINE void slot_begin(struct scratch *s, const struct syscall_row *row, int slot)
{
	const struct slot_recipe *recipe = &row->slots[slot];
	struct reference *reference = &capture_of(s)->slots[slot];
	struct store t = slot_store(s, slot, true);

	if (recipe->fill_time == FILLED_NEVER)
		return;
	if (slot_has_length(slot)) {
		u64 length = slot_measure(s, recipe, slot);

		reference->room = min(length, 0xffff);
	}
	if (recipe->fill_time == FILLED_AT_RETURN)
		return;
	if (slot <= SLOT_FILE_LAST)
		descriptor_store(&t, argument_of(s, recipe, 0));
	else if (slot <= SLOT_TEXT_LAST)
		string_store(&t, argument_of(s, recipe, 0), 0);
	else if (slot == SLOT_ARGV)
		argv_store(&t, argument_of(s, recipe, 0), row->flags & ROW_OF_32_BITS ? 4 : 8,
			   SPACE_USER);
	else
		bytes_store(&t, argument_of(s, recipe, 0), VOLATILE(reference->room), 1);
}

/* Captures a call at its entry, and returns false if its arguments cannot be read. */
u64 capture_begin(struct scratch *s, const struct syscall_row *row, const void *registers)
{
	const int offsets[] = { ARCH_SYSCALL_ARGUMENTS };

	*capture_of(s) = (struct capture){};
	s->cursor = sizeof(struct capture);
	if (!(row->flags & ROW_OF_32_BITS)) {
		UNROLLED
		for (int i = 0; i < SYSCALL_ARGUMENTS; i++)
			capture_of(s)->words[i] = REGISTER(registers, offsets[i]);
	} else if (!words_widen(s, row, registers)) {
		return false;
	}
	UNROLLED
	for (int slot = 0; slot < SLOTS; slot++)
		if (LINKED(capture, slots_at_entry) & 1 << slot)
			slot_begin(s, row, slot);
	capture_of(s)->size = VOLATILE(s->cursor);
	return true;
}

INLINE u64 mm_member(u64 offset)
{
	return kernel_word(KERNEL_MEMBER(bpf_get_current_task(), task_struct, mm) + offset);
}

/* An exec frees its path with the old program, but the new has a copy behind its environment. */
INLINE u64 text_address(struct scratch *s, const struct syscall_row *row, int slot)
{
	if (slot != SLOT_TEXT || capture_of(s)->result || !(row->flags & ROW_EXECS))
		return argument_of(s, &row->slots[slot], 0);
	return mm_member(KERNEL_OFFSET(mm_struct, env_end));
}

/* After an exec the arguments lie side by side on the new program's stack. */
INLINE void argv_end(struct scratch *s, const struct syscall_row *row)
{
	const struct slot_recipe *recipe = &row->slots[SLOT_ARGV];
	struct store t = slot_store(s, SLOT_ARGV, false);
	u64 start;

	if (recipe->fill_time == FILLED_NEVER ||
	    (*t.status != STATUS_FAULT && *t.status != STATUS_CUT))
		return;
	*t.status = STATUS_OK;
	if (capture_of(s)->result) {
		argv_store(&t, argument_of(s, recipe, 0), row->flags & ROW_OF_32_BITS ? 4 : 8,
			   SPACE_USER);
		return;
	}
	start = mm_member(KERNEL_OFFSET(mm_struct, arg_start));
	bytes_store(&t, start, mm_member(KERNEL_OFFSET(mm_struct, arg_end)) - start, 1);
}

/* Reads what the call has written, and tries again what the entry could not read whole. */
INLINE void slot_end(struct scratch *s, const struct syscall_row *row, int slot)
{
	const struct slot_recipe *recipe = &row->slots[slot];
	struct store t = slot_store(s, slot, false);
	u64 length = capture_of(s)->slots[slot].room, written = capture_of(s)->result;
	bool is_incomplete = *t.status == STATUS_FAULT ||
			     (*t.status == STATUS_CUT && !slot_has_length(slot));

	if (recipe->fill_time == FILLED_AT_RETURN) {
		*t.status = STATUS_UNSET;
		if ((s64)written < 0)
			return;
		if (slot == SLOT_STRUCT)
			written = slot_measure(s, recipe, slot);
		length = min(length, written);
	} else if (recipe->fill_time != FILLED_AT_ENTRY || !is_incomplete) {
		return;
	}
	*t.status = STATUS_OK;
	if (slot_has_length(slot))
		bytes_store(&t, argument_of(s, recipe, 0), length, 1);
	else
		string_store(&t, text_address(s, row, slot), 0);
}

/* Copies a span entry's capture to the scratch and completes it. Returns false if damaged. */
u64 capture_end(struct scratch *s, const struct syscall_row *row,
		const struct tracefs_record *entry, s64 result)
{
	const struct capture *begun = (const void *)(entry + 1);
	u64 latency = time_since(entry->time_ns), size = begun->size;

	opaque(size);
	if (size > CAPTURE_BYTES)
		return false;
	s->cursor = size;
	bpf_probe_read_kernel(capture_of(s), size, begun);
	capture_of(s)->latency = latency;
	capture_of(s)->result = result;
	UNROLLED
	for (int slot = SLOT_TEXT; slot < SLOT_ARGV; slot++)
		if (LINKED(capture, slots_at_return) & 1 << slot)
			slot_end(s, row, slot);
	if (LINKED(capture, slots_at_return) & 1 << SLOT_ARGV)
		argv_end(s, row);
	return true;
}

/* If the kernel has skipped a return's program, the task's entry is that of an earlier call. */
u64 capture_is_stale(const struct tracefs_record *entry, const struct syscall_row *row,
		     const void *registers)
{
	/* An exec between a 32-bit and a 64-bit program changes the number. */
	if (row->flags & ROW_EXECS)
		return false;
	return *(const s32 *)(registers + ARCH_SYSCALL_NUMBER) !=
	       ((const struct capture *)(entry + 1))->number;
}
