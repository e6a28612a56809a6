// SPDX-License-Identifier: GPL-2.0-only
/*
 * Walks a user stack. Each round of bpf_loop() takes the shortcuts that it finds, and then one
 * frame by its file's rules. bpf/walk.h has the protocol.
 *
 * It takes no lock and may race with the process's other threads. Every read is one that can fail
 * safely, and a mapping is believed only if it is of this process and has the address.
 */
#include "runtime/shortcut.h"

/* These are from the kernel's <linux/mm.h> and <linux/maple_tree.h>. */
#define VM_EXEC 4
#define VM_MAYSHARE 0x80
#define MAPLE_LEAF 1
#define MAPLE_GAP_RANGE 3
#define MAPLE_PIVOTS 15
#define MAPLE_NODE_MASK 0xffULL
/* This is enough for far more than the 65,530 mappings that a process may have by default. */
#define MAPLE_HEIGHT 8
/* From 6.13 the kernel keeps a flag in the top bit of the nanoseconds. */
#define NANOSECONDS_MASK 0x3fffffff
/* Before Linux 6.11 an inode's time of change was a struct timespec64. */
#define OLD_CTIME KERNEL_OFFSET_OR(inode, __i_ctime, KERNEL_OFFSET(inode, i_ctime))
#define KNOWS_UPROBES (KERNEL_HAS(xol_area, vaddr) && KERNEL_HAS(return_instance, stack))

/* A program's entry point has pushed no more than this when it makes its call. */
#define ENTRY_POINT_FRAME(is_32_bits) (16 + 32 * (is_32_bits))

/* A maple node holds its parent, the last address of each slot but one, and then the slots. */
INLINE u64 mapping_search(struct walk *w, u64 address)
{
	u64 entry = MEMBER_LOAD(w->mm, mm_struct, mm_mt.ma_root);

	ROLLED
	for (int level = 0; level < MAPLE_HEIGHT; level++) {
		u64 type = entry >> 3 & 0xf, slot = 0;
		u64 slots = type == MAPLE_GAP_RANGE ? KERNEL_OFFSET(maple_arange_64, slot) / 8 :
						      KERNEL_OFFSET(maple_range_64, slot) / 8;

		bpf_probe_read_kernel(w->node, sizeof(w->node), (void *)(entry & ~MAPLE_NODE_MASK));
		/* This counts the pivots before the first that is 0 or not below the address. */
		UNROLLED
		for (int i = MAPLE_PIVOTS - 1; i >= 0; i--) {
			u64 is_below = (w->node[1 + i] - address) >> 63;
			u64 is_set = (-w->node[1 + i]) >> 63;

			opaque(is_below);
			opaque(is_set);
			slot = (slot + 1) * (is_below & is_set);
		}
		slot = slots + (slot < slots ? slot : slots - 1);
		opaque(slot);
		entry = w->node[slot % MAPLE_NODE_WORDS];
		if (type == MAPLE_LEAF)
			return entry;
	}
	return 0;
}

INLINE bool area_read(const struct walk_arguments *a, u64 address, struct area *area)
{
	struct walk *w = a->walk;
	u64 vma = mapping_search(w, address), file, flags, inode;

	area->start = area->bias = MEMBER_LOAD(vma, vm_area_struct, vm_start);
	area->end = MEMBER_LOAD(vma, vm_area_struct, vm_end);
	if (MEMBER_LOAD(vma, vm_area_struct, vm_mm) != w->mm || address < area->start ||
	    address >= area->end)
		return false;
	flags = MEMBER_LOAD(vma, vm_area_struct, vm_flags);
	area->is_executable = flags & VM_EXEC;
	area->is_anonymous = false;
	file = MEMBER_LOAD(vma, vm_area_struct, vm_file);
	if (!file || (flags & VM_MAYSHARE)) {
		area->file = (struct file_identity){ .size = w->is_32_bits ? 0 : VDSO_FAKE_SIZE };
		area->is_anonymous = area->start != MEMBER_LOAD(w->mm, mm_struct, context.vdso);
		return true;
	}
	area->bias -= MEMBER_LOAD(vma, vm_area_struct, vm_pgoff) * a->shared->page_size;
	inode = MEMBER_LOAD(file, file, f_inode);
	area->file.inode = MEMBER_LOAD(inode, inode, i_ino);
	area->file.size = MEMBER_LOAD(inode, inode, i_size);
	area->file.changed_s = kernel_load(inode + KERNEL_OFFSET_OR(inode, i_ctime_sec, OLD_CTIME));
	area->file.changed_ns =
		kernel_load(inode + KERNEL_OFFSET_OR(inode, i_ctime_nsec, OLD_CTIME + 8)) &
		NANOSECONDS_MASK;
	area->file.device = MEMBER_LOAD(MEMBER_LOAD(inode, inode, i_sb), super_block, s_dev);
	return true;
}

/* Caches a few areas, since most stacks go back and forth between a few files. */
INLINE const struct area *area_find(const struct walk_arguments *a, u64 address)
{
	struct walk_memory *m = a->memory;
	struct walk *w = a->walk;
	u64 slot;

	UNROLLED
	for (slot = 0; slot < WALK_AREAS; slot++)
		if (address >= m->areas[slot].start && address < m->areas[slot].end)
			break;
	if (slot == WALK_AREAS) {
		slot = m->area_count++ % WALK_AREAS;
		if (!area_read(a, address, &m->areas[slot])) {
			m->areas[slot].end = 0;
			return NULL;
		}
	}
	/* The slot goes through memory, so that the verifier follows one path and not five. */
	*(volatile u64 *)&w->node[0] = slot;
	return &m->areas[*(volatile u64 *)&w->node[0] % WALK_AREAS];
}

INLINE u32 row_search(const union unwind_page *page, u64 offset)
{
	u64 at = 0;

	UNROLLED
	for (int bit = PAGE_ROWS_LOG - 1; bit >= 0; bit--) {
		u64 is_reached = (page->rows[at + BIT(bit)].offset - offset - 1) >> 63;

		opaque(is_reached);
		at += is_reached << bit;
	}
	return page->rows[at].next;
}

INLINE const struct rule *rule_find(const struct walk_arguments *a, const struct area *area,
				    u64 address)
{
	void *pages = bpf_map_lookup_elem(a->files, &area->file);
	u8 *asked = &a->shared->files[area->file.inode % WALK_QUESTIONS];
	u64 offset = address - area->bias, index;
	const union unwind_page *page;
	u32 next = 0;

	/* The file may have changed since its area was read. */
	if (!pages && area->file.inode)
		a->memory->stamp = 0;
	if (!pages && area->file.inode && !*asked)
		a->walk->has_question = *asked = true;
	if (!pages || offset >= OFFSET_NONE)
		return NULL;
	UNROLLED
	for (int level = 0; level < TREE_LEVELS; level++) {
		page = bpf_map_lookup_elem(pages, &next);
		if (!page)
			return NULL;
		next = row_search(page, offset);
	}
	index = next % PAGE_ROWS;
	next /= PAGE_ROWS;
	page = bpf_map_lookup_elem(pages, &next);
	opaque(index);
	if (!page || index >= PAGE_RULES)
		return NULL;
	opaque(page);
	return &page->rules[index];
}

INLINE u64 place_read(struct walk *w, const struct place *place, u64 *out)
{
	u64 base = place->base % BASES, is_known = w->known >> base & 1;

	*out = w->registers[base] + place->offset;
	if (place->is_stored)
		is_known &= user_word_read(w, *out, out);
	*out = (*out + place->addend) & (~0ULL >> w->is_32_bits * 32);
	return is_known;
}

INLINE long walk_end(struct walk *w)
{
	w->is_cut = w->is_unsure;
	return STOP;
}

INLINE long frame_leave(struct walk *w, const struct rule *rule)
{
	u64 known = BIT(SP);

	/* On arm64 a frame pointer does not tell where the stack ended, but the caller's frame does. */
	if (ARCH_LINK && !(w->known & BIT(SP)) && (w->known & BIT(FP)) && rule->cfa.base == SP &&
	    rule->fp.base == BASE_CFA) {
		w->registers[SP] = w->registers[FP] - rule->fp.offset - rule->cfa.offset;
		w->known |= BIT(SP);
	}
	if (!place_read(w, &rule->cfa, &w->caller[0]))
		return STOP;
	if (rule->is_interpreter)
		interpreter_note(w, w->caller[0]);
	w->registers[BASE_CFA] = w->caller[0];
	w->known |= BIT(BASE_CFA);
	if (!place_read(w, &rule->pc, &w->pc))
		return STOP;
	known |= place_read(w, &rule->fp, &w->caller[1]) << FP;
	known |= place_read(w, &rule->spare, &w->caller[2]) << SPARE;
	if (ARCH_LINK && rule->kind == RULE_FRAME_POINTER)
		known &= ~BIT(SP);
	w->registers[SP] = w->caller[0];
	w->registers[FP] = w->caller[1];
	w->registers[SPARE] = w->caller[2];
	w->known = known;
	w->pc &= CODE_MASK;
	w->is_exact = rule->kind == RULE_SIGNAL;
	w->is_unsure |= rule->kind == RULE_INFERRED;
	return GO_ON;
}

/* Guesses for code that has no rule. Returns NULL at the root, and where the chain is broken. */
INLINE const struct rule *rule_assume(const struct walk_arguments *a, u64 kind)
{
	struct walk *w = a->walk;
	u64 top = MEMBER_LOAD(w->mm, mm_struct, start_stack);
	u64 frame = w->registers[FP];

	if (w->count == 1 && w->start == WALK_AT_ENTRY && w->registers[SP] != top)
		return &a->shared->at_entry[w->is_32_bits & 1];
	if (top - w->registers[SP] <= ENTRY_POINT_FRAME(w->is_32_bits)) {
		walk_end(w);
		return NULL;
	}
	if (kind < RULE_GO && frame < w->registers[SP])
		return NULL;
	w->is_unsure |= w->is_exact | (kind != RULE_GO);
	return &a->shared->by_frame_pointer[w->is_32_bits & 1];
}

/* The vDSO of arm64 has no rules. It keeps a frame pointer, except in a leaf function. */
INLINE const struct rule *vdso_rule_assume(const struct walk_arguments *a, const struct area *vdso)
{
	struct walk *w = a->walk;
	u64 link = w->registers[ARCH_LINK / 8] & CODE_MASK, saved;
	bool leads_out = link < vdso->start || link >= vdso->end;

	bpf_probe_read_user(&saved, sizeof(saved), (void *)(w->registers[FP] + sizeof(saved)));
	if (w->is_exact && leads_out && link != (saved & CODE_MASK))
		return &a->shared->in_leaf;
	return &a->shared->by_frame_pointer[0];
}

/* Another tracer's uretprobe has replaced this return address. The kernel lists the true ones. */
INLINE long return_restore(struct walk *w)
{
	u64 pending = w->returns;

	if (!pending)
		return STOP;
	w->returns = MEMBER_LOAD(pending, return_instance, next);
	w->is_unsure |= !(w->known & BIT(SP));
	if (!(w->known & BIT(SP)) ||
	    w->registers[SP] - MEMBER_LOAD(pending, return_instance, stack) <= ARCH_RETURN_POPS)
		w->pc = MEMBER_LOAD(pending, return_instance, orig_ret_vaddr) & CODE_MASK;
	return GO_ON;
}

/* Returns a register's place in a shortcut, or a number that is too large for one. */
INLINE u64 place_shorten(const struct place *place, u64 unchanged)
{
	if (place->addend)
		return ~0ULL;
	if (place->base == BASE_CFA && place->is_stored && place->offset)
		return -(s64)place->offset;
	return place->base == unchanged && !place->is_stored && !place->offset ? 0 : ~0ULL;
}

INLINE union shortcut rule_shorten(const struct rule *rule)
{
	u64 pc = place_shorten(&rule->pc, BASES), fp = place_shorten(&rule->fp, FP);
	u64 spare = ARCH_LINK ? 0 : place_shorten(&rule->spare, SPARE), base = rule->cfa.base;
	u64 kind = base == SP ? SHORTCUT_BY_SP : SHORTCUT_BY_FP;

	if (rule->kind != RULE_CALL || (base != SP && base != FP) || rule->cfa.is_stored ||
	    rule->cfa.addend || (rule->cfa.offset | pc | fp | spare) >> SHORTCUT_BITS ||
	    (!ARCH_LINK && pc != sizeof(u64)))
		kind = rule->kind == RULE_ROOT ? SHORTCUT_ROOT : SHORTCUT_UNUSUAL;
	return (union shortcut){
		.kind = kind, rule->cfa.offset, pc, spare, fp, rule->is_interpreter
	};
}

/* The secret keeps a user from making a file whose keys are those of another. */
INLINE u64 file_key(const struct area *area, u64 address, u64 secret)
{
	const struct file_identity *f = &area->file;
	u64 hash = ((f->inode * secret + f->size) * secret + f->changed_s) * secret + f->changed_ns;

	return ((hash * secret + f->device) * secret + address - area->bias) * GOLDEN_RATIO;
}

/* Reads a register that a shortcut has only located. */
INLINE void register_fetch(struct walk *w, u64 index, u64 *at)
{
	if (*at)
		w->known &= ~((user_word_read(w, *at, &w->registers[index]) ^ 1) << index);
	*at = 0;
}

INLINE bool takes_shortcuts(const struct walk *w)
{
	return !(~w->known & (BIT(SP) | BIT(FP))) && !w->is_32_bits;
}

/* The walk's stamp is 0 if the kernel does not tell when the process's mappings change. */
INLINE void areas_renew(struct walk_memory *m, struct walk *w)
{
	u64 changes = (u32)kernel_load(w->mm + KERNEL_OFFSET_OR(mm_struct, mm_lock_seq, 0));
	u64 stamp = ((w->program * GOLDEN_RATIO ^ w->mm) * GOLDEN_RATIO + changes) * GOLDEN_RATIO;

	w->stamp = KERNEL_HAS(mm_struct, mm_lock_seq) && w->program ? stamp : 0;
	if (w->stamp && m->stamp == w->stamp)
		return;
	m->stamp = w->stamp;
	m->area_count = 0;
	UNROLLED
	for (int i = 0; i < WALK_AREAS; i++)
		m->areas[i].end = 0;
}

INLINE long walk_begin(const struct walk_arguments *a)
{
	void *task = bpf_get_current_task_btf();
	struct walk *w = a->walk;
	u64 uprobes, version, *seen;

	w->count = w->has_question = w->is_cut = w->is_unsure = w->trampoline = 0;
	w->fp_at = w->spare_at = w->known = w->interpreter_pc = 0;
	w->block_start = 1;
	w->task = bpf_get_current_task();
	w->mm = MEMBER_LOAD(w->task, task_struct, mm);
	areas_renew(a->memory, w);
	w->is_exact = true;
	if (w->start == WALK_IDENTIFY)
		return GO_ON;

	bpf_probe_read_kernel(w->registers, ARCH_REGISTERS_SIZE, (void *)bpf_task_pt_regs(task));
	w->known = BIT(ARCH_REGISTERS_SIZE / 8) - 1;
	w->pc = w->registers[ARCH_IP / 8];
	w->is_32_bits = ARCH_RUNS_32_BITS(w->registers);
	/* The helper fails while another task's memory is loaded, which the module cannot tell. */
	if (LINKED(rings, user_word_id) && bpf_probe_read_user(w->block, 0, NULL))
		w->known = 0;
	/* A kernel thread has no user stack, nor has a task that is exiting. */
	if (!w->mm || !w->pc)
		return STOP;
	w->is_cut = true;
	/* The daemon is asked about each process once, and again when it has mapped more code. */
	seen = &a->shared->processes[w->process % WALK_PROCESSES];
	version = MEMBER_LOAD(w->mm, mm_struct, exec_vm);
	version ^= w->mm ^ (w->process << 32);
	w->has_question |= *seen ^ version;
	if (*seen != version)
		*seen = version;
	uprobes = KNOWS_UPROBES ? MEMBER_LOAD(w->task, task_struct, utask) : 0;
	if (uprobes) {
		w->returns = MEMBER_LOAD(uprobes, uprobe_task, return_instances);
		w->trampoline = MEMBER_LOAD(MEMBER_LOAD(w->mm, mm_struct, uprobes_state.xol_area),
					    xol_area, vaddr);
	}
	return GO_ON;
}

long walk_step(u32 round, const struct walk_arguments *a)
{
	struct walk *w = a->walk;
	struct shortcuts *cache = &a->shared->cache;
	const struct rule *rule = NULL;
	const struct area *area;
	u64 count, kind;

	if (!round && walk_begin(a) == STOP)
		return STOP;
	w->key_bias = w->stamp - !w->is_exact;
	if (w->stamp && takes_shortcuts(w) && w->start != WALK_AT_RETURN &&
	    !(w->is_exact && w->count)) {
		kind = shortcuts_follow(w, SPACE_USER, cache, LIMIT_FRAMES);
		if (kind >= SHORTCUT_ROOT)
			return kind == SHORTCUT_ROOT ? walk_end(w) : GO_ON;
	}
	register_fetch(w, FP, &w->fp_at);
	register_fetch(w, SPARE, &w->spare_at);
	if (KNOWS_UPROBES && w->trampoline && w->pc - w->trampoline < a->shared->page_size)
		return w->pc == w->trampoline ? return_restore(w) : STOP;
	/* The function is about to return, so its frame is as it was at its entry. */
	if (w->start == WALK_AT_RETURN) {
		w->start = WALK_ANYWHERE;
		return frame_leave(w, &a->shared->at_entry[w->is_32_bits & 1]);
	}
	area = area_find(a, w->pc - !w->is_exact);
	if (!area)
		return STOP;
	if (w->start == WALK_IDENTIFY)
		w->count = 1;
	count = *(volatile u64 *)&w->count;
	if (w->start == WALK_IDENTIFY || !area->is_executable || count >= LIMIT_FRAMES)
		return STOP;
	w->frames[count] = w->pc + (count && w->is_exact);
	w->count = count + 1;

	if (!area->is_anonymous) {
		u64 key = file_key(area, w->pc - !w->is_exact, a->shared->secret);
		union shortcut s = shortcut_find(cache, key);

		if (s.kind > SHORTCUT_UNUSUAL && takes_shortcuts(w)) {
			if (w->stamp)
				shortcut_keep(cache, shortcut_key(w), s);
			return shortcut_take(w, SPACE_USER, s) ? GO_ON : walk_end(w);
		}
		rule = rule_find(a, area, w->pc - !w->is_exact);
		if (rule && !s.word)
			shortcut_keep(cache, key, rule_shorten(rule));
	}
	kind = area->is_anonymous ? RULE_FRAME_POINTER : RULE_GUESS;
	if (rule)
		kind = rule->kind;
	if (kind == RULE_ROOT)
		return walk_end(w);
	if (ARCH_LINK && kind > RULE_ROOT && area->file.size == VDSO_FAKE_SIZE &&
	    !area->file.inode && !area->is_anonymous)
		rule = vdso_rule_assume(a, area);
	else if (!rule || kind > RULE_ROOT)
		rule = rule_assume(a, kind);
	return rule ? frame_leave(w, rule) : STOP;
}
