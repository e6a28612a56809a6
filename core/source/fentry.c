// SPDX-License-Identifier: GPL-2.0-only
/* An f probe has fentry and fexit programs, which a trampoline calls with the arguments. */
#include <bpf/bpf.h>

#include "bpf/features.h"
#include "kernel/system.h"
#include "source/spots.h"
#include "source/words.h"

static int fentry_parse(struct definition *def, char *word, struct diag *d)
{
	if (functions_parse(def, word, d))
		return diag_code(d);
	if (!def->target)
		return target_fail(def, d, EINVAL, FUNCTION_NEEDS_NAME);
	return def->offset ? target_fail(def, d, EINVAL, ONLY_KPROBES_TAKE_OFFSETS) : 0;
}

static void fentry_print(const struct definition *def, struct text *out)
{
	qualified_place_print(def, out);
	if (def->is_return)
		text_puts(out, "%return");
}

static char *fentry_kernel_name(const struct definition *def, struct arena *arena)
{
	return arena_printf(arena, "fprobes/%s__%s", def->target,
			    def->is_return ? "exit" : "entry");
}

static int fentry_argument(struct checker *c, u32 slot, int column, struct operand *out)
{
	/* An integer can be loaded from the context; a pointer would come typed. */
	if (btf_is_int(ctype_bare(out->ctype)))
		out->node = node_context_word(c->arena, slot * 8, 8);
	else
		out->node = node_new(c->arena,
				     (struct node){ NODE_TRAMPOLINE_ARGUMENT, .number = slot });
	return 0;
}

static int fentry_site_add(struct resolver *r, struct site *site, struct site_context *context)
{
	static const struct node result = { .kind = NODE_TRAMPOLINE_RESULT };

	if (globs_match(PROGRAM_STARTERS, site->name))
		return site_refuse(
			r, site,
			"runs on the way into every f probe, which would call itself without end");
	if (site->address && (!context->proto_is_exact || site->by_address))
		return site_refuse(r, site,
				   "has no BTF of its own, which an f probe needs; use p or r");
	if (site->address && !arch_fits_trampoline(context->proto))
		return site_refuse(
			r, site,
			"has an argument that the kernel would misplace for an f probe; use p or r");
	context->traits = SITE_HAS_ADDRESS;
	context->argument = fentry_argument;
	context->result = r->def->is_return ? &result : NULL;
	return function_remarks_add(r, site->name) ?: site_add(r, site, context);
}

static int fentry_resolve(struct resolver *r)
{
	return kernel_spots_resolve(r, fentry_site_add, true);
}

static int fentry_prepare(struct attachment *a, const struct arming *arming, struct diag *d)
{
	static const struct node site = { NODE_CONTEXT_HELPER, .number = BPF_FUNC_get_func_ip };
	/* Both programs of a call run in one frame of the trampoline. */
	static const struct node frame = { .kind = NODE_CONTEXT };
	const char *module = a->sites[0].qualifier;
	int btf_fd = module ? module_btf_open(module) : 0;

	if (btf_fd < 0)
		return diag_errno(d, btf_fd, "cannot open the BTF of %s", module);
	a->hook = (struct hook){
		.kind = { .type = BPF_PROG_TYPE_TRACING,
			  .attach_type = a->def->is_return ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY,
			  .attach_btf_id = a->sites[0].id,
			  .attach_btf_fd = btf_fd },
		.nests = true,
		.is_preemptible = true,
		.runs_before_earlier = true,
		.site = &site,
		.entry_frame = &frame,
		.return_frame = &frame,
		.entry_attach_type = BPF_TRACE_FENTRY,
	};
	a->outlasts_links = true;
	return 0;
}

static int fentry_attach(struct attachment *a, const struct arming *arming, struct diag *d)
{
	int ret = a->entry_fd < 0 ? 0 : link_add(a, bpf_raw_tracepoint_open(NULL, a->entry_fd));

	ret = ret ?: link_add(a, bpf_raw_tracepoint_open(NULL, a->main_fd));
	return ret ? system_refused(d, ret, "the kernel refused the fentry probe") : 0;
}

static void fentry_advise(const struct attacher *attacher, struct diag *d)
{
	bool has_kprobes = feature_exists(attacher->kernel, FEATURE_KPROBES);

	diag_append(d, "; the nearest to an f probe here is %s",
		    has_kprobes ? "a p or r probe" : "a tracepoint, from the file \"events\"");
}

const struct source source_fentry = {
	.letter = 'f',
	.traits = SOURCE_OF_FUNCTIONS | SOURCE_RETURNS_FOR_RETVAL | SOURCE_RENEWS,
	.help = "f fentry",
	.example = "FUNCTION",
	.parse = fentry_parse,
	.print = fentry_print,
	.kernel_name = fentry_kernel_name,
	.resolve = fentry_resolve,
	.prepare = fentry_prepare,
	.attach = fentry_attach,
	.advise = fentry_advise,
	.sites_print = functions_sites_print,
};
