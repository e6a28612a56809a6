// SPDX-License-Identifier: GPL-2.0-only
/*
 * The source of b probes, which are a user's own programs. The names in a filter or an action are
 * members of what the programs output, so each call that outputs is planned as a site would be.
 */
#include "base/escape.h"
#include "source/object/object.h"
#include "source/words.h"

struct output_context {
	struct site_context context;
	const struct layout *layout;
};

static int own_parse(struct definition *def, char *word, struct diag *d)
{
	if (word[0] != '/')
		return target_fail(def, d, EINVAL,
				   "give the object's absolute path, such as $PWD/%s", word);
	def->target = word;
	return path_unescape(def, word, d);
}

/* Returns whether the text after "=" or ":" belongs to a field, which gets a refusal of its own. */
static bool is_expression(const struct scan *s, bool is_variable)
{
	size_t length = scan_word_length(s);

	if (is_variable)
		return *s->at != '"' && strcspn(s->at, "\"(") < length;
	for (size_t i = 0; i < length; i++)
		if (!isalnum((u8)s->at[i]) && s->at[i] != '_')
			return true;
	return false;
}

static int words_parse(struct scan *s, struct definition *def)
{
	while (scan_more(s)) {
		struct object_word word = { .column = scan_column(s) }, *slot;
		struct scan rest = *s;
		char *name, *value;

		if (scan_name(&rest, ".", &name))
			return diag_code(s->diag);
		word.name = name;
		word.is_variable = scan_accept(&rest, "=");
		if (!*name || (!word.is_variable && !scan_accept(&rest, ":")) ||
		    is_expression(&rest, word.is_variable))
			break;

		*s = rest;
		word.value_column = scan_column(s);
		if (scan_at_word_end(s))
			return scan_fail(s, "the %s is missing",
					 word.is_variable ? "value" : "struct's name");
		if ((*s->at == '"' ? scan_quoted(s, &value) : scan_word(s, &value)) ||
		    scan_unescape(s, value, word.value_column) || scan_expect_word_end(s))
			return diag_code(s->diag);
		word.value = value;
		word.text = arena_strndup(s->arena, s->line + word.column - 1,
					  scan_column(s) - word.column);
		slot = word.text ? arena_push(s->arena, def->words, def->word_count) : NULL;
		if (!slot)
			return diag_no_memory(s->diag);
		*slot = word;
	}
	return 0;
}

static void own_name_print(const struct definition *def, struct text *out)
{
	path_print(def->target, out);
}

static void own_print(const struct definition *def, struct text *out)
{
	path_print(def->target, out);
	for (size_t i = 0; i < def->word_count; i++)
		text_printf(out, " %s", def->words[i].text);
}

static int member_check(struct checker *c, size_t i, int column, struct operand *out)
{
	const struct output_context *output = container_of(c->site, struct output_context, context);
	const struct field *f = &output->layout->fields[i];

	*out = operand_in_context(c, f->offset);
	if (f->shape == SHAPE_CHARS) {
		out->field = field_of_type(type_find("string"), 0);
		out->max_length = min(f->count, LIMIT_STRING);
		return 0;
	}
	out->field = field_of_type(f->type, 0);
	out->field.names = f->names;
	out->field.count = f->count;
	out->is_variable = !f->count;
	/* The unit is a word whatever the member's size, so that another type cannot widen it. */
	out->bits.size = 8;
	out->bits.offset = f->bit_offset;
	out->bits.width = f->bit_width ?: f->size * 8;
	out->bits.is_signed = f->is_signed;
	return 0;
}

static int outputs_plan(struct resolver *r, struct object *o)
{
	const char *names[LIMIT_FIELDS];

	if (!o->call_count)
		return target_fail(
			r->def, r->d, EINVAL,
			"the object outputs nothing, so there is nothing to filter or count");
	for (size_t call = 0; call < o->call_count; call++) {
		const struct layout *l = &r->result->outputs[call];
		struct site site = { .name = *l->site ? l->site : "-" };
		struct output_context output = {
			{ site.name, .traits = SITE_IN_OBJECT | SITE_AMONG_OTHERS, .fields = names,
			  .field_count = l->field_count, .field = member_check },
			l
		};

		for (size_t i = 0; i < l->field_count; i++)
			names[i] = l->fields[i].name;
		if (site_plan(r, &output.context, r->arena, &o->plans[call]) && site_skip(r, &site))
			return diag_code(r->d);
	}
	return r->result->first_plan ? 0 : sites_refuse(r);
}

static int own_resolve(struct resolver *r)
{
	const struct definition *def = r->def;
	const struct actions *does = &def->clauses.actions;
	bool needs_plans = def->clauses.filter || does->aggregate || does->every || does->rate ||
			   does->limit || actions_use_spans(does);
	const struct buffer *buffer;
	struct attachment *a;

	if (def->clauses.field_count)
		return diag_fail(r->d, EINVAL, def->clauses.fields[0].column,
				 "a b probe takes no fields: they are the members of what its "
				 "programs output");
	for (size_t i = 0; i < def->word_count; i++)
		for (size_t j = 0; j < i; j++)
			if (streq(def->words[i].name, def->words[j].name))
				return diag_fail(r->d, EINVAL, def->words[i].column,
						 "%s is given twice", def->words[i].name);
	a = attachment_add(r, NULL);
	if (!a)
		return diag_no_memory(r->d);
	a->outlasts_links = true;
	if (object_open(object_of(a), r))
		return diag_code(r->d);

	/* Clauses run in the code behind the header's macros, which an object's own buffers bypass. */
	buffer = r->result->buffers;
	if (buffer && needs_plans && !object_of(a)->call_count)
		return target_fail(def, r->d, EINVAL,
				   "no filter or action can apply to what it sends to %s; "
				   "set one of its variables, or filter the lines",
				   buffer->name);
	if (buffer && (needs_plans || does->one_cpu || does->stop) &&
	    remark_add(r, "note the filter and actions apply only to tracefs_output(), not to %s",
		       buffer->name))
		return diag_code(r->d);
	return needs_plans ? outputs_plan(r, object_of(a)) : 0;
}

static void word_print(const char *word, struct text *out)
{
	text_putc(out, ' ');
	escape_word(out, word, strlen(word));
}

static bool is_shown(const struct object *o, const struct bpf_map *map)
{
	for (size_t i = 0; i < o->result->map_count; i++)
		if (streq(o->result->maps[i].name, bpf_map__name(map)))
			return true;
	return bpf_map__is_internal(map) || map_is_buffer(o, map);
}

/* Prints the object's programs, and all that it cannot have or show here. */
static void own_sites_print(const struct attachment *a, struct text *out)
{
	const struct object *o = object_of(a);
	const struct resolution *r = o->result;
	struct bpf_program *program;
	struct bpf_map *map;

	bpf_object__for_each_program(program, o->bpf) {
		bool has_place = program_has_place(program),
		     is_loaded = bpf_program__autoload(program);

		text_puts(out, has_place && is_loaded ? "attached" : "skipped");
		word_print(bpf_program__section_name(program), out);
		word_print(bpf_program__name(program), out);
		if (has_place)
			text_puts(out,
				  is_loaded ? "\n" : " is marked with ? as not to be loaded\n");
		else if (is_loaded)
			text_puts(out, " names no place, so only a tail call can run it\n");
		else
			text_puts(out,
				  " names no place; name one, as SEC(\"kprobe/vfs_read\") does\n");
	}
	for (const struct buffer *b = r->buffers; b && b < r->buffers + r->buffer_count; b++) {
		if (b->typed)
			text_printf(out, "note %s carries %s\n", b->name, b->struct_name);
		else
			text_printf(
				out,
				"note %s is shown as raw words; name its struct after the path, as %s:STRUCT\n",
				b->name, b->name);
		text_printf(out, "note %s has the records of all processes, whatever the scope%s\n",
			    b->name,
			    b->is_perf ? "" :
					 "; the kernel does not count those that find it full");
	}
	bpf_object__for_each_map(map, o->bpf) {
		if (is_shown(o, map))
			continue;
		text_puts(out, "note");
		word_print(bpf_map__name(map), out);
		text_printf(out, " has no file: it is a %s\n",
			    libbpf_bpf_map_type_str(bpf_map__type(map)) ?: "map of a newer kind");
	}
	if (o->prints)
		text_puts(out, "note bpf_printk goes to the kernel's own trace; read "
			       "/sys/kernel/tracing/trace_pipe, or use tracefs_output()\n");
	if (o->reads_counters)
		text_puts(out, "note it reads perf counters, which only its own loader can open\n");
	if (!r->output_count)
		text_printf(out, "note nothing in it can make a record%s\n",
			    r->map_count ? "; its maps are in maps/" : "");
}

static u64 own_missed(const struct attachment *a, const char *event_misses)
{
	struct bpf_program *program;
	u64 sum = 0;

	bpf_object__for_each_program(program, object_of(a)->bpf)
		sum += program_missed(bpf_program__fd(program));
	return sum;
}

const struct source source_object = {
	.letter = 'b',
	.traits = SOURCE_ONE_TARGET,
	.help = "b BPF object",
	.example = "/PATH/OBJECT.o",
	.attachment_size = sizeof(struct object),
	.parse = own_parse,
	.parse_rest = words_parse,
	.print = own_print,
	.name_print = own_name_print,
	.resolve = own_resolve,
	.prepare = object_load,
	.attach = places_attach,
	.detach = places_detach,
	.release = object_close,
	.missed = own_missed,
	.sites_print = own_sites_print,
};
