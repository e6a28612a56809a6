// SPDX-License-Identifier: GPL-2.0-only
/* p and r on /PATH:SYMBOL: uprobes. */
#include <stdio.h>

#include "base/number.h"
#include "kernel/modules.h"
#include "process/search.h"
#include "source/registers.h"
#include "source/uprobe/file.h"
#include "source/uprobe/match.h"
#include "source/words.h"

/* The kernel's MAX_URETPROBE_DEPTH. */
#define RETURN_DEPTH 64

struct place_context {
	struct site_context site;
	const char *why_no_arguments;
};

/* NAME:SYMBOL is in a file only where no module has the name. */
static bool uprobe_claims(const char *target)
{
	size_t length = strcspn(target, ":");
	char name[NAME_MAX + 1], path[PATH_MAX];

	if (strchr(target, '/'))
		return true;
	snprintf(name, sizeof(name), "%.*s", (int)length, target);
	if (!target[length] || !file_search(name, path))
		return false;
	return !module_is_loaded(name) && !module_is_builtin(name) && !module_is_installed(name);
}

/* The one before a quote; else the last that is not half of a C++ or Rust "::". */
static char *path_end_find(char *word)
{
	char *quote = strstr(word, ":\"");

	if (quote)
		return quote;
	for (char *c = strchr(word, '\0'); c-- > word + 1;)
		if (c[0] == ':' && c[-1] != ':' && c[1] != ':')
			return c;
	return strrchr(word, ':');
}

/* Takes the name from between its quotes, and leaves a plain one in *place for what follows. */
static int quoted_take(struct definition *def, char **place, char **name, struct diag *d)
{
	char *close = strchr(*place + 1, '"');

	if (!close || close == *place + 1 || (close[1] && !strchr("+(%", close[1])))
		return target_fail(def, d, EINVAL,
				   "the quotes go around a whole name, as in /PATH:\"NAME\"");
	*name = memmove(*place, *place + 1, close - *place - 1);
	close[-1] = '\0';
	*close = '_';
	*place = close;
	def->is_quoted = true;
	return path_unescape(def, *name, d);
}

/* /PATH:PLACE[(SEMAPHORE)], with %return before or after the semaphore. */
static int uprobe_parse(struct definition *def, char *word, struct diag *d)
{
	char *place, *semaphore, *quoted = NULL;

	def->is_return |= suffix_cut(word, "%return");
	place = path_end_find(word);
	if (def->maxactive)
		return target_fail(def, d, EINVAL, FILES_TAKE_PLAIN_PROBES);
	if (word[0] != '/' || !place)
		return target_fail(
			def, d, EINVAL,
			"a uprobe is /PATH:SYMBOL or /PATH:OFFSET, with an absolute path");
	*place++ = '\0';
	if (*place == '"' && quoted_take(def, &place, &quoted, d))
		return diag_code(d);
	semaphore = strchr(place, '(');
	if (semaphore) {
		*semaphore++ = '\0';
		if (!suffix_cut(semaphore, ")") || !number_parse(semaphore, &def->semaphore))
			return target_fail(
				def, d, EINVAL,
				"the semaphore is written (OFFSET); a name with parentheses goes in double quotes");
	}
	def->is_return |= suffix_cut(place, "%return");
	def->scope = word;
	if (path_unescape(def, word, d) || place_parse(def, place, d))
		return diag_code(d);
	if (quoted)
		def->target = quoted;
	return 0;
}

static void uprobe_print(const struct definition *def, struct text *out)
{
	path_print(def->scope, out);
	text_putc(out, ':');
	place_print(def, out);
	if (def->semaphore)
		text_printf(out, "(0x%llx)", def->semaphore);
}

static int place_check(struct resolver *r, struct user_code *c, struct user_place *place)
{
	const struct definition *def = r->def;
	const struct binary_symbol *symbol = place->symbol;
	bool is_inside = symbol && symbol->offset != place->offset;

	if (!(is_inside && def->is_return) && place_check_boundary(c, place, r->d))
		return diag_code(r->d);
	return def->is_return ? place_check_return(c, place, r->d) : 0;
}

static int place_argument(struct checker *c, u32 slot, int column, struct operand *out)
{
	const struct place_context *context = container_of(c->site, struct place_context, site);

	if (context->why_no_arguments)
		return check_fail(c, column, "%s", context->why_no_arguments);
	return register_argument(c, slot, column, out);
}

static int place_add(struct resolver *r, struct user_code *c, struct user_place place)
{
	const struct binary_symbol *symbol = place.symbol;
	struct site site = { .scope = r->def->scope,
			     .id = place.offset,
			     .semaphore = r->def->semaphore };
	struct place_context context = { .site = {
						 .traits = FILE_SITE_TRAITS,
						 .file_offset = place.offset,
						 .result = r->def->is_return ? &register_result :
									       NULL,
						 .argument = place_argument,
					 } };

	if (c->is_32_bits)
		context.site.traits |= SITE_OF_32_BITS;
	site.name = symbol ? symbol->name : arena_printf(r->arena, "0x%llx", place.offset);
	site.offset = symbol ? place.offset - symbol->offset : 0;
	context.site.name = site.name;
	if (symbol && !site.offset && !r->def->is_return)
		context.site.traits |= SITE_AT_ENTRY;
	context.site.link = register_link(context.site.traits & SITE_AT_ENTRY);
	if (site.offset)
		context.site.name = arena_printf(r->arena, "%s+0x%llx", site.name, site.offset);
	if (!context.site.name)
		return diag_no_memory(r->d);
	if (place_check(r, c, &place)) {
		r->d->column = r->def->target_column;
		return site_skip(r, &site);
	}
	if (place.warning && remark_add(r, "note warning: %s", place.warning))
		return diag_code(r->d);
	context.why_no_arguments = place_hides_arguments(c, &place);
	return site_add(r, &site, &context.site);
}

static int symbols_add(struct resolver *r, struct user_code *c)
{
	const struct definition *def = r->def;
	symbol_list functions = {};
	int ret = functions_match(r, c, &functions);

	vec_for_each(symbol, &functions) {
		if (!ret && def->offset && def->offset >= symbol->size)
			ret = target_fail(def, r->d, EINVAL, "%s is only 0x%x bytes long",
					  symbol->name, symbol->size);
		if (!ret)
			ret = place_add(r, c,
					(struct user_place){ symbol->offset + def->offset, symbol,
							     NULL });
	}
	vec_free(&functions);
	return ret;
}

static int return_remarks_add(struct resolver *r, const struct user_code *c)
{
	for (int danger = 0; danger < DANGERS; danger++) {
		const char *warning = user_code_warning(c, danger);

		if (warning && remark_add(r, "note warning: %s", warning))
			return diag_code(r->d);
	}
	return remark_add(
		r,
		"note the kernel follows %d nested calls of a thread; the returns of deeper ones are neither seen nor counted",
		RETURN_DEPTH);
}

static int places_add(struct resolver *r, struct user_code *c)
{
	const struct definition *def = r->def;
	struct user_place given = { def->offset, binary_find(&c->binary, def->offset), NULL };
	int ret = def->target ? symbols_add(r, c) : place_add(r, c, given);

	if (!ret && def->semaphore && !user_code_has_semaphore(c, def->semaphore))
		ret = remark_add(
			r,
			"note warning: the semaphore is not in the file's .probes section, and the kernel adds 1 to whatever is there");
	if (!ret && def->is_return)
		ret = return_remarks_add(r, c);
	return ret;
}

static int uprobe_resolve(struct resolver *r)
{
	return uprobe_file_resolve(r, places_add);
}

const struct source source_uprobe = {
	.letter = 'p',
	.return_letter = 'r',
	.traits = SOURCE_SCOPE_IN_SITE | SOURCE_IN_FILES,
	.attachment_size = sizeof(struct uprobe),
	.default_group = "uprobes",
	.claims = uprobe_claims,
	.expand = uprobe_expand,
	.parse = uprobe_parse,
	.print = uprobe_print,
	.resolve = uprobe_resolve,
	.prepare = uprobe_prepare,
	.attach = uprobe_attach,
	.attach_all = uprobes_attach_all,
};
