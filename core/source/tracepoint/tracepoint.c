// SPDX-License-Identifier: GPL-2.0-only
/*
 * The source of t probes, on tracepoints. A program gets either the event's fields, through perf,
 * or as a raw tracepoint the arguments that the kernel passed. A site's id is the event's id.
 */
#include <bpf/bpf.h>
#include <fnmatch.h>

#include "bpf/features.h"
#include "source/tracepoint/fields.h"
#include "source/words.h"

struct tracepoint_context {
	struct site_context context;
	const struct definition *def;
	struct tep_event *event;
	const char *field_used; /* the first that the clauses use, or NULL */
	bool argument_used;
};

static struct tracepoint_context *context_of(struct checker *c)
{
	return container_of(c->site, struct tracepoint_context, context);
}

static int tracepoint_parse(struct definition *def, char *word, struct diag *d)
{
	def->target = qualifier_cut(def, word, ":/");
	if (*def->target && !strpbrk(def->target, ":/"))
		return 0;
	return target_fail(def, d, EINVAL,
			   "a tracepoint is [SYSTEM:]EVENT; the file \"events\" lists them");
}

static char *tracepoint_kernel_name(const struct definition *def, struct arena *arena)
{
	return arena_printf(arena, "tracepoints/%s", def->target);
}

static int mixture_refuse(struct checker *c, int column)
{
	const struct tracepoint_context *t = context_of(c);

	diag_set(c->d, EINVAL, column,
		 "one probe cannot have both the fields of %s, such as %s, and its arguments; "
		 "use two probes, or only the arguments:",
		 c->site->name, t->field_used);
	for (size_t i = 0; i < parameter_count(c); i++) {
		if (site_field_find(c->site, parameter_name(c, i)) < 0)
			diag_append(c->d, " %s", parameter_name(c, i));
		else
			diag_append(c->d, " $arg%zu", i + 1);
	}
	return -EINVAL;
}

static int tracepoint_field(struct checker *c, size_t i, int column, struct operand *out)
{
	struct tracepoint_context *t = context_of(c);
	const char *name = c->site->fields[i];

	t->field_used = t->field_used ?: name;
	if (t->argument_used)
		return mixture_refuse(c, column);
	return event_field_check(c, tep_find_field(t->event, name), column, out);
}

static int tracepoint_argument(struct checker *c, u32 slot, int column, struct operand *out)
{
	struct tracepoint_context *t = context_of(c);

	if (event_is_syscall(t->event))
		return check_fail(
			c, column,
			"a system call's tracepoint has its arguments as fields; name one");
	if (!c->site->proto.btf)
		return check_fail(c, column, "the kernel's BTF does not have the arguments of %s",
				  c->site->name);
	if (t->def->clauses.actions.run_object)
		return check_fail(c, column,
				  "a \"run\" program gets the tracepoint's fields, "
				  "so its probe cannot have the arguments");
	t->argument_used = true;
	if (t->field_used)
		return mixture_refuse(c, column);
	out->node = node_context_word(c->arena, slot * 8, 8);
	return 0;
}

static bool is_default(struct tep_event *event, const struct tep_format_field *field)
{
	return field->size && event_gives_field(field) &&
	       tep_find_field(event, field->name) == field;
}

/* The prototype must last for both tries, so this holds kernel_lock() throughout. */
static int event_add(struct resolver *r, const struct site *site, struct tep_event *event)
{
	const char *names[event->format.nr_fields + 1];
	struct tracepoint_context t = {
		.context = { .name = site->name,
			     .traits = SITE_RECORDS_FIELDS,
			     .argument = tracepoint_argument,
			     .fields = names,
			     .field = tracepoint_field },
		.def = r->def,
		.event = event,
	};
	hold_kernel(r->kernel);

	if (event_is_syscall(event)) {
		t.context.traits |= SITE_HAS_USER_POINTERS;
		if (remark_add(r,
			       "note the kernel skips 32-bit processes at a syscalls: tracepoint; "
			       "raw_syscalls: has them"))
			return -ENOMEM;
	} else {
		char name[NAME_MAX];
		struct function f;

		/* This function takes a pointer, and then the tracepoint's arguments. */
		snprintf(name, sizeof(name), "__traceiter_%s", site->name);
		f = kernel_function_anywhere(r->kernel, name);
		t.context.module = f.module;
		t.context.proto = f.proto;
		t.context.proto_is_exact = f.proto.btf;
		t.context.hidden_parameters = 1;
	}
	/* The fields that are recorded by default come first. */
	for (const struct tep_format_field *f = event->format.fields; f; f = f->next)
		if (is_default(event, f))
			names[t.context.field_count++] = f->name;
	t.context.default_count = t.context.field_count;
	for (const struct tep_format_field *f = event->format.fields; f; f = f->next)
		if (!is_default(event, f))
			names[t.context.field_count++] = f->name;

	if (!site_try(r, site, &t.context))
		return 0;
	if (!t.argument_used || r->def->clauses.field_count)
		return site_skip(r, site);
	/* A probe that lists no fields, and whose filter needs arguments, records those instead. */
	t.context.traits |= SITE_RECORDS_ARGUMENTS;
	t.field_used = NULL;
	t.argument_used = false;
	return site_add(r, site, &t.context);
}

static int event_resolve(struct resolver *r, const char *system, const char *name)
{
	struct site site = { .name = name, .qualifier = system };
	struct tep_event *event;
	int ret;

	if (tracepoint_load(r->kernel, system, name, &event, r->d))
		return site_skip(r, &site);
	site.id = event->id;
	ret = event_add(r, &site, event);
	tracepoint_free(event);
	return ret;
}

static bool name_matches(const char *pattern, const char *name)
{
	return (*pattern == *name || strchr("*?[\\", *pattern)) && !fnmatch(pattern, name, 0);
}

static int absence_explain(struct resolver *r)
{
	const struct definition *def = r->def;
	struct suggestion near = suggestion_for(def->target);
	struct text list __cleanup(text_free) = {};
	char *line;

	if (def->qualifier && streq(def->qualifier, "ftrace"))
		return target_fail(
			def, r->d, EINVAL,
			"the ftrace: events are the tracers' own output, and take no probes");
	tracepoints_list(r->kernel, &list, r->d);
	for (char *rest = list.data; (line = text_next_line(&rest));) {
		const char *name = strchr(line, ':');

		/* The right event in the wrong system is shown with its own. */
		if (name && streq(name + 1, def->target))
			near = (struct suggestion){ def->target, line, 0 };
		else if (name)
			suggestion_offer(&near, name + 1);
	}
	diag_set(r->d, ENOENT, def->target_column,
		 "no tracepoint \"%s%s%s\"; the file \"events\" lists them", def->qualifier ?: "",
		 def->qualifier ? ":" : "", def->target);
	return suggestion_add(&near, r->d);
}

static int tracepoint_resolve(struct resolver *r)
{
	const struct definition *def = r->def;
	/* Each match is a system, with the event's name after its NUL. */
	vec(const char *) matches __cleanup(vec_free) = {};
	struct text list __cleanup(text_free) = {};
	char *line;
	int ret;

	/* No event has a glob's characters in its name. */
	if (def->qualifier && tracepoint_exists(r->kernel, def->qualifier, def->target))
		return event_resolve(r, def->qualifier, def->target);
	ret = tracepoints_list(r->kernel, &list, r->d);
	if (ret)
		return ret;
	for (char *rest = list.data; (line = text_next_line(&rest));) {
		const char *system = strsep(&line, ":");
		bool is_match = line && name_matches(def->target, line) &&
				(!def->qualifier || name_matches(def->qualifier, system));

		if (is_match && vec_add(&matches, system))
			return diag_no_memory(r->d);
	}
	ret = matches.count ? sites_limit_check(r, matches.count) : absence_explain(r);
	vec_for_each(system, &matches)
		ret = ret ?: event_resolve(r, *system, strchr(*system, '\0') + 1);
	return ret;
}

static int tracepoint_prepare(struct attachment *a, const struct arming *arming, struct diag *d)
{
	bool is_raw = a->plan->uses_arguments,
	     is_of_syscalls = strstr(a->sites[0].qualifier, "syscalls");

	a->hook = (struct hook){
		.kind.type = is_raw ? BPF_PROG_TYPE_RAW_TRACEPOINT : BPF_PROG_TYPE_TRACEPOINT,
		/* A result of 0 would hide the event from its other perf users. */
		.result = 1,
		/* A raw program can interrupt any other. Newer kernels preempt syscall ones. */
		.nests = true,
		.is_preemptible = is_of_syscalls && feature_exists(arming->attacher->kernel,
								   FEATURE_PREEMPTIBLE_SYSCALLS),
	};
	a->outlasts_links = is_raw;
	return 0;
}

static int tracepoint_attach(struct attachment *a, const struct arming *arming, struct diag *d)
{
	int ret;

	if (a->plan->uses_arguments)
		ret = link_add(a, bpf_raw_tracepoint_open(a->sites->name, a->main_fd));
	else
		ret = event_attach(a, (int)a->sites->id, a->main_fd);
	return ret ? attach_refused(d, ret, "the kernel refused the tracepoint") : 0;
}

const struct source source_tracepoint = {
	.letter = 't',
	.traits = SOURCE_QUALIFIER_IN_SITE | SOURCE_RENEWS,
	.help = "t tracepoint",
	.example = "SYSTEM:EVENT",
	.run_section = "tracepoint",
	.run_type = BPF_PROG_TYPE_TRACEPOINT,
	.parse = tracepoint_parse,
	.print = qualified_place_print,
	.kernel_name = tracepoint_kernel_name,
	.resolve = tracepoint_resolve,
	.prepare = tracepoint_prepare,
	.attach = tracepoint_attach,
};
