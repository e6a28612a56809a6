// SPDX-License-Identifier: GPL-2.0-only
/* Lines of the kernel and its modules, and the inlined copies of their functions. */
#include "process/demangle.h"
#include "process/dwarf/file.h"
#include "source/spots.h"
#include "source/words.h"

/* This is what the kernel's symbols say of a name. */
struct named_symbol {
	u64 address; /* 0 if there is none */
	char module[MODULE_NAME_BYTES];
};

static struct named_symbol symbol_named(struct resolver *r, const char *name)
{
	struct named_symbol found = {};
	const struct ksym *symbol;
	struct diag ignored;
	struct ksyms *all;

	kernel_lock(r->kernel);
	symbol = kernel_symbols(r->kernel, &all, &ignored) ? NULL : ksyms_named(all, name);
	found.address = symbol ? symbol->address : 0;
	snprintf(found.module, sizeof(found.module), "%s", symbol ? ksym_module(symbol) ?: "" : "");
	kernel_unlock(r->kernel);
	return found;
}

static int search_task(struct message *given, struct message *answer, struct diag *d)
{
	struct dwarf_file f;
	int ret = dwarf_kernel_open(&f, given, d);
	struct spot_query query = spot_query_take(given);

	return ret ?: spots_search(&f, &query, answer, d);
}

int kernel_spots_ask(struct resolver *r, const char *module, const struct spot_query *query,
		     struct spots **out)
{
	struct inspector in = {};
	struct message given = {};
	int ret = dwarf_kernel_ask(module, &given, r->d);

	if (!ret)
		message_put(&given, &(u64){ symbol_named(r, "_stext").address }, sizeof(u64));
	ret = spots_ask(r, &in, module ?: "the kernel", ret ? NULL : search_task, &given, query,
			out);
	inspector_end(&in);
	return ret;
}

int symbol_types_find(struct resolver *r)
{
	const char *words = spot_words(r);
	char name[LIMIT_NAME + 1];
	struct spots *ignored;
	int ret = words ? 0 : diag_no_memory(r->d);

	if (r->def->source->traits & SOURCE_IN_FILES)
		return ret;
	for (const char *at = words; !ret && (at = strchr(at + 1, ASK_SYMBOL));) {
		struct named_symbol symbol =
			symbol_named(r, sscanf(at + 1, "%63s", name) == 1 ? name : "");

		if (symbol.address)
			ret = kernel_spots_ask(r, *symbol.module ? symbol.module : NULL,
					       &(struct spot_query){ .name = "", words }, &ignored);
	}
	return ret;
}

static bool has_copies(const struct spots *s)
{
	for_each_spot(spot, s)
		if (spot->kind == SPOT_COPY)
			return true;
	return false;
}

static unsigned int clone_traits(const char *symbol)
{
	return clone_parse(symbol, &(size_t){ 0 });
}

bool kernel_entry_describe(struct resolver *r, const struct site *site,
			   struct site_context *context)
{
	vec_for_each(s, &r->answers) {
		const char *rest = *s->name ? skip_prefix(site->name, s->name) : NULL;

		if (!rest || (*rest && *rest != '.'))
			continue;
		context->spots = s;
		for_each_spot(spot, s)
			if (spot->kind == SPOT_ENTRY &&
			    spot->position - site->address <= ARCH_HOOK_ROOM)
				context->spot = spot;
		return r->def->is_return || !(clone_traits(site->name) & CLONE_IS_PART) ||
		       !has_copies(s);
	}
	return true;
}

/* An item is one function or file of a target. */
struct item {
	struct resolver *r;
	function_adder *add;
	bool sees_copies;
	char module[MODULE_NAME_BYTES]; /* or "" */
	u64 address; /* of the function's symbol, or 0 */
	size_t answer;
};

/* Needs kernel_lock(). A site goes by its address, which another build of a module does not share. */
static int spot_add(struct item *item, struct ksyms *all, const struct spots *s,
		    const struct spot *spot)
{
	const struct ksym *symbol = ksyms_find(all, spot->position);
	struct resolver *r = item->r;
	struct site_context context = { .spots = s, .spot = spot };
	struct site site = { .by_address = true,
			     .id = spot->view + 1ULL,
			     .line = spots_text(s, spot->line),
			     .variant = 2 + spot_rank(s, spot) };
	const char *refusal;

	if (!symbol || !ksym_is_function(symbol) || !streq(ksym_module(symbol) ?: "", item->module))
		return 0;
	/* The symbols of the function's name are sites already, but for the clones beside its own. */
	if (spot->kind == SPOT_ENTRY &&
	    ((clone_traits(symbol->name) & CLONE_IS_PART) || streq(symbol->name, s->name) ||
	     (!item->address && skip_prefix(symbol->name, s->name)) ||
	     symbol->address == item->address))
		return 0;
	context.name = site.name = symbol->name;
	context.module = site.qualifier = ksym_module(symbol);
	context.traits = SITE_ARGUMENTS_MOVED;
	context.symbol_address = r->def->lines.kind || spot->kind == SPOT_INSIDE ? 0 :
										   item->address;
	site.address = symbol->address;
	site.offset = spot->position - symbol->address;
	site.module =
		site.qualifier ? modules_list_find(kernel_modules(r->kernel), site.qualifier) : 0;
	refusal = function_refusal(r->kernel, all, symbol, site.offset);
	if (!refusal && item->sees_copies)
		return item->add(r, &site, &context);
	if (refusal)
		target_fail(r->def, r->d, EINVAL, "%s %s", symbol->name, refusal);
	else
		target_fail(r->def, r->d, EINVAL,
			    "this %s of %s is seen only by a p probe that runs no program",
			    spot->kind == SPOT_COPY ? "inlined copy" : "clone", s->name);
	return site_skip(r, &site);
}

static int spots_add(struct item *item)
{
	struct resolver *r = item->r;
	const struct spots *s = &r->answers.items[item->answer];
	struct ksyms *all;
	int ret = sites_limit_check(r, s->count);

	if (s->absence || (ret && item->address && !r->def->lines.kind))
		return remark_add(r, COPIES_UNSEEN "%s", s->absence ?: r->d->text);
	kernel_lock(r->kernel);
	ret = ret ?: kernel_symbols(r->kernel, &all, r->d);
	for_each_spot(spot, s)
		ret = ret ?: spot_add(item, all, s, spot);
	kernel_unlock(r->kernel);
	return ret;
}

static bool module_is_there(struct resolver *r, const char *module)
{
	return kernel_module_is_loaded(r->kernel, module) &&
	       module_generation(module) != MODULE_LOADING;
}

/* Returns 1 if the item has no spots for now, since its module is away, coming or going. */
static int item_ask(struct item *item, const char *module, const char *name,
		    struct line_choice lines)
{
	struct resolver *r = item->r;
	struct named_symbol symbol = symbol_named(r, name);
	struct spots *ignored;

	if (module ? !module_is_there(r, module) && !module_is_builtin(module) :
		     *symbol.module && !module_is_there(r, symbol.module))
		return 1;
	snprintf(item->module, sizeof(item->module), "%s",
		 !module		    ? symbol.module :
		 module_is_there(r, module) ? module :
					      "");
	item->address = streq(item->module, symbol.module) ? symbol.address : 0;
	item->answer = r->answers.count;
	return kernel_spots_ask(r, *item->module ? item->module : NULL,
				&(struct spot_query){ lines, name, .words = spot_words(r) },
				&ignored);
}

/* NAME:* is a module's functions if a module has that name, or if no function has. */
static bool may_be_all_lines(struct resolver *r)
{
	const struct definition *def = r->def;

	return def->qualifier && !def->lines.kind && streq(def->target, "*") && !def->is_return &&
	       !kernel_module_is_loaded(r->kernel, def->qualifier) &&
	       !module_is_builtin(def->qualifier) && !module_is_installed(def->qualifier);
}

/* Returns 1 if the target is for functions_resolve(). */
static int lines_resolve(struct item *item)
{
	const struct definition *def = item->r->def;
	int ret;

	if (def->lines.kind)
		ret = item_ask(item, def->qualifier, def->target, def->lines);
	else
		ret = item_ask(item, NULL, def->qualifier,
			       (struct line_choice){ .kind = LINES_ALL });
	if (ret == -ENOENT && !def->lines.kind && !item->address)
		return 1;
	return ret ?: spots_add(item);
}

static int names_resolve(struct item like, bool attaches_by_btf)
{
	const struct definition *def = like.r->def;
	const char *rest = def->target && !def->offset && !def->lines.kind ? def->target : "";
	vec(struct item) items = {};
	char text[LIMIT_LINE];
	int ret = 0;

	while (ret >= 0 && glob_next(&rest, text)) {
		struct definition part = *def;
		const char *name = qualifier_cut(&part, text, ":");

		ret = is_glob(name) ? 1 : item_ask(&like, part.qualifier, name, def->lines);
		if (!ret && vec_add(&items, like))
			ret = diag_no_memory(like.r->d);
	}
	ret = ret < 0 ? ret : functions_resolve(like.r, like.add, attaches_by_btf);
	vec_for_each(item, &items)
		ret = ret ?: spots_add(item);
	vec_free(&items);
	return ret;
}

int kernel_spots_resolve(struct resolver *r, function_adder *add, bool attaches_by_btf)
{
	const struct definition *def = r->def;
	struct item item = { r, add,
			     .sees_copies = !attaches_by_btf && !def->is_return &&
					    (def->lines.kind || !def->clauses.actions.run_object) };
	int ret = 1;

	if (def->source->traits & SOURCE_FOLLOWS_CALLS)
		return functions_resolve(r, add, attaches_by_btf);
	if (def->lines.kind || (!attaches_by_btf && may_be_all_lines(r)))
		ret = lines_resolve(&item);
	if (ret > 0)
		ret = names_resolve(item, attaches_by_btf);
	if (!ret && !r->result->attachment_count && !r->first_refusal.code)
		return target_fail(def, r->d, ENOENT, "the code of %s is no longer in the kernel",
				   def->target);
	return ret;
}
