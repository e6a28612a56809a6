// SPDX-License-Identifier: GPL-2.0-only
/*
 * Walks the kernel's stack on x86-64, by shortcuts (bpf/walk.h) that it makes from ORC, the tables
 * of the kernel's own unwinder. The stamp counts the modules that were freed.
 *
 * A walk that meets a frame with no shortcut leaves the whole stack to that unwinder. It then
 * decodes the frame's entry, and keeps it only if it leads to the caller that the kernel found. So
 * a new format, generated code, or a return address that a tracer has replaced costs only time.
 */
#include "runtime/shortcut.h"

#define ORC(member) LINKED(host, orc.member)
#define ORC_CACHE ((struct shortcuts *)LINKED_MEMORY(host, orc.shared.fd))
#define UNUSUAL ((union shortcut){ .kind = SHORTCUT_UNUSUAL })
/* This base has had one number in every format. The kernel's own entries show the others. */
#define ORC_SP_INDIRECT 9
/* The kernel tells real registers from those that only name a frame by this flag. */
#define FLAG_ALWAYS_SET 2
/* The kernel's answer has at most this many frames before the first of a walk. */
#define LEAD_MAX 3
#define MODULES_MAX 4096
#define ENTRIES_MAX_LOG 24
/* One in so many hits of an unusual frame tries it again, since the cause may have gone. */
#define RETRY_HITS 64

struct orc_entry {
	s16 sp_offset, bp_offset;
	u8 sp_base : 4, bp_base : 4, type;
};

INLINE union shortcut orc_decode(u64 address)
{
	struct orc_entry e, by_sp, by_fp;
	u64 kind = SHORTCUT_UNUSUAL;

	if (bpf_probe_read_kernel(&e, sizeof(e), (void *)address))
		return UNUSUAL;
	bpf_probe_read_kernel(&by_sp, sizeof(e), (void *)ORC(entry_by_sp));
	bpf_probe_read_kernel(&by_fp, sizeof(e), (void *)ORC(entry_by_fp));
	if (e.sp_offset < 0 || (e.bp_base && (e.bp_base != by_fp.bp_base || e.bp_offset >= 0)))
		return UNUSUAL;
	if (!e.sp_base)
		kind = SHORTCUT_ROOT;
	else if (e.type == by_sp.type && e.sp_base == by_sp.sp_base)
		kind = SHORTCUT_BY_SP;
	else if (e.type == by_sp.type && e.sp_base == by_fp.sp_base)
		kind = SHORTCUT_BY_FP;
	else if (e.type == by_sp.type && e.sp_base == ORC_SP_INDIRECT)
		kind = SHORTCUT_BY_SAVED_SP;
	else if (e.type == by_sp.type + 1 + ORC(signal_bit) && e.sp_base == by_sp.sp_base)
		kind = e.bp_base ? SHORTCUT_UNUSUAL : SHORTCUT_REGISTERS;
	return (union shortcut){ .kind = kind, e.sp_offset, .fp = e.bp_base ? -e.bp_offset : 0 };
}

/* Looks for the pc in the kernel proper, and in each further round in one module. */
long orc_search(u32 round, struct walk *const *walk)
{
	u64 text = ORC(text), end = ORC(text_end), starts = ORC(starts), entries = ORC(entries);
	u64 count = (ORC(starts_end) - starts) / sizeof(s32), at = 0;
	struct walk *w = *walk;
	u64 address = w->pc - !w->is_exact;

	if (round) {
		u64 module = (w->link = kernel_load(w->link)) - KERNEL_OFFSET(module, list);
		/* A module's memory has two forms, and both start with the address of its code. */
		u64 memory =
			module + KERNEL_OFFSET_OR(module, mem, KERNEL_OFFSET(module, core_layout));

		if (!w->link || w->link == ORC(modules))
			return STOP;
		/* State 0 is "live". One that is still loading may be freed without being counted. */
		if ((u32)MEMBER_LOAD(module, module, state))
			return GO_ON;
		text = kernel_load(memory);
		end = text + (u32)kernel_load(memory +
					      KERNEL_OFFSET_OR(module_layout, text_size,
							       KERNEL_OFFSET(module_memory, size)));
		starts = MEMBER_LOAD(module, module, arch.orc_unwind_ip);
		entries = MEMBER_LOAD(module, module, arch.orc_unwind);
		count = (u32)MEMBER_LOAD(module, module, arch.num_orcs);
	}
	if (address < text || address >= end)
		return GO_ON;
	/* This finds the last start at or below the address. Each is relative to where it lies. */
	ROLLED
	for (int i = 0; i < ENTRIES_MAX_LOG; i++, count -= count / 2) {
		u64 middle = starts + (at + count / 2) * sizeof(s32);
		u64 is_reached = (middle + (s32)kernel_load(middle) - address - 1) >> 63;

		opaque(is_reached);
		at += is_reached * (count / 2);
	}
	w->found = orc_decode(entries + at * sizeof(struct orc_entry));
	return STOP;
}

INLINE union shortcut orc_find(struct walk *w)
{
	w->found = UNUSUAL;
	w->link = ORC(modules);
	bpf_loop(MODULES_MAX, orc_search, &(struct walk *){ w }, 0);
	return w->found;
}

long orc_step(u32 round, struct walk *const *walk)
{
	(*walk)->outcome =
		shortcuts_follow(*walk, SPACE_KERNEL, ORC_CACHE, LIMIT_FRAMES - LEAD_MAX);
	return (*walk)->outcome <= SHORTCUT_ROOT ? STOP : GO_ON;
}

/* Notes the program's frame. This function is too small to be given a private stack. */
long frame_note(u32 round, struct walk *const *walk)
{
	u64 below;

	asm volatile("%0 = r10; %0 += -8" : "=r"(below));
	(*walk)->link = kernel_word(below + 8);
	return STOP;
}

/*
 * Starts where the kernel's unwinder would for that type of program, or returns false. The first
 * frame has keys of its own, so that a wrong start finds no shortcut.
 */
INLINE bool orc_begin(struct walk *w, u64 context, u64 type)
{
	u64 at = type == BPF_PROG_TYPE_KPROBE ? context : kernel_load(context);

	w->stamp = ORC_CACHE->unloads << 34;
	if (type == BPF_PROG_TYPE_RAW_TRACEPOINT || type == BPF_PROG_TYPE_TRACING) {
		bpf_loop(1, frame_note, &(struct walk *){ w }, 0);
		at = type == BPF_PROG_TYPE_TRACING ? kernel_load(w->link) : w->link;
	} else if (kernel_load(at + FLAGS) & FLAG_ALWAYS_SET) {
		return kernel_registers_take(w, at, 1ULL << 32);
	} else if (type == BPF_PROG_TYPE_TRACEPOINT) {
		at = kernel_load(at + ARCH_SP);
	} else {
		return false;
	}
	/* That is the frame pointer of the tracer's first function. */
	w->fp_at = at;
	w->pc = kernel_load(at + sizeof(u64));
	w->registers[SP] = at + 2 * sizeof(u64);
	w->is_exact = false;
	w->key_bias = w->stamp + (2ULL << 32);
	return true;
}

/* Caches the rule of the frame that stopped the walk, which is at that index of the answer. */
INLINE void orc_learn(struct walk *w, u64 at, u64 answered)
{
	u64 key = shortcut_key(w);
	union shortcut s = UNUSUAL;

	opaque(at);
	if (at >= LIMIT_FRAMES - 1 || (w->outcome && bpf_get_prandom_u32() % RETRY_HITS))
		return;
	/* The kernel restores the address that the graph tracer has replaced, but not always. */
	if (at < answered && w->frames[at] == w->pc && w->pc != ORC(graph_return))
		s = orc_find(w);
	if (shortcut_take(w, SPACE_KERNEL, s) ? !w->pc || w->frames[at + 1] != w->pc :
						at + 1 != answered)
		s = UNUSUAL;
	shortcut_keep(ORC_CACHE, key, s);
}

/* Works as bpf_get_stack(), but leaves out what lies before the frame that orc_begin() finds. */
INLINE long orc_stack(struct walk *w, void *context, u64 type, u64 *out)
{
	u64 first, count;

	w->link = (u64)context;
	if (!orc_begin(w, VOLATILE(w->link), type))
		return bpf_get_stack(context, out, sizeof(w->frames), 0);
	first = w->is_exact ? 0 : w->pc;
	/* A clock seldom finds a pc twice, so this rule goes unchecked. The next is checked. */
	if (w->is_exact && !shortcut_find(ORC_CACHE, shortcut_key(w)).word)
		shortcut_keep(ORC_CACHE, shortcut_key(w), orc_find(w));
	w->count = w->lead = 0;
	bpf_loop(LIMIT_FRAMES, orc_step, &(struct walk *){ w }, 0);
	if (w->outcome != SHORTCUT_ROOT) {
		long size = bpf_get_stack(context, w->frames, sizeof(w->frames), 0);

		if (size < 0)
			return size;
		count = size / sizeof(u64);
		/* Those are the tracer's frames, or on some kernels a copy of the first. */
		for (u64 i = LEAD_MAX; i; i--)
			if (first && w->frames[i] == first && count < LIMIT_FRAMES)
				VOLATILE(w->lead) = i;
		orc_learn(w, VOLATILE(w->lead) + w->count, count);
		w->count = count - VOLATILE(w->lead);
	}
	count = VOLATILE(w->count) % (LIMIT_FRAMES + 1);
	bpf_probe_read_kernel(out, count * sizeof(u64), w->frames + (w->lead & LEAD_MAX));
	return count * sizeof(u64);
}
