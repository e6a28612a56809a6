// SPDX-License-Identifier: GPL-2.0-only
/* Finds what the walks of users' stacks and of the kernel's need to know. */
#include "bpf/programs.h"
#include "kernel/system.h"
#include "process/cfi.h"

#define AT(member) offsetof(struct walk_offsets, member)

/* Adjacent rows for one offset are alternatives, of which a kernel has one. */
static const struct wanted {
	size_t at;
	const char *type, *member, *inner;
} wanted[] = {
	{ AT(task_mm), "task_struct", "mm", NULL },
	{ AT(mm_root), "mm_struct", "mm_mt", "ma_root" },
	{ AT(mm_start_stack), "mm_struct", "start_stack", NULL },
	{ AT(mm_code_pages), "mm_struct", "exec_vm", NULL },
	{ AT(mm_vdso), "mm_struct", "context", "vdso" },
	{ AT(range_slots), "maple_range_64", "slot", NULL },
	{ AT(gap_range_slots), "maple_arange_64", "slot", NULL },
	{ AT(area_start), "vm_area_struct", "vm_start", NULL },
	{ AT(area_end), "vm_area_struct", "vm_end", NULL },
	{ AT(area_mm), "vm_area_struct", "vm_mm", NULL },
	{ AT(area_flags), "vm_area_struct", "vm_flags", NULL },
	{ AT(area_page), "vm_area_struct", "vm_pgoff", NULL },
	{ AT(area_file), "vm_area_struct", "vm_file", NULL },
	{ AT(file_inode), "file", "f_inode", NULL },
	{ AT(inode_number), "inode", "i_ino", NULL },
	{ AT(inode_size), "inode", "i_size", NULL },
	{ AT(inode_changed_s), "inode", "i_ctime_sec", NULL },
	{ AT(inode_changed_s), "inode", "__i_ctime", NULL },
	{ AT(inode_changed_s), "inode", "i_ctime", NULL },
	{ AT(inode_changed_ns), "inode", "i_ctime_nsec", NULL },
	{ AT(inode_changed_ns), "inode", "__i_ctime", "tv_nsec" },
	{ AT(inode_changed_ns), "inode", "i_ctime", "tv_nsec" },
	{ AT(inode_super), "inode", "i_sb", NULL },
	{ AT(super_device), "super_block", "s_dev", NULL },
}, wanted_of_uprobes[] = {
	{ AT(mm_uprobes), "mm_struct", "uprobes_state", "xol_area" },
	{ AT(uprobes_page), "xol_area", "vaddr", NULL },
	{ AT(uprobes_returns), "uprobe_task", "return_instances", NULL },
	{ AT(return_stack), "return_instance", "stack", NULL },
	{ AT(return_address), "return_instance", "orig_ret_vaddr", NULL },
	{ AT(return_next), "return_instance", "next", NULL },
	/* This row comes last, since a value for it tells the walk that the others are there. */
	{ AT(task_uprobes), "task_struct", "utask", NULL },
}, wanted_changes = { AT(mm_changes), "mm_struct", "mm_lock_seq", NULL };

/* Returns the first row that the kernel lacks, or NULL. */
static const struct wanted *offsets_find(struct kernel *k, const struct wanted *rows, size_t count,
					 struct walk_offsets *out)
{
	const struct wanted *first = rows, *end = rows + count;

	for (const struct wanted *w = rows; w < end && w->at == first->at; w++) {
		struct member outer, inner = {};

		if (!ctype_member(kernel_struct(k, w->type), w->member, &outer, NULL) ||
		    (w->inner && !ctype_member(outer.type, w->inner, &inner, NULL)))
			continue;
		*(u32 *)((u8 *)out + w->at) = (outer.bit_offset + inner.bit_offset) / 8;
		while (w + 1 < end && w[1].at == w->at)
			w++;
		first = w + 1;
	}
	return first < end ? first : NULL;
}

int walk_offsets_find(struct kernel *k, struct walk_offsets *out, struct diag *d)
{
	const struct wanted *missing;

	*out = (struct walk_offsets){};
	hold_kernel(k);
	missing = offsets_find(k, wanted, ARRAY_SIZE(wanted), out);
	offsets_find(k, wanted_of_uprobes, ARRAY_SIZE(wanted_of_uprobes), out);
	offsets_find(k, &wanted_changes, 1, out);
	if (!missing)
		return 0;
	return diag_fail(d, EOPNOTSUPP, 0,
			 "this kernel's BTF has no %s in struct %s (Linux 6.1), so $ustack follows "
			 "frame pointers alone",
			 missing->member, missing->type);
}

int walk_shared_fill(struct kernel *k, struct walk_shared *shared, struct diag *d)
{
	shared->page_size = getpagesize();
	shared->secret = now_ns() * GOLDEN_RATIO | 1;
	for (int is_32_bits = 0; is_32_bits < 2; is_32_bits++) {
		int word_size = is_32_bits ? ARCH_WORD_32 : sizeof(u64);

		shared->at_entry[is_32_bits] = rule_at_entry(word_size);
		shared->by_frame_pointer[is_32_bits] = rule_by_frame_pointer(word_size);
	}
	shared->in_leaf = shared->at_entry[0];
	shared->in_leaf.kind = RULE_FRAME_POINTER;
	return walk_offsets_find(k, &shared->offsets, d);
}

static bool symbol_find(struct kernel *k, const char *name, u64 *address)
{
	struct ksyms *all;
	struct diag d;
	const struct ksym *symbol = kernel_symbols(k, &all, &d) ? NULL : ksyms_named(all, name);

	*address = symbol ? symbol->address : 0;
	return symbol;
}

/* Finds what runtime/orc.bpf.c needs. Without all of it, the kernel's unwinder does the work. */
static bool orc_facts_find(struct orc_maps *m, struct kernel *k, struct diag *d)
{
	/* A module's memory has two forms, and both start with the address of its code. */
	bool is_old = kernel_offset(k, "module", "mem", d) < 0;
	const struct wanted_offset members[] = {
		{ &m->arch_starts, "mod_arch_specific", "orc_unwind_ip" },
		{ &m->arch_entries, "mod_arch_specific", "orc_unwind" },
		{ &m->arch_count, "mod_arch_specific", "num_orcs" },
		{ &m->module_arch, "module", "arch" },
		{ &m->module_link, "module", "list" },
		{ &m->module_state, "module", "state" },
		{ &m->module_text, "module", is_old ? "core_layout" : "mem" },
		{ &m->text_size, is_old ? "module_layout" : "module_memory",
		  is_old ? "text_size" : "size" },
	};
	struct member signal;

	if (ctype_member(kernel_struct(k, "orc_entry"), "signal", &signal, NULL))
		m->signal_bit = 1 << signal.bit_offset % 8;
	symbol_find(k, "return_to_handler", &m->graph_return);
	return !kernel_offsets(k, members, ARRAY_SIZE(members), d) &&
	       symbol_find(k, "_stext", &m->text) && symbol_find(k, "_etext", &m->text_end) &&
	       symbol_find(k, "__start_orc_unwind_ip", &m->starts) &&
	       symbol_find(k, "__stop_orc_unwind_ip", &m->starts_end) &&
	       symbol_find(k, "__start_orc_unwind", &m->entries) &&
	       symbol_find(k, "null_orc_entry", &m->entry_by_sp) &&
	       symbol_find(k, "orc_fp_entry", &m->entry_by_fp) &&
	       symbol_find(k, "modules", &m->modules);
}

void orc_prepare(struct host_maps *host)
{
	struct orc_maps *m = &host->orc;
	struct diag d;

	hold_kernel(host->kernel);
	/* The walk has callbacks, which need the JIT, and knows no other limit on the depth. */
	if (!m->shared.memory && host->stack_frames == LIMIT_FRAMES &&
	    system_number("/proc/sys/net/core/bpf_jit_enable") &&
	    orc_facts_find(m, host->kernel, &d) &&
	    !shared_open(&m->shared, "tracefs_orc", sizeof(struct shortcuts), &d))
		store_release(&m->unloads_fd, unloads_follow(host->kernel, "", &m->shared, &d));
}
