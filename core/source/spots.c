// SPDX-License-Identifier: GPL-2.0-only
#include "process/demangle.h"
#include "process/dwarf/file.h"
#include "source/spots.h"
#include "source/words.h"

/* Looking for a member, or printing a type's name, may take this many steps. */
#define TYPE_WEIGHT_MAX 1024

/* A base is a value that is followed to a member, an element or its contents. */
static void words_add(const struct expr *e, bool is_base, struct text *out)
{
	bool is_member, follows;

	if (!e)
		return;
	is_member = e->kind == EXPR_ARROW || e->kind == EXPR_DOT;
	follows = is_member || e->kind == EXPR_INDEX || e->kind == EXPR_CONTENTS;
	if (follows || (e->kind == EXPR_VARIABLE && streq(e->name, "line")))
		text_puts(out, ASK_FOLLOWS " ");
	if (is_member)
		text_printf(out, "%c%s ", ASK_MEMBER, e->name);
	if (e->kind == EXPR_NAME || e->kind == EXPR_CAST)
		text_printf(out, "%c%s ", e->kind == EXPR_NAME ? ASK_VARIABLE : ASK_CAST, e->name);
	if (e->kind == EXPR_VARIABLE && skip_prefix(e->name, "arg"))
		text_puts(out, ASK_PARAMETERS " ");
	if (e->kind == EXPR_VARIABLE && word_is_in(e->name, "vars arg*"))
		text_puts(out, ASK_ALL " ");
	/* "@a.b.c" is one name to the parser. A symbol that is only read as a word needs no type. */
	if (e->kind == EXPR_SYMBOL && (is_base || strchr(e->name, '.'))) {
		text_putc(out, ASK_SYMBOL);
		for (const char *c = e->name; *c; c++)
			text_printf(out, *c == '.' ? " %c" : "%c", *c);
		text_puts(out, " " ASK_FOLLOWS " ");
	}
	words_add(e->left, follows, out);
	words_add(e->right, false, out);
}

const char *spot_words(struct resolver *r)
{
	const struct clauses *clauses = &r->def->clauses;
	const struct actions *a = &clauses->actions;
	const struct expr *lone[] = { clauses->filter, a->value, a->taken_filter, a->task,
				      a->owned };
	struct text words __cleanup(text_free) = {};

	text_putc(&words, ' ');
	for (size_t i = 0; i < ARRAY_SIZE(lone); i++)
		words_add(lone[i], false, &words);
	for (size_t i = 0; i < clauses->field_count; i++)
		words_add(clauses->fields[i].expr, false, &words);
	for (size_t i = 0; i < a->key_count; i++)
		words_add(a->keys[i].expr, false, &words);
	for (size_t i = 0; i < a->taken.key_count; i++)
		words_add(a->taken.keys[i], false, &words);
	for (size_t i = 0; i < a->begun.key_count; i++)
		words_add(a->begun.keys[i], false, &words);
	return words.failed ? NULL : arena_strndup(r->arena, words.data, words.length);
}

struct spot_query spot_query_take(struct message *given)
{
	struct spot_query query = *(struct spot_query *)message_take(given, sizeof(query));

	query.name = message_take_string(given);
	query.words = message_take_string(given);
	query.positions = message_take_array(given, sizeof(u64), &query.position_count);
	return query;
}

static u64 inner_weight(const u32 *weights, u32 inner, u32 id)
{
	return inner < id ? weights[inner] : TYPE_WEIGHT_MAX;
}

/* Only a pointer to a struct may lead to a later type, so no other walk can go in a circle. */
static u64 type_weigh(const struct btf *btf, u32 id, const u32 *weights)
{
	const struct btf_type *t = btf__type_by_id(btf, id), *to;
	u64 weight = 1;

	if (btf_is_int(t) || btf_is_enum64(t) || btf_is_float(t) || btf_is_fwd(t))
		return 1;
	if (btf_is_array(t))
		return 1 + inner_weight(weights, btf_array(t)->type, id);
	if (btf_is_ptr(t) && (to = btf__type_by_id(btf, t->type)) &&
	    (btf_is_composite(to) || btf_is_fwd(to)))
		return 1;
	if (btf_is_ptr(t) || btf_is_const(t) || btf_is_typedef(t))
		return 1 + inner_weight(weights, t->type, id);
	for (int i = 0; btf_is_composite(t) && i < btf_vlen(t); i++) {
		const struct btf_member *m = btf_members(t) + i;
		const char *name = btf__name_by_offset(btf, m->name_off);

		if (m->type >= id || !name || !*name)
			weight += inner_weight(weights, m->type, id);
	}
	return btf_is_composite(t) ? weight : TYPE_WEIGHT_MAX + 1;
}

static bool spots_are_sound(const struct spots *s)
{
	u32 count = btf__type_cnt(s->btf), *weights = calloc(count, sizeof(*weights));
	bool is_sound = weights && s->items && s->locals && s->steps &&
			s->count <= LIMIT_FILE_SITES;

	for_each_spot(spot, s)
		is_sound &= (u64)spot->first_local + spot->local_count <= s->local_count;
	for (const struct local *l = s->locals; is_sound && l < s->locals + s->local_count; l++)
		is_sound = (u64)l->first_step + l->step_count <= s->step_count &&
			   l->step_count <= LOCATION_STEPS_MAX;
	for (u32 id = 1; is_sound && id < count; id++) {
		weights[id] = min(type_weigh(s->btf, id, weights), ~0U);
		is_sound = weights[id] <= TYPE_WEIGHT_MAX;
	}
	free(weights);
	return is_sound;
}

int spots_take(struct spots *s, struct message *answer, const char *path, struct arena *arena,
	       struct diag *d)
{
	struct message kept = { .bytes.length = answer->bytes.length };
	const u32 *word_size;
	const void *raw;
	size_t size;

	kept.bytes.data = arena_copy(arena, answer->bytes.data, answer->bytes.length);
	message_free(answer);
	if (!kept.bytes.data)
		return diag_no_memory(d);
	word_size = message_take(&kept, sizeof(*word_size));
	raw = message_take_array(&kept, 1, &size);
	s->btf = raw ? btf__new(raw, size) : NULL;
	s->items = message_take_array(&kept, sizeof(*s->items), &s->count);
	s->locals = message_take_array(&kept, sizeof(*s->locals), &s->local_count);
	s->steps = message_take_array(&kept, sizeof(*s->steps), &s->step_count);
	if (word_size && s->btf && spots_are_sound(s) && !btf__set_pointer_size(s->btf, *word_size))
		return 0;
	btf__free(s->btf);
	*s = (struct spots){};
	return inspector_answer_refuse(path, d);
}

int spots_ask(struct resolver *r, struct inspector *in, const char *file, inspector_task *task,
	      struct message *given, const struct spot_query *query, struct spots **out)
{
	struct spots *s = *out = vec_push(&r->answers);
	/* If that ends an inspector, the file itself can still be probed. */
	const char *subject = path_format("the debug information of %s", file);
	struct message answer;
	int ret = task ? 0 : diag_code(r->d);

	if (!s || !query->words) {
		message_free(given);
		return diag_no_memory(r->d);
	}
	if (task) {
		message_put(given, query, sizeof(*query));
		message_put_string(given, query->name);
		message_put_string(given, query->words);
		message_put(given, query->positions, query->position_count * sizeof(u64));
		ret = inspector_run(in, subject, task, given, &answer, r->d) ?:
			      spots_take(s, &answer, subject, r->arena, r->d);
	}
	s->name = arena_strdup(r->arena, query->name);
	if (ret)
		s->absence = arena_strdup(r->arena, r->d->text);
	if (r->arena->failed)
		return diag_no_memory(r->d);
	if (!ret || !query->lines.kind)
		return 0;
	return target_fail(r->def, r->d, ret == -ENODATA ? ENOENT : -ret, "%s", s->absence);
}

/* The rest is for lines of the kernel and its modules, and inlined copies of their functions. */

struct named_symbol symbol_named(struct kernel *kernel, const char *name)
{
	struct named_symbol found = {};
	const struct ksym *symbol;
	struct ksyms *all;
	hold_kernel(kernel);

	symbol = kernel_symbols(kernel, &all, &(struct diag){}) ? NULL : ksyms_named(all, name);
	found.address = symbol ? symbol->address : 0;
	snprintf(found.module, sizeof(found.module), "%s", symbol ? ksym_module(symbol) ?: "" : "");
	return found;
}

static int search_task(struct message *given, struct message *answer, struct diag *d)
{
	struct dwarf_file f;
	int ret = dwarf_kernel_open(&f, given, d);
	struct spot_query query = spot_query_take(given);

	return ret ?: spots_search(&f, &query, answer, d);
}

/* Adds an answer about the symbol's module, or about the kernel if it has none. */
static int kernel_ask(struct resolver *r, struct named_symbol symbol, struct spot_query query)
{
	const char *module = *symbol.module ? symbol.module : NULL;
	struct inspector in __cleanup(inspector_end) = {};
	struct message given = {};
	struct spots *s;
	int ret = dwarf_kernel_ask(module, &given, r->d);

	if (!ret)
		message_put(&given, &(u64){ symbol_named(r->kernel, "_stext").address },
			    sizeof(u64));
	if (spots_ask(r, &in, module ?: "the kernel", ret ? NULL : search_task, &given, &query, &s))
		return diag_code(r->d);
	memcpy(s->module, symbol.module, sizeof(s->module));
	s->address = symbol.address;
	return 0;
}

int symbol_types_find(struct resolver *r)
{
	const char *words = spot_words(r);
	char name[LIMIT_NAME + 1];
	int ret = words ? 0 : diag_no_memory(r->d);

	if (r->def->source->traits & SOURCE_IN_FILES)
		return ret;
	for (const char *at = words; !ret && (at = strchr(at + 1, ASK_SYMBOL));) {
		struct named_symbol symbol =
			symbol_named(r->kernel, sscanf(at + 1, "%63s", name) == 1 ? name : "");

		if (symbol.address)
			ret = kernel_ask(r, symbol, (struct spot_query){ .name = "", words });
	}
	return ret;
}

bool kernel_entry_describe(struct resolver *r, const struct site *site,
			   struct site_context *context)
{
	vec_for_each(s, &r->answers) {
		const char *rest = *s->name ? skip_prefix(site->name, s->name) : NULL;
		bool has_copies = false;

		if (!rest || (*rest && *rest != '.'))
			continue;
		context->spots = s;
		for_each_spot(spot, s) {
			has_copies |= spot->kind == SPOT_COPY;
			if (spot->kind == SPOT_ENTRY &&
			    spot->position - site->address <= ARCH_HOOK_ROOM)
				context->spot = spot;
		}
		return r->def->is_return || !clone_is(site->name, CLONE_IS_PART) || !has_copies;
	}
	return true;
}

/* Needs kernel_lock(). A site goes by its address, which another build of a module does not share. */
static int spot_add(struct resolver *r, function_adder *add, struct ksyms *all,
		    const struct spots *s, const struct spot *spot)
{
	const struct ksym *symbol = ksyms_find(all, spot->position);
	struct site_context context = { .traits = SITE_ARGUMENTS_MOVED, .spots = s, .spot = spot };
	struct site site = { .by_address = true,
			     .id = spot->view + 1ULL,
			     .line = spots_text(s, spot->line),
			     .variant = 2 };
	const char *refusal;

	if (!symbol || !ksym_is_function(symbol) || !streq(ksym_module(symbol) ?: "", s->module))
		return 0;
	/* The symbols of the function's name are sites already, but for the clones beside its own. */
	if (spot->kind == SPOT_ENTRY &&
	    (clone_is(symbol->name, CLONE_IS_PART) || streq(symbol->name, s->name) ||
	     (!s->address && skip_prefix(symbol->name, s->name)) || symbol->address == s->address))
		return 0;
	context.name = site.name = symbol->name;
	context.module = site.qualifier = ksym_module(symbol);
	if (!r->def->lines.kind && spot->kind != SPOT_INSIDE)
		context.symbol_address = s->address;
	/* Each of the spots at one position needs a probe of its own. */
	for (const struct spot *at = spot; at > s->items && at[-1].position == at->position; at--)
		site.variant++;
	site.address = symbol->address;
	site.offset = spot->position - symbol->address;
	site.module =
		site.qualifier ? modules_list_find(kernel_modules(r->kernel), site.qualifier) : 0;
	refusal = function_refusal(r->kernel, all, symbol, site.offset);
	if (refusal)
		return site_refuse(r, &site, refusal);
	if (add)
		return add(r, &site, &context);
	target_fail(r->def, r->d, EINVAL,
		    "this %s of %s is seen only by a p probe that runs no program",
		    spot->kind == SPOT_COPY ? "inlined copy" : "clone", s->name);
	return site_skip(r, &site);
}

/* With no adder, the probe cannot see inlined copies or clones, and they are skipped. */
static int spots_add(struct resolver *r, function_adder *add, const struct spots *s)
{
	struct ksyms *all;
	int ret = sites_limit_check(r, s->count);

	if (s->absence || (ret && s->address && !r->def->lines.kind))
		return remark_add(r, COPIES_UNSEEN "%s", s->absence ?: r->d->text);
	hold_kernel(r->kernel);
	ret = ret ?: kernel_symbols(r->kernel, &all, r->d);
	for_each_spot(spot, s)
		ret = ret ?: spot_add(r, add, all, s, spot);
	return ret;
}

/* Returns 1 if the name has no spots for now, since its module is away, coming or going. */
static int name_ask(struct resolver *r, const char *module, const char *name,
		    struct line_choice lines)
{
	struct named_symbol symbol = symbol_named(r->kernel, name), asked = {};
	const char *home = module ?: symbol.module;
	bool is_there = *home && kernel_module_is_loaded(r->kernel, home) &&
			module_generation(home) != MODULE_LOADING;

	if (*home && !is_there && !(module && module_is_builtin(module)))
		return 1;
	snprintf(asked.module, sizeof(asked.module), "%s", is_there ? home : "");
	asked.address = streq(asked.module, symbol.module) ? symbol.address : 0;
	return kernel_ask(r, asked, (struct spot_query){ lines, name, .words = spot_words(r) });
}

/* Returns 1 if the target is for functions_resolve(). */
static int lines_ask(struct resolver *r, bool attaches_by_btf)
{
	const struct definition *def = r->def;
	const char *name = def->qualifier;
	int ret;

	if (def->lines.kind)
		return name_ask(r, name, def->target, def->lines);
	/* NAME:* is a module's functions if a module has that name, or if no function has. */
	if (attaches_by_btf || !name || !streq(def->target, "*") || def->is_return ||
	    kernel_module_is_loaded(r->kernel, name) || module_is_builtin(name) ||
	    module_is_installed(name))
		return 1;
	ret = name_ask(r, NULL, name, (struct line_choice){ .kind = LINES_ALL });
	return ret == -ENOENT && !symbol_named(r->kernel, name).address ? 1 : ret;
}

static int names_ask(struct resolver *r)
{
	const struct definition *def = r->def;
	const char *rest = def->target && !def->offset && !def->lines.kind ? def->target : "";
	char text[LIMIT_LINE];

	while (glob_next(&rest, text)) {
		struct definition part = *def;
		const char *name = qualifier_cut(&part, text, ":");

		if (!is_glob(name) && name_ask(r, part.qualifier, name, def->lines) < 0)
			return diag_code(r->d);
	}
	return 0;
}

int kernel_spots_resolve(struct resolver *r, function_adder *add, bool attaches_by_btf)
{
	const struct definition *def = r->def;
	bool sees_copies = !attaches_by_btf && !def->is_return &&
			   (def->lines.kind || !def->clauses.actions.run_object);
	size_t first = r->answers.count;
	int ret;

	if (def->source->traits & SOURCE_FOLLOWS_CALLS)
		return functions_resolve(r, add, attaches_by_btf);
	ret = lines_ask(r, attaches_by_btf);
	if (ret > 0) {
		first = r->answers.count;
		ret = names_ask(r) ?: functions_resolve(r, add, attaches_by_btf);
	}
	for (size_t i = first; !ret && i < r->answers.count; i++)
		ret = spots_add(r, sees_copies ? add : NULL, &r->answers.items[i]);
	if (!ret && !r->result->attachment_count && !r->first_refusal.code)
		return target_fail(def, r->d, ENOENT, "the code of %s is no longer in the kernel",
				   def->target);
	return ret;
}
