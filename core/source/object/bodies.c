// SPDX-License-Identifier: GPL-2.0-only
/* Puts the compiler's code into the empty functions of runtime.bpf.c. */
#include "source/object/internal.h"

enum {
	CALLEE_OUTPUT,
	CALLEE_EXTRA
};

static const char *const callees[] = {
	[CALLEE_OUTPUT] = "tracefs_module_output",
	[CALLEE_EXTRA] = "tracefs_module_extra",
};

/* Only libbpf knows how the object will name the module, so kfuncs go through runtime.bpf.c. */
static void kfuncs_redirect(struct code *c, const struct ring_access *rings)
{
	vec_for_each(i, &c->insns) {
		if (i->code != (BPF_JMP | BPF_CALL) || i->src_reg != BPF_PSEUDO_KFUNC_CALL)
			continue;
		i->imm = (u32)i->imm == rings->output_id ? CALLEE_OUTPUT : CALLEE_EXTRA;
		i->src_reg = BPF_PSEUDO_CALL;
		i->off = 0;
	}
}

static struct insns body_for(void *context, const char *name, struct insns body)
{
	const struct bodies *bodies = context;
	const struct code *c;

	if (streq(name, "tracefs_call_v1"))
		c = &bodies->call;
	else if (streq(name, "tracefs_drop_v1"))
		c = &bodies->drop;
	else
		return (struct insns){};
	return (struct insns){ c->insns.items, c->insns.count, callees };
}

int bodies_insert(struct object *o, const struct object_spec *spec, struct bodies *out,
		  struct diag *d)
{
	int ret;

	if (object_call_compile(spec, &out->call, d) || object_drop_compile(spec, &out->drop, d))
		return diag_code(d);
	kfuncs_redirect(&out->call, &o->maps->rings);
	ret = prologues_insert(&o->image, body_for, out);
	return ret ? diag_errno(d, ret, "cannot add the probe's code to %s", o->use.path) : 0;
}
