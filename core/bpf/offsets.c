// SPDX-License-Identifier: GPL-2.0-only
#include "bpf/offsets.h"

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

static bool offset_find(struct kernel *k, const struct wanted *w, struct walk_offsets *out)
{
	struct member outer, inner = {};

	if (!ctype_member(kernel_struct(k, w->type), w->member, &outer, NULL) ||
	    (w->inner && !ctype_member(outer.type, w->inner, &inner, NULL)))
		return false;
	*(u32 *)((u8 *)out + w->at) = (outer.bit_offset + inner.bit_offset) / 8;
	return true;
}

/* Returns the first row that the kernel lacks, or NULL. */
static const struct wanted *offsets_find(struct kernel *k, const struct wanted *rows, size_t count,
					 struct walk_offsets *out)
{
	for (size_t i = 0; i < count;) {
		const struct wanted *first = &rows[i];
		bool is_found = false;

		for (; i < count && rows[i].at == first->at; i++)
			is_found = is_found || offset_find(k, &rows[i], out);
		if (!is_found)
			return first;
	}
	return NULL;
}

int walk_offsets_find(struct kernel *k, struct walk_offsets *out, struct diag *d)
{
	const struct wanted *missing;

	*out = (struct walk_offsets){};
	kernel_lock(k);
	missing = offsets_find(k, wanted, ARRAY_SIZE(wanted), out);
	offsets_find(k, wanted_of_uprobes, ARRAY_SIZE(wanted_of_uprobes), out);
	offset_find(k, &wanted_changes, out);
	kernel_unlock(k);
	if (!missing)
		return 0;
	return diag_fail(d, EOPNOTSUPP, 0,
			 "this kernel's BTF has no %s in struct %s (Linux 6.1), so $ustack follows "
			 "frame pointers alone",
			 missing->member, missing->type);
}
