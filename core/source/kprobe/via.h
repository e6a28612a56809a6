/* SPDX-License-Identifier: GPL-2.0-only */
/* A via holds the functions that a g probe's trees pass through, and the hooks on them. */
#ifndef SOURCE_KPROBE_VIA_H
#define SOURCE_KPROBE_VIA_H

#include "source/source.h"

struct via {
	u64 *addresses, *forms; /* in the resolver's arena */
	size_t count;
	size_t refused; /* how many of the functions the kernel has refused */
	size_t hook_bytes; /* the kernel memory that the hooks take */
	size_t linked_least; /* the fewest functions that a link on returns must name */

	struct shared trees;
	u32 is_return_id; /* as in a struct hook; 0 if the kernel has no sessions */
	int programs[VIA_PARTS]; /* -1 for those that are not used */
	bool is_loaded;
	vec(int) links;
	int users; /* how many attachments of the root are armed */
	struct charge charge;
};

/* Call this once the root's sites are known. */
int via_resolve(struct resolver *r, struct via *via);
/* Does nothing the second time. The spec is that of one of the root's attachments. */
int via_load(struct via *via, const struct program_spec *root, struct diag *d);
/* The hooks exist from the first via_attach() to the last via_detach(). */
int via_attach(struct via *via, struct diag *d);
/* Follows the functions of a later resolution from now on. The present hooks stay in. */
void via_extend(struct via *via, const struct via *fresh, struct arena *arena);
void via_detach(struct via *via);
void via_release(struct via *via);

#endif
