// SPDX-License-Identifier: GPL-2.0-only
/* Gives a call's parameters their places in the capture, and makes the programs' rows. */
#include "source/syscall/internal.h"

#define TIME_BYTES 16
/* mmap2 takes its offset in units of this many bits. */
#define PAGE_BITS 12

static const struct decoder {
	const char *type; /* NULL for a timeval */
	enum slot first, last;
	enum measure measure;
} decodings[DECODINGS] = {
	[DECODE_DESCRIPTOR] = { "fd", SLOT_FILE, SLOT_FILE_LAST, 0 },
	[DECODE_TEXT] = { "string", SLOT_TEXT, SLOT_TEXT_LAST, 0 },
	[DECODE_DATA] = { "bytes", SLOT_DATA, SLOT_DATA, MEASURE_NEXT_ARGUMENT },
	[DECODE_LINK] = { "bytes", SLOT_LINK, SLOT_LINK, MEASURE_NEXT_ARGUMENT },
	[DECODE_ADDRESS] = { "sockaddr", SLOT_STRUCT, SLOT_STRUCT, MEASURE_NEXT_ARGUMENT },
	[DECODE_ADDRESS_OUT] = { "sockaddr", SLOT_STRUCT, SLOT_STRUCT, MEASURE_BEHIND_NEXT },
	[DECODE_TIMESPEC] = { "timespec", SLOT_STRUCT, SLOT_STRUCT, MEASURE_CONSTANT },
	[DECODE_TIMEVAL] = { NULL, SLOT_STRUCT, SLOT_STRUCT, MEASURE_CONSTANT },
	[DECODE_ARGV] = { "argv", SLOT_ARGV, SLOT_ARGV, 0 },
};

static size_t slot_offset(enum slot slot)
{
	return offsetof(struct capture, slots) + slot * sizeof(struct reference);
}

void slots_assign(const struct prototype *p, enum slot out[SYSCALL_ARGUMENTS])
{
	bool is_taken[SLOTS] = {};

	for (size_t i = 0; i < p->count; i++) {
		const struct decoder *how = &decodings[p->parameters[i].decoding];
		enum slot slot = how->first;

		while (slot <= how->last && is_taken[slot])
			slot++;
		out[i] = p->parameters[i].decoding && slot <= how->last ? slot : NO_SLOT;
		if (out[i] != NO_SLOT)
			is_taken[slot] = true;
	}
}

struct field parameter_field(const struct prototype *p, size_t i, enum slot slot)
{
	const struct parameter *parameter = &p->parameters[i];
	const char *type = decodings[parameter->decoding].type;
	struct field f = parameter->word;

	f.offset = offsetof(struct capture, words) + i * sizeof(u64);
	if (slot == NO_SLOT)
		return f;
	if (parameter->decoding == DECODE_DESCRIPTOR) {
		f.type = type_find(type);
		f.path = slot_offset(slot);
		return f;
	}
	f = field_at_reference(type ? type_find(type) : &type_timeval, slot_offset(slot));
	f.name = parameter->word.name;
	return f;
}

int spec_resolve(struct resolver *r, struct syscall_spec *spec)
{
	/* A task starts with its thread_info. */
	spec->capture.thread_flags =
		kernel_offset(r->kernel, "thread_info", ARCH_SYSCALL_32_MEMBER, r->d);
	return min(spec->capture.thread_flags, 0);
}

/* Fills in the recipes for a 32-bit call's arguments, and returns how many registers it has. */
static size_t words_fill(const struct prototype *p, const struct syscall_32 *how,
			 struct word_recipe *words)
{
	size_t used = 0;

	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++) {
		const struct parameter *parameter = &p->parameters[i];
		struct word_recipe *w = &words[i];

		*w = (struct word_recipe){ ZERO_REGISTER, ZERO_REGISTER, 0, 0 };
		if (i >= p->count ||
		    (how->order && (i >= strlen(how->order) || how->order[i] == '-')))
			continue;
		w->low = how->order ? (size_t)(how->order[i] - '0') : min(used, ZERO_REGISTER);
		used++;
		if (parameter->is_64_bits || (how->paired >> i & 1)) {
			w->high = min(used, ZERO_REGISTER);
			used++;
		} else if (how->in_pages >> i & 1) {
			w->left = PAGE_BITS;
		} else if (parameter->word.is_signed && parameter->word.size == sizeof(u64)) {
			w->left = w->right = 32;
		}
	}
	return min(used, SYSCALL_ARGUMENTS);
}

/* Returns the number of the first plan that can serve for this one, adding it if none can. */
static int plan_share(struct syscall_spec *spec, const struct plan *plan)
{
	/* A plan that begins a span is never shared, since its code has its site's layout id. */
	for (size_t i = 0; i < spec->plans.count; i++)
		if (plan == spec->plans.items[i] ||
		    (!plan->actions->begun.name && plan_same(plan, spec->plans.items[i])))
			return (int)i;
	return vec_add(&spec->plans, plan) ?: (int)spec->plans.count - 1;
}

static int is_named(const void *name, const void *attachment)
{
	return strcmp(name, (*(struct attachment *const *)attachment)->sites[0].name);
}

static int row_add(struct syscall_spec *spec, const struct attachment *a, enum syscall_abi abi,
		   int number)
{
	const struct call_site *site = call_site_of(a);
	const struct prototype *p = &site->prototype;
	int plan = plan_share(spec, a->plan);
	struct syscall_row row = { .plan = plan };
	struct syscall_32 how = {};

	if (plan < 0)
		return plan;
	snprintf(row.name, sizeof(row.name), "%s", p->name);
	row.record_id = a->plan->layout.id;
	row.open_id = a->in_progress->id;
	row.flags = p->flags;
	if (abi != ABI_NATIVE) {
		size_t registers;

		how = syscall_32_find(abi, number);
		registers = words_fill(p, &how, row.words);
		row.flags |= ROW_OF_32_BITS;
		if (abi == ABI_SOCKETCALL && how.name)
			row.indirect_bytes = registers * sizeof(u32);
	}
	for (size_t i = 0; i < p->count; i++) {
		enum measure measure = decodings[p->parameters[i].decoding].measure;
		enum fill_time when = p->parameters[i].fill_time;
		enum slot slot = site->slots[i];

		if (slot == NO_SLOT)
			continue;
		row.slots[slot] =
			(struct slot_recipe){ when, i, measure, TIME_BYTES >> how.has_short_times };
		spec->capture.slots_at_entry |= 1 << slot;
		spec->capture.slots_at_return |= (when != FILLED_AT_ENTRY_ONLY) << slot;
	}

	/* The numbers that have no name come in long runs. */
	if (!spec->rows.count ||
	    memcmp(&row, &spec->rows.items[spec->rows.count - 1], sizeof(row)) != 0) {
		if (vec_add(&spec->rows, row))
			return -ENOMEM;
	}
	spec->row_numbers[abi][number] = spec->rows.count;
	return 0;
}

int spec_rows_make(const struct resolution *all, const struct catalog *catalog,
		   struct syscall_spec *spec)
{
	for (int abi = 0; abi < ABIS; abi++) {
		for (int number = 0; number < SYSCALL_NUMBERS; number++) {
			struct attachment **found = bsearch(catalog->by_number[abi][number],
							    all->attachments, all->attachment_count,
							    sizeof(struct attachment *), is_named);

			if (found && row_add(spec, *found, abi, number))
				return -ENOMEM;
		}
	}
	return 0;
}
