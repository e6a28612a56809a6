/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A renewal resolves a target again after modules have come or gone. An attachment that is still
 * right stays in the kernel, and so misses nothing. The others retire, and the sites that no
 * attachment serves get new ones. If none is left, the retired ones show why in "sites".
 *
 * Threads: an instance's control thread. Call these in their order.
 */
#pragma once

#include "source/target.h"

struct renewal {
	struct target *target;
	const struct attacher *attacher;
	struct text modules; /* a modules_list() */
	struct target fresh; /* has only the definition, an arena and the new resolution */
	struct diag failure; /* its code is 0 if the line would be accepted now */
};

/* Returns false if modules are nothing to the target. Otherwise call renewal_end(). */
bool renewal_begin(struct renewal *n, struct target *t, const struct attacher *attacher);
/* Rules out one of the fresh attachments, which does not suit the rest of its probe. */
void renewal_refuse(struct renewal *n, struct attachment *fresh, const struct diag *why);
/* Decides what stays. Returns whether any attachment must go or come. Needs the mount lock. */
bool renewal_match(struct renewal *n);
/* Takes the retired attachments out, and adds the new ones, which the caller then arms. */
void renewal_apply(struct renewal *n);
void renewal_end(struct renewal *n);
