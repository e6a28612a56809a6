/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions that a g probe's trees pass through, and the hooks on them. */
#ifndef SOURCE_KPROBE_VIA_H
#define SOURCE_KPROBE_VIA_H

#include "source/source.h"

struct via {
	u64 *addresses, *forms; /* in the resolver's arena */
	size_t count;
	size_t refused; /* of all, by the kernel */
	size_t hook_bytes; /* what the kernel takes for the hooks */
	size_t linked_least; /* of a link that hooks returns */

	struct shared trees;
	u32 is_return_id; /* as in a struct hook; 0 if the kernel has no sessions */
	int programs[VIA_PARTS]; /* -1 for those that are not used */
	bool is_loaded;
	vec(int) links;
	int users; /* the attachments of the root that are armed */
	struct charge charge;
};

/* Once the root's sites are known. */
int via_resolve(struct resolver *r, struct via *via);
/* Does nothing the second time. The spec is that of one of the root's attachments. */
int via_load(struct via *via, const struct program_spec *root, struct diag *d);
/* The hooks are there from the first call of the one to the last of the other. */
int via_attach(struct via *via, struct diag *d);
void via_detach(struct via *via);
void via_release(struct via *via);

#endif
