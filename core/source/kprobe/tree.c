// SPDX-License-Identifier: GPL-2.0-only
/* A g probe is a return probe whose records have the tree of the calls beneath it. */
#include <fnmatch.h>

#include "bpf/features.h"
#include "bpf/trees.h"
#include "kernel/system.h"
#include "source/functions.h"
#include "source/kprobe/kprobe.h"
#include "source/words.h"

/* A link with few functions repeats them, to get this many slots in its pool of returns. */
#define SLOTS_LEAST (16UL * LIMIT_TREES)

/*
 * These functions are the probing itself, or run where RCU does not keep a program from being
 * freed. A hook on one that the kernel calls while it handles a hooked return would recur until the
 * stack is full.
 */
static const char unsafe[] =
	"trace_call_bpf,*kprobe*,*rethook*,*fprobe*,rcu_*,__rcu_*,*call_rcu*,objpool_*,"
	"copy_from_kernel_nofault*,*cpu_idle*,cpuidle_*,default_idle*,mwait_idle*,poll_idle,"
	"intel_idle*,acpi_idle_*,acpi_safe_halt,ct_i[dr]*,*.cold*,"
	"__ftrace_invalid_address*," PROGRAM_STARTERS;

/* A via holds the functions that the trees pass through, and the hooks on them. */
struct via {
	struct followed {
		u64 address, form;
	} * functions; /* in the resolver's arena */
	size_t count;
	size_t refused; /* how many of the functions the kernel has refused */
	size_t hook_bytes; /* the kernel memory that the hooks take */
	size_t linked_least; /* the fewest functions that a link on returns must name */

	struct shared trees;
	u32 is_return_id; /* as in a struct hook; 0 if the kernel has no sessions */
	enum bpf_attach_type attach_type;
	int entry_fd, main_fd; /* a session needs only the second, which is loaded last */
	vec(int) links;
	int users; /* how many attachments of the root are armed; the hooks are in while any is */
	struct charge charge;
};

struct root {
	struct kprobe kprobe;
	struct via *via; /* shared by the target's attachments; NULL if it was not resolved */
	bool uses_hooks;
};

#define root_of(a) container_of(a, struct root, kprobe.attachment)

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

static bool is_root(const struct resolution *root, u64 address)
{
	for_each_attachment(a, root)
		for_each_site(site, a)
			if (site->address == address)
				return true;
	return false;
}

static bool is_fit(struct resolver *r, const struct ksym *symbol)
{
	return !kernel_forbids(r->kernel, symbol) && !globs_match(unsafe, symbol->name);
}

/* The root counts as a match, though it has hooks of its own. The unfit stay, as namesakes. */
static int glob_find(struct resolver *r, const struct ksyms *all, char *pattern, int column,
		     ksym_list *out)
{
	const char *module = strchr(pattern, ':') ? strsep(&pattern, ":") : NULL;
	bool any = false, any_fit = false;

	vec_for_each(symbol, &all->symbols) {
		if (!ksym_is_function(symbol) || fnmatch(pattern, symbol->name, 0) ||
		    !ksym_is_in(symbol, module))
			continue;
		any = true;
		any_fit = any_fit || is_fit(r, symbol);
		if (vec_add(out, symbol))
			return diag_no_memory(r->d);
	}
	if (any_fit)
		return 0;
	if (any)
		return diag_fail(r->d, EINVAL, column,
				 "no function that matches \"%s\" can be followed", pattern);
	return diag_fail(r->d, ENOENT, column,
			 "no function matches \"%s\"; the file \"functions\" lists them", pattern);
}

/* Call this once the root's sites are known. */
static int functions_find(struct resolver *r, struct via *via)
{
	ksym_list found __cleanup(vec_free) = {};
	const char *list = r->def->via, *rest = list;
	char glob[LIMIT_LINE];
	struct ksyms *all;
	hold_kernel(r->kernel);

	if (kernel_symbols(r->kernel, &all, r->d))
		return diag_code(r->d);
	for (const char *start = rest; glob_next(&rest, glob); start = rest)
		if (glob_find(r, all, glob, r->def->via_column + (int)(start - list), &found))
			return diag_code(r->d);
	matches_sort(r, &found, is_fit);
	via->functions = arena_alloc(r->arena, found.count * sizeof(struct followed));
	if (!via->functions)
		return diag_no_memory(r->d);

	for (size_t i = 0; i < found.count; i++) {
		const struct ksym *symbol = found.items[i];
		struct function f = {};

		if (is_root(r->result, symbol->address) || !is_fit(r, symbol))
			continue;
		/* BTF cannot tell two functions of one name apart. */
		if (!name_repeats(&found, i, ksym_module(symbol) ?: ""))
			f = kernel_function(r->kernel, ksym_module(symbol), symbol->name);
		if (ksym_module(symbol) && remark_add(r, HOLDS_MODULE, ksym_module(symbol)))
			return diag_code(r->d);
		via->functions[via->count++] =
			(struct followed){ symbol->address, result_form(f.proto) };
	}
	return 0;
}

static int tree_resolve(struct resolver *r)
{
	struct via *via = arena_new(r->arena, struct via);
	size_t least, pool_bytes;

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
	if (source_kprobe.resolve(r))
		return diag_code(r->d);
	if (!r->result->attachment_count)
		return 0;

	*via = (struct via){ .entry_fd = -1, .main_fd = -1 };
	via->is_return_id = feature_value(r->kernel, FEATURE_SESSION);
	via->attach_type = via->is_return_id ? ATTACH_KPROBE_SESSION : BPF_TRACE_KPROBE_MULTI;
	if (functions_find(r, via))
		return diag_code(r->d);
	least = SLOTS_LEAST / SLOTS_PER_FUNCTION_AND_CPU / r->attacher->maps->host->cpu_count + 1;
	pool_bytes = return_pool_bytes(r->attacher, max(via->count, least));
	via->hook_bytes = via->count * MULTI_SITE_BYTES + pool_bytes;
	via->linked_least = pool_bytes ? least : 0;
	for_each_attachment(a, r->result)
		root_of(a)->via = via;
	return remark_add(r,
			  "note it follows %zu function%s, whose every call in any task is slowed; "
			  "it takes %zu MiB",
			  via->count, via->count == 1 ? "" : "s",
			  ((via->hook_bytes + sizeof(struct trees)) >> 20) + 1);
}

static void tree_release(struct attachment *a)
{
	struct via *via = root_of(a)->via;

	if (!via)
		return;
	fd_close(&via->entry_fd);
	fd_close(&via->main_fd);
	shared_close(&via->trees);
	vec_free(&via->links);
	charge_release(&via->charge);
}

/* The first of a target's attachments to be prepared loads the via for all. */
static int tree_prepare(struct attachment *a, const struct arming *arming, struct diag *d)
{
	struct via *via = root_of(a)->via;
	struct hook hook;
	const struct program_spec spec = { a->plan, &hook, &arming->maps, NULL };

	if (source_kprobe.prepare(a, arming, d))
		return diag_code(d);
	a->hook.returned = &register_result;
	a->hook.trees_fd = via->trees.fd;
	if (via->main_fd >= 0)
		return 0;

	tree_release(a);
	hook = a->hook;
	if (return_frame_correct(arming->maps.instance->host->kernel, &hook, d) ||
	    charge_add(&via->charge, via->hook_bytes, "following so many functions", d) ||
	    shared_open(&via->trees, "tracefs_trees", sizeof(struct trees), d))
		return diag_code(d);
	hook.trees_fd = a->hook.trees_fd = via->trees.fd;
	hook.is_return_id = via->is_return_id;
	hook.kind = (struct program_kind){ "tracefs_via", BPF_PROG_TYPE_KPROBE,
					   .attach_type = via->attach_type };
	if (!via->is_return_id) {
		via->entry_fd = program_load_via(&spec, VIA_ENTRY, d);
		if (via->entry_fd < 0)
			return via->entry_fd;
	}
	via->main_fd = program_load_via(&spec, via->is_return_id ? VIA_SESSION : VIA_RETURN, d);
	return min(via->main_fd, 0);
}

static int link_make(struct via *via, size_t first, size_t count, enum via_part part)
{
	size_t linked = part == VIA_ENTRY ? count : max(count, via->linked_least);
	u64 *addresses = calloc(2 * linked, sizeof(u64)), *cookies = addresses + linked;
	const struct multi_link sites = { via->attach_type, part == VIA_RETURN, linked, addresses,
					  .cookies = cookies };
	int *link = addresses ? vec_push(&via->links) : NULL, ret = -ENOMEM;

	for (size_t i = 0; link && i < linked; i++) {
		addresses[i] = via->functions[first + i % count].address;
		cookies[i] = via->functions[first + i % count].form;
	}
	if (link) {
		*link = multi_link_make(part == VIA_ENTRY ? via->entry_fd : via->main_fd, &sites);
		ret = min(*link, 0);
		via->links.count -= !!ret;
	}
	free(addresses);
	return ret;
}

/* One function that the kernel refuses fails a whole link, so the rest are tried in halves. */
static int links_make(struct via *via, size_t first, size_t count)
{
	int ret;

	if (!count)
		return 0;
	ret = link_make(via, first, count, via->is_return_id ? VIA_SESSION : VIA_ENTRY);
	if (!ret && !via->is_return_id)
		return link_make(via, first, count, VIA_RETURN);
	if (ret != -EINVAL && ret != -ENOENT)
		return ret;
	if (count == 1) {
		via->refused++;
		return 0;
	}
	return links_make(via, first, count / 2) ?:
		       links_make(via, first + count / 2, count - count / 2);
}

/* The root is attached last, so that its first tree lacks nothing. */
static int tree_attach(struct attachment *a, const struct arming *arming, struct diag *d)
{
	struct via *via = root_of(a)->via;
	struct trees *trees = via->trees.memory;
	int ret = 0;

	root_of(a)->uses_hooks = true;
	if (!via->users++) {
		/* Trees from an earlier attachment are stale, since their returns were not seen. */
		memset(trees->owners, 0, sizeof(trees->owners));
		via->refused = 0;
		ret = links_make(via, 0, via->count);
	}
	if (ret)
		return system_refused(d, ret, "the kernel refused the hooks for \"via\"");
	return source_kprobe.attach(a, arming, d);
}

static void tree_detach(struct attachment *a, const struct attacher *attacher)
{
	struct root *root = root_of(a);

	source_kprobe.detach(a, attacher);
	if (root->uses_hooks && !--root->via->users)
		while (root->via->links.count)
			close(root->via->links.items[--root->via->links.count]);
	root->uses_hooks = false;
}

/* Follows the functions of a later resolution from now on. The present hooks stay in. */
static void tree_extend(struct attachment *a, const struct attachment *later, struct arena *arena)
{
	struct via *via = root_of(a)->via, *fresh = root_of(later)->via;
	struct followed *known = via->functions, *room;
	size_t bytes = fresh->count * sizeof(*room), count = via->count, front = 0,
	       back = fresh->count;

	/* The hooks keep their modules loaded, so while they are in, functions can only come. */
	if (via->users ? fresh->count <= count :
			 fresh->count == count && !memcmp(known, fresh->functions, bytes))
		return;
	room = arena_copy(arena, fresh->functions, bytes);
	if (!room ||
	    (via->main_fd >= 0 && fresh->hook_bytes > via->hook_bytes &&
	     charge_add(&via->charge, fresh->hook_bytes - via->hook_bytes, "", &(struct diag){}))) {
		via->refused += fresh->count - min(count, fresh->count);
		return;
	}
	via->functions = room;
	via->count = fresh->count;
	via->hook_bytes = max(via->hook_bytes, fresh->hook_bytes);
	if (!via->users)
		return;

	/* The functions that have hooks go to the front, and the others get theirs. */
	qsort(known, count, sizeof(*known), by_leading_address);
	for (const struct followed *f = fresh->functions; front < back; f++) {
		bool is_known = bsearch(f, known, count, sizeof(*known), by_leading_address);

		room[is_known ? front++ : --back] = *f;
	}
	if (links_make(via, front, via->count - front))
		via->refused += via->count - front;
}

static void tree_sites_print(const struct attachment *a, struct text *out)
{
	source_kprobe.sites_print(a, out);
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
