// SPDX-License-Identifier: GPL-2.0-only
#include <fnmatch.h>

#include "process/demangle.h"
#include "process/search.h"
#include "source/functions.h"
#include "source/words.h"

/* Only events let their module go, or its load fail, but each takes a grace period to remove. */
#define EVENT_SITES_MAX 512
#define PADDING_MAX 64
#define MODULE_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

struct search {
	struct resolver *r;
	function_adder *add;
	bool attaches_by_btf;
	struct ksyms *all;
	struct definition item; /* has the qualifier and the target of one item of the list */
	char item_text[LIMIT_LINE];
	const char *module; /* the module that the item names, unless that is built in */
	ksym_list found, named; /* the second has those of items that name their module */
};

static bool is_list(const struct definition *def)
{
	return def->target && strchr(def->target, ',');
}

/* Takes the next item off a list. A target that is no list is its only item. */
static bool item_next(const struct definition *def, const char **rest, struct search *s)
{
	s->item = *def;
	s->item.target_column += (int)(*rest - def->target);
	if (!glob_next(rest, s->item_text))
		return false;
	s->item.target = qualifier_cut(&s->item, s->item_text, ":");
	return true;
}

static int list_parse(struct definition *def, const char *list, struct diag *d)
{
	struct search s;

	def->target = list;
	if (def->source->traits & SOURCE_FOLLOWS_CALLS)
		return target_fail(def, d, EINVAL, "a tree has one function for its root");
	if (globs_have_gap(list))
		return target_fail(def, d, EINVAL,
				   "put commas and no blanks between the functions");
	while (item_next(def, &list, &s)) {
		if (strpbrk(s.item.target, "+%") || isdigit((u8)*s.item.target))
			return target_fail(&s.item, d, EINVAL, "a list has only names and globs");
		if (place_parse(&s.item, (char *)s.item.target, d))
			return diag_code(d);
	}
	return 0;
}

int functions_parse(struct definition *def, char *word, struct diag *d)
{
	char *colon;
	int ret;

	def->is_return |= suffix_cut(word, "%return");
	colon = *word == '/' ? NULL : (char *)lines_suffix(word);
	/* NAME:* may be all of a module's functions, which only the kernel can tell. */
	if (colon && (colon[1] != '*' || colon != strchr(word, ':')) && lines_cut(def, colon, d))
		return diag_code(d);
	if (strchr(word, '/') && !def->lines.kind)
		return target_fail(def, d, EINVAL, FILES_TAKE_PLAIN_PROBES);
	if (strchr(word, ',') && !def->lines.kind)
		return list_parse(def, word, d);
	ret = place_parse(def, qualifier_cut(def, word, ":"), d);
	if (!ret && !def->target && def->qualifier)
		return target_fail(def, d, EINVAL, FUNCTION_NEEDS_NAME);
	return ret;
}

/* A suffix from link-time optimisation only keeps a static function's name apart. */
static bool is_clone(const char *name)
{
	for (const char *dot = name; (dot = strchr(dot, '.')); dot++)
		if (!isdigit((u8)dot[1]) && !skip_prefix(dot, ".llvm.") &&
		    !skip_prefix(dot, ".lto_priv.") && !skip_prefix(dot, ".localalias"))
			return true;
	return false;
}

/* Each module has its own BTF, so only a namesake in the same module can be confused there. */
static bool has_namesake(const struct ksyms *all, const struct ksym *symbol)
{
	const char *module = ksym_module(symbol) ?: "";

	vec_for_each(other, &all->symbols)
		if (ksym_is(other, module, symbol->name) && other->address != symbol->address &&
		    ksym_is_function(other))
			return true;
	return false;
}

/* Tries each name of the site's address, since BTF has a function under only one of them. */
static struct function alias_find(struct search *s, const struct site *site)
{
	const struct ksym *alias = ksyms_find(s->all, site->address);

	for (; alias && alias < s->all->symbols.items + s->all->symbols.count &&
	       alias->address == site->address;
	     alias++) {
		struct function f = kernel_function(s->r->kernel, site->qualifier, alias->name);

		if (f.btf_id && !has_namesake(s->all, alias))
			return f;
	}
	return (struct function){};
}

/* Needs kernel_lock(). A clone that BTF does not know gets the prototype of its original. */
static int function_add(struct search *s, struct site *site, bool shares_name)
{
	struct resolver *r = s->r;
	struct function f = kernel_function(r->kernel, site->qualifier, site->name);
	struct site_context context = { .name = site->name, .module = site->qualifier };
	const char *dot = strchrnul(site->name, '.');

	context.may_lack_result = clone_parse(site->name, &(size_t){ 0 }) & CLONE_DROPS_RESULT;
	if (is_clone(site->name) && (shares_name || !f.btf_id))
		context.traits = SITE_ARGUMENTS_MOVED;
	if (is_list(r->def))
		context.traits |= SITE_AMONG_OTHERS;
	if (shares_name) {
		context.traits |= SITE_SHARES_NAME;
		return s->add(r, site, &context);
	}
	if (!f.btf_id && s->attaches_by_btf)
		f = alias_find(s, site);
	site->id = f.btf_id;
	context.proto_is_exact = f.btf_id;
	if (!f.btf_id && *dot)
		f = kernel_function(r->kernel, site->qualifier,
				    path_format("%.*s", (int)(dot - site->name), site->name));
	context.proto = f.proto;
	return s->add(r, site, &context);
}

int function_remarks_add(struct resolver *r, const char *name)
{
	const char *syscall = skip_prefix(name, ARCH_SYSCALL_PREFIX);

	if (is_glob(r->def->target))
		return 0;
	if (syscall)
		return remark_add(
			r,
			"note %s has one argument, a struct pt_regs; the tracepoint syscalls:sys_%s_%s has the real ones",
			name, r->def->is_return ? "exit" : "enter", syscall);
	if (is_clone(name))
		return remark_add(
			r,
			"note %s is a clone made by the compiler, which may have moved its arguments",
			name);
	return 0;
}

/* While a module loads, a function at the start of a page may be the first of other memory. */
static bool ends_module(const struct ksyms *all, const struct ksym *symbol)
{
	const struct ksym *next = symbol, *end = all->symbols.items + all->symbols.count;
	const char *module = ksym_module(symbol);

	while (next < end && next->address == symbol->address)
		next++;
	return module &&
	       (next == end || !ksym_is_function(next) || !ksym_is_in(next, module) ||
		(next->address % getpagesize() <= PADDING_MAX && module_has_init_memory(module)));
}

const char *function_refusal(struct kernel *kernel, const struct ksyms *all,
			     const struct ksym *symbol, u64 offset)
{
	const char *name = symbol->name, *cold = strstr(name, ".cold");

	if (ARCH_DECODES_PADDING && (cold || offset > ARCH_ENTRY_SLACK) && ends_module(all, symbol))
		return "is the last function of its module, and a probe inside it can make the kernel read past the module's end and crash";
	/* The kernel judges a function's cold part by the function. */
	if (cold)
		symbol = ksyms_named(all, path_format("%.*s", (int)(cold - name), name)) ?: symbol;
	return kernel_forbids(kernel, symbol);
}

static int symbol_add(struct search *s, const struct ksym *symbol, u64 offset, bool ambiguous)
{
	/* The kernel would put a named site at the same offset of the module's next build, unchecked. */
	struct site site = { symbol->name, ksym_module(symbol), offset, symbol->address,
			     .by_address = ambiguous ||
					   (ksym_module(symbol) && offset > ARCH_ENTRY_SLACK) };
	struct resolver *r = s->r;
	const char *refusal = "is the cold part of a function, and is never called";

	if (offset || !strstr(symbol->name, ".cold"))
		refusal = function_refusal(r->kernel, s->all, symbol, offset);
	site.module = modules_list_find(kernel_modules(r->kernel), site.qualifier);
	vec_for_each(named, &s->named)
		site.is_named |= *named == symbol;
	/* Sites of the second variant go through events. A module in development is not installed. */
	site.variant = site.is_named &&
		       (site.module == MODULE_LOADING || (s->named.count <= EVENT_SITES_MAX &&
							  !module_is_installed(site.qualifier)));
	if (refusal)
		return site_refuse(r, &site, refusal);
	return function_add(s, &site, ambiguous && has_namesake(s->all, symbol));
}

static int by_address(const void *left, const void *right)
{
	return compare(*(const struct ksym *const *)left, *(const struct ksym *const *)right);
}

static int by_name(const void *left, const void *right)
{
	const struct ksym *const *a = left, *const *b = right;

	return strcmp((*a)->name, (*b)->name) ?:
		       strcmp(ksym_module(*a) ?: "", ksym_module(*b) ?: "") ?:
		       compare(*a, *b);
}

void matches_sort(struct resolver *r, ksym_list *list,
		  bool (*is_fit)(struct resolver *r, const struct ksym *symbol))
{
	size_t kept = 0;

	vec_sort(list, by_address);
	vec_for_each(symbol, list) {
		if (!kept || (*symbol)->address != list->items[kept - 1]->address)
			list->items[kept++] = *symbol;
		else if (is_fit && !is_fit(r, list->items[kept - 1]))
			list->items[kept - 1] = *symbol;
	}
	list->count = kept;
	vec_sort(list, by_name);
}

bool name_repeats(const ksym_list *list, size_t i, const char *module)
{
	const char *name = list->items[i]->name;

	return (i && ksym_is(list->items[i - 1], module, name)) ||
	       (i + 1 < list->count && ksym_is(list->items[i + 1], module, name));
}

static int matches_add(struct search *s, ksym_list *list)
{
	const struct definition *def = s->r->def;
	size_t count = 0;
	int ret;

	matches_sort(s->r, list, NULL);
	vec_for_each(symbol, list)
		count += ksym_is_function(*symbol);
	ret = sites_limit_check(s->r, count);
	for (size_t i = 0; !ret && i < list->count; i++) {
		const struct ksym *symbol = list->items[i];

		if (!ksym_is_function(symbol))
			continue;
		if (def->offset && def->offset >= ksyms_size(s->all, symbol))
			return target_fail(def, s->r->d, EINVAL, "%s is only 0x%llx bytes long",
					   symbol->name, ksyms_size(s->all, symbol));
		ret = symbol_add(s, symbol, def->offset, name_repeats(list, i, NULL));
	}
	return ret;
}

/* A module that is coming or going may be freed, whoever holds it. */
static bool is_settled(const struct search *s, const char *module)
{
	return !module ||
	       (kernel_module_is_loaded(s->r->kernel, module) &&
		modules_list_find(kernel_modules(s->r->kernel), module) != MODULE_LOADING);
}

/* Returns whether any match is a function, or a negative errno. */
static int matches_find(struct search *s, const char *pattern, bool clones)
{
	size_t fixed = strcspn(pattern, "*?[\\");
	bool any = false;

	vec_for_each(symbol, &s->all->symbols) {
		if (fixed &&
		    (symbol->name[0] != pattern[0] || strncmp(symbol->name, pattern, fixed) != 0))
			continue;
		if (fnmatch(pattern, symbol->name, 0) || !ksym_is_in(symbol, s->module) ||
		    (clones && strstr(symbol->name, ".cold")) ||
		    (!s->module && !is_settled(s, ksym_module(symbol))))
			continue;
		if (vec_add(&s->found, symbol) ||
		    (s->module && ksym_is_function(symbol) && vec_add(&s->named, symbol)))
			return diag_no_memory(s->r->d);
		any |= ksym_is_function(symbol);
	}
	return any;
}

static int absence_explain(struct search *s)
{
	const struct definition *def = &s->item;
	struct resolver *r = s->r;
	const char *name = def->target, *module = s->module;
	struct suggestion near = suggestion_for(name);
	bool inlined = kernel_function(r->kernel, module, name).btf_id;

	if (is_glob(name))
		return target_fail(
			def, r->d, ENOENT,
			"no function matches \"%s\"; the file \"functions\" lists them%s", name,
			module ? "" : ", and MODULE:GLOB waits for a module");
	vec_for_each(symbol, &s->all->symbols) {
		const char *rest = skip_prefix(symbol->name, name);

		if (rest && !*rest && !ksym_is_function(symbol))
			return target_fail(def, r->d, EINVAL,
					   "%s is data, not a function; a field can read it as @%s",
					   name, name);
		if (rest && !*rest)
			return target_fail(def, r->d, ENOENT, "no function %s in %s; it is in %s",
					   name, module,
					   ksym_module(symbol) ?: "the kernel proper");
		inlined |= rest && *rest == '.';
		if (ksym_is_function(symbol))
			suggestion_offer(&near, symbol->name);
	}
	if (inlined)
		return target_fail(
			def, r->d, ENOENT, "%s was inlined%s", name,
			module ? ", or ran only while its module loaded, and has no code" :
				 " and has no code of its own; probe a function that calls it");
	diag_set(r->d, ENOENT, def->target_column, "no function \"%s\" in %s", name,
		 module ?: "this kernel");
	if (!near.best && !module)
		diag_append(
			r->d,
			"; if the source has it, it was inlined (probe a caller), or is in a module that is not loaded (write MODULE:%s)",
			name);
	return suggestion_add(&near, r->d);
}

static int item_find(struct search *s)
{
	int ret = matches_find(s, s->item.target, false);

	if (!ret && !s->item.offset)
		ret = matches_find(s, path_format("%s.*", s->item.target), true);
	/* A function that has only inlined copies has spots, though it has no symbol. */
	vec_for_each(spots, &s->r->answers)
		ret = ret ?: spots->count && streq(spots->name, s->item.target);
	if (ret)
		return min(ret, 0);
	ret = absence_explain(s);
	/* What one item has lost in a module's new version does not take the others away. */
	if (!is_list(s->r->def) || !s->item.is_renewed)
		return ret;
	s->r->first_refusal = *s->r->d;
	return remark_add(s->r, "note %s", s->r->d->text);
}

static int address_resolve(struct search *s)
{
	const struct definition *def = s->r->def;
	const struct ksym *symbol = ksyms_find(s->all, def->offset);

	if (!symbol || !ksym_is_function(symbol))
		return target_fail(def, s->r->d, EINVAL,
				   "no function is at 0x%llx; addresses change with each boot",
				   def->offset);
	if (def->is_return && def->offset - symbol->address > ARCH_ENTRY_SLACK)
		return target_fail(
			def, s->r->d, EINVAL,
			"a return probe goes on a function's entry, and this is inside %s",
			symbol->name);
	return symbol_add(s, symbol, def->offset - symbol->address, true);
}

/* Adds the site with clauses that name nothing. Its probe gets a table, if it is to have one. */
static int stand_in_add(struct search *s, struct site *site, struct site_context *context)
{
	struct resolver *r = s->r;
	const struct definition *def = r->def;
	struct definition *bare = arena_copy(r->arena, def, sizeof(*def));
	int ret;

	if (!bare)
		return diag_no_memory(r->d);
	bare->clauses = (struct clauses){};
	if (!r->result->first_plan)
		bare->clauses.actions.aggregate = def->clauses.actions.aggregate;
	r->def = bare;
	ret = s->add(r, site, context);
	r->def = def;
	return ret;
}

static int item_await(struct search *s)
{
	const char *module = s->item.qualifier, *name = s->item.target;
	struct site site = { name, module, .offset = s->item.offset };
	struct site_context context = { name, module,
					.traits = is_clone(name) ? SITE_ARGUMENTS_MOVED : 0 };
	struct resolver *r = s->r;
	const struct actions *actions = &r->def->clauses.actions;
	struct resolution *all = r->result;
	size_t count = all->attachment_count, remark_count = all->remark_count;
	bool is_installed = module_is_installed(module), stands_in;
	char path[PATH_MAX];
	int ret;

	if (!is_installed && (module[strspn(module, MODULE_LETTERS)] || file_search(module, path) ||
			      access("/proc/modules", F_OK)))
		return target_fail(
			&s->item, r->d, ENOENT,
			"no module \"%s\" is loaded or installed, or can come; a module's "
			"name has letters, digits and _, and a file needs a line of its own",
			module);
	ret = s->add(r, &site, &context);
	/* The clauses may have failed only for what the module brings, and can do without it. */
	stands_in = !ret && all->attachment_count == count && r->d->code == ENOENT &&
		    !actions_use_spans(actions) && !actions->interval_ns &&
		    !(r->def->source->traits & SOURCE_FOLLOWS_CALLS);
	if (stands_in) {
		all->remark_count = remark_count;
		ret = stand_in_add(s, &site, &context);
	}
	if (ret || all->attachment_count == count)
		return ret;
	all->attachments[count]->is_retired =
		stands_in || s->attaches_by_btf || is_glob(name) || is_list(r->def) ||
		r->def->lines.kind || site.offset || kernel_module_is_loaded(r->kernel, module);
	return is_installed ? 0 : remark_add(r, "note no module %s is installed", module);
}

/* Sets s->module, and tells whether the item has to wait for that. */
static bool item_waits(struct search *s)
{
	const char *module = s->item.qualifier;
	bool is_loaded = module && kernel_module_is_loaded(s->r->kernel, module);
	size_t count = 0;

	s->module = module && (is_loaded || !module_is_builtin(module)) ? module : NULL;
	if (is_settled(s, s->module))
		return false;
	vec_for_each(symbol, &s->all->symbols)
		count += ksym_is_in(symbol, module) && ksym_is_function(symbol) &&
			 globs_match(s->item.target, symbol->name);
	return !is_loaded || s->item.lines.kind ||
	       !(s->item.source->traits & SOURCE_ENTERS_LOADS) || count > EVENT_SITES_MAX;
}

int functions_resolve(struct resolver *r, function_adder *add, bool attaches_by_btf)
{
	struct search s = { .r = r, .add = add, .attaches_by_btf = attaches_by_btf };
	const struct definition *def = r->def;
	hold_kernel(r->kernel);
	int ret = kernel_symbols(r->kernel, &s.all, r->d);

	if (ret)
		return ret;
	if (!s.all->symbols.count || !s.all->symbols.items[s.all->symbols.count - 1].address)
		return diag_fail(r->d, EPERM, 0,
				 "the kernel hides its addresses even from root; "
				 "set kernel.kptr_restrict to 1");
	if (!def->target)
		return address_resolve(&s);

	/* Items that wait come last, so that a table gets its keys from a site that is there. */
	for (const char *rest = def->target; !ret && item_next(def, &rest, &s);)
		ret = item_waits(&s) ? 0 : item_find(&s);
	ret = ret ?: matches_add(&s, &s.found);
	for (const char *rest = def->target; !ret && item_next(def, &rest, &s);)
		ret = item_waits(&s) ? item_await(&s) : 0;
	vec_free(&s.found);
	vec_free(&s.named);
	return ret;
}

void functions_sites_print(const struct attachment *a, struct text *out)
{
	bool holds_modules = a->hook.kind.attach_type == BPF_TRACE_KPROBE_MULTI;

	for_each_site(site, a) {
		u64 generation = site->qualifier ? module_generation(site->qualifier) : 0;
		const char *note = path_format(HOLDS_MODULE "\n", site->qualifier ?: "");

		if (site->refusal)
			site_line_print("skipped", site, site->refusal, out);
		else if (site->qualifier && !generation)
			site_line_print("waiting", site, "for its module to load", out);
		else if (!generation || generation == site->module)
			site_line_print("attached", site, NULL, out);
		else if (site->module == MODULE_LOADING)
			site_line_print("waiting", site, "for its module's next load", out);
		else
			site_line_print("waiting", site, "to be looked up in its module", out);
		if (holds_modules && generation && !strstr(text_string(out), note))
			text_puts(out, note);
	}
}
