// SPDX-License-Identifier: GPL-2.0-only
/* A g probe is a return probe whose records have the tree of the calls beneath it. */
#include "bpf/features.h"
#include "source/functions.h"
#include "source/kprobe/kprobe.h"
#include "source/kprobe/via.h"
#include "source/registers.h"
#include "source/words.h"

struct root {
	struct kprobe kprobe;
	struct via *via; /* shared by the target's attachments; NULL if it was not resolved */
	bool uses_hooks;
};

static struct root *root_of(const struct attachment *a)
{
	return container_of(a, struct root, kprobe.attachment);
}

static int tree_parse(struct definition *def, char *word, struct diag *d)
{
	def->is_return = true;
	if (functions_parse(def, word, d))
		return diag_code(d);
	if (!def->target || is_glob(def->target))
		return target_fail(def, d, EINVAL,
				   "a tree has one function for its root; globs follow \"via\"");
	return 0;
}

static int via_parse(struct scan *s, struct definition *def)
{
	char *globs;

	if (!scan_more(s) || !scan_keyword(s, "via") || !scan_more(s) || scan_at_keyword(s, "if") ||
	    scan_at_keyword(s, "do"))
		return scan_fail(
			s,
			"say which functions to follow, as in \"via ext4_*,iomap_*\" or \"via *\"");
	def->via_column = scan_column(s);
	if (scan_word(s, &globs))
		return diag_code(s->diag);
	def->via = globs;
	if (globs_have_gap(globs))
		return diag_fail(s->diag, EINVAL, def->via_column,
				 "put commas and no blanks between the globs");
	return 0;
}

static void tree_print(const struct definition *def, struct text *out)
{
	qualified_place_print(def, out);
	text_printf(out, " via %s", def->via);
}

static int tree_resolve(struct resolver *r)
{
	const struct resolution *all = r->result;
	struct via *via = arena_new(r->arena, struct via);

	if (!via)
		return diag_no_memory(r->d);
	if (!actions_make_records(&r->def->clauses.actions))
		return diag_fail(
			r->d, EINVAL, 0,
			"a tree goes with a record; for a table or a span, use an r probe");
	if (feature_require(r->kernel, FEATURE_KPROBES, r->d))
		return diag_code(r->d);
	if (!feature_exists(r->kernel, FEATURE_MULTI))
		return diag_fail(r->d, EOPNOTSUPP, 0,
				 "a call tree needs kprobe-multi, which this kernel lacks");
	if (kprobe_resolve(r) || (all->attachment_count && via_resolve(r, via)))
		return diag_code(r->d);
	for (size_t i = 0; i < all->attachment_count; i++)
		root_of(all->attachments[i])->via = via;
	return 0;
}

static int tree_prepare(struct attachment *a, const struct arming *arming, struct diag *d)
{
	const struct program_spec spec = { a->plan, &a->hook, &arming->maps, NULL };
	struct via *via = root_of(a)->via;

	if (kprobe_prepare(a, arming, d))
		return diag_code(d);
	a->hook.returned = &register_result;
	if (via_load(via, &spec, d))
		return diag_code(d);
	a->hook.trees_fd = via->trees.fd;
	return 0;
}

/* The root is attached last, so that its first tree lacks nothing. */
static int tree_attach(struct attachment *a, const struct arming *arming, struct diag *d)
{
	root_of(a)->uses_hooks = true;
	return via_attach(root_of(a)->via, d) ?: kprobe_attach(a, arming, d);
}

static void tree_detach(struct attachment *a, const struct attacher *attacher)
{
	struct root *root = root_of(a);

	kprobe_detach(a, attacher);
	if (root->uses_hooks)
		via_detach(root->via);
	root->uses_hooks = false;
}

static void tree_extend(struct attachment *a, const struct attachment *fresh, struct arena *arena)
{
	via_extend(root_of(a)->via, root_of(fresh)->via, arena);
}

static void tree_release(struct attachment *a)
{
	if (root_of(a)->via)
		via_release(root_of(a)->via);
}

static void tree_sites_print(const struct attachment *a, struct text *out)
{
	kprobe_sites_print(a, out);
	if (root_of(a)->via->refused)
		text_printf(out, "note the kernel has no hook in %zu of the functions to follow\n",
			    root_of(a)->via->refused);
}

const struct source source_tree = {
	.letter = 'g',
	.traits = SOURCE_OF_FUNCTIONS | SOURCE_ONE_TARGET | SOURCE_SHARES_PROGRAMS |
		  SOURCE_FOLLOWS_CALLS | SOURCE_RENEWS,
	.help = "g call tree",
	.example = "FUNCTION via GLOB",
	.attachment_size = sizeof(struct root),
	.parse = tree_parse,
	.parse_rest = via_parse,
	.print = tree_print,
	.name_print = qualified_place_print,
	.resolve = tree_resolve,
	.prepare = tree_prepare,
	.check = kprobe_check,
	.attach = tree_attach,
	.detach = tree_detach,
	.extend = tree_extend,
	.release = tree_release,
	.sites_bytes = kprobe_sites_bytes,
	.missed = kprobe_missed,
	.sites_print = tree_sites_print,
};
