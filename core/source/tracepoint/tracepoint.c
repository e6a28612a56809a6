// SPDX-License-Identifier: GPL-2.0-only
/*
 * The source of t probes, on tracepoints. A program gets either the event's fields, through perf,
 * or as a raw tracepoint the arguments that the kernel passed. A site's id is the event's id.
 */
#include <bpf/bpf.h>

#include "base/number.h"
#include "bpf/features.h"
#include "kernel/tracepoints.h"
#include "source/words.h"

/* The kernel puts a pointer of its own over the common fields. */
#define FIRST_READABLE 8

struct tracepoint_context {
	struct site_context context;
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

/* Finds the type of a declaration such as "const struct sock *". It is unknown if BTF lacks it. */
static struct ctype pointer_type_find(struct checker *c, const char *declaration)
{
	const char *name = skip_prefix(declaration, "const ") ?: declaration;
	int length = (int)strcspn(name, "*");
	const char *base, *tag;
	struct ctype type;

	while (length && name[length - 1] == ' ')
		length--;
	base = path_format("%.*s", length, name);
	tag = skip_prefix(base, "struct ") ?: skip_prefix(base, "union ");
	if (tag)
		type = kernel_composite(c->kernel, c->site->module, tag);
	else if (streq(base, "void"))
		type = (struct ctype){ .btf = kernel_btf(c->kernel, NULL) };
	else
		type = declared_type_find(c->kernel, base);
	type.is_const = name != declaration;
	for (const char *star = name; (star = strchr(star, '*')); star++)
		type = ctype_pointer_to(type);
	return type;
}

/* Turns a pointer into the string that it points to, until operand_unfollow() undoes that. */
static void operand_follow_as_string(struct checker *c, struct operand *o, bool user)
{
	struct ctype pointer = o->ctype;

	operand_follow(c, o, 0, user);
	o->field = field_of_type(type_find("string"), 0);
	o->ctype = pointer;
	o->is_default_string = true;
}

/* A system call's argument is stored as an unsigned long, so its declaration gives the type. */
static void syscall_argument_type(struct checker *c, const struct tep_format_field *field,
				  struct operand *o)
{
	const char *name = skip_prefix(field->type, "const ") ?: field->type;

	/* A format does not tell a string from a buffer, so the argument's name has to decide. */
	if ((streq(field->type, "const char *") &&
	     !word_is_in(field->name, "buf u_msg_ptr optval")) ||
	    (streq(field->type, "char *") && word_is_in(field->name, "dev_name dir_name type")))
		return operand_follow_as_string(c, o, true);
	/* mmap declares its descriptor as an unsigned long, and libc passes an int. */
	o->may_be_int = streq(name, "unsigned long");
	if (streq(name, "long"))
		o->field = field_of_type(type_decimal(8, true), 0);
	field_from_ctype(&o->field, kernel_scalar(c->kernel, name), c->arena);
}

/* Returns the integer type of that size for the field, or NULL if there is none. */
static const struct type *element_type(const struct tep_format_field *field, size_t size)
{
	if (field->flags & TEP_FIELD_IS_POINTER)
		return type_hex(size);
	return type_decimal(size, field->flags & TEP_FIELD_IS_SIGNED);
}

static struct operand array_operand(struct checker *c, const struct tep_format_field *field)
{
	/* libtraceevent takes u8 arrays for strings too. */
	bool is_text = (field->flags & TEP_FIELD_IS_STRING) && strstr(field->type, "char") &&
		       !strstr(field->type, "unsigned");
	bool is_located = field->flags & TEP_FIELD_IS_DYNAMIC;
	const struct type *element = element_type(field, field->elementsize) ?: type_find("u8");
	size_t at = field->offset;
	/* A __data_loc counts from the context's start, and a __rel_loc from its own end. */
	size_t base = field->flags & TEP_FIELD_IS_RELATIVE ? at + sizeof(struct locator) : 0;
	struct operand o = operand_in_context(c, is_located ? base : at);

	if (is_located) {
		o.node = node_arithmetic(c->arena, BPF_ADD, false, o.node,
					 node_context_word(c->arena, at, 2));
		o.length = node_context_word(c->arena, at + offsetof(struct locator, length), 2);
	}
	o.field = field_of_type(is_text ? type_find("string") : element, 0);
	if (is_text)
		o.max_length = is_located ? 0 : field->size;
	else if (is_located)
		o.field.shape = SHAPE_LIST;
	else
		o.field.count = field->size / element->size;
	return o;
}

/* A tracepoint's print format tells more about a field: names, hex, symbols. */
static struct tep_print_arg *bare(struct tep_print_arg *arg)
{
	while (arg && arg->type == TEP_PRINT_TYPE)
		arg = arg->typecast.item;
	return arg;
}

static bool is_op(struct tep_print_arg *arg, const char *op)
{
	return arg && arg->type == TEP_PRINT_OP && streq(arg->op.op, op);
}

static bool is_field(struct tep_print_arg *arg, const char *name)
{
	arg = bare(arg);
	return arg && arg->type == TEP_PRINT_FIELD && streq(arg->field.name, name);
}

static bool is_masked_field(struct tep_print_arg *arg, const char *name)
{
	arg = bare(arg);
	return is_op(arg, "&") && is_field(arg->op.left, name);
}

static const char *atom_of(struct tep_print_arg *arg)
{
	arg = bare(arg);
	return arg && arg->type == TEP_PRINT_ATOM ? arg->atom.atom : NULL;
}

static bool constant_parse(const char *text, u64 *value)
{
	return text && number_parse(path_format("%.*s", (int)strcspn(text, "uUlL"), text), value);
}

static bool constant_of(struct tep_print_arg *arg, u64 *value)
{
	u64 left, right;

	arg = bare(arg);
	if (!arg || arg->type != TEP_PRINT_OP)
		return constant_parse(atom_of(arg), value);
	if (!constant_of(arg->op.left, &left) || !constant_of(arg->op.right, &right))
		return false;
	if (is_op(arg, "|"))
		*value = left | right;
	else if (is_op(arg, "+"))
		*value = left + right;
	else if (is_op(arg, "<<"))
		*value = left << (right & 63);
	else
		return false;
	return true;
}

static void names_take(struct arena *a, const struct tep_print_flag_sym *list, struct names *names)
{
	for (u64 value; list; list = list->next)
		/* Skip an enumerator that BTF lacks, or for which it has several values. */
		if (list->str && constant_parse(list->value, &value) &&
		    arena_push(a, names->items, names->count))
			names->items[names->count - 1] =
				(struct named){ value, arena_strdup(a, list->str) };
}

/* Names may also stand in "FIELD ? flags : NONE" and in "FIELD & BIT ? SUFFIX : nothing". */
static void names_find(struct arena *a, struct tep_print_arg *arg, const char *field,
		       struct names *names)
{
	struct tep_print_arg *choice;
	size_t before = names->count;
	const char *yes, *no;

	arg = bare(arg);
	if (!arg)
		return;
	if (!before && arg->type == TEP_PRINT_SYMBOL && is_field(arg->symbol.field, field))
		return names_take(a, arg->symbol.symbols, names);
	if (!before && arg->type == TEP_PRINT_FLAGS &&
	    (is_field(arg->flags.field, field) || is_masked_field(arg->flags.field, field))) {
		names->flags = true;
		return names_take(a, arg->flags.flags, names);
	}

	choice = is_op(arg, "?") ? bare(arg->op.right) : NULL;
	if (!is_op(choice, ":"))
		return;
	yes = atom_of(choice->op.left);
	no = atom_of(choice->op.right);
	if (names->flags && yes && no && !*no && is_masked_field(arg->op.left, field) &&
	    constant_of(bare(arg->op.left)->op.right, &names->suffix.value)) {
		names->suffix.name = arena_strdup(a, yes);
		return;
	}
	names_find(a, choice->op.left, field, names);
	if (names->count > before && no && *no)
		names->none = arena_strdup(a, no);
	names_find(a, choice->op.right, field, names);
}

/* Advances to the next conversion that takes an argument; "*" is one. */
static const char *conversion_next(const char *at)
{
	if (*at != '*') {
		while ((at = strchr(at, '%')) && at[1] == '%')
			at += 2;
		if (!at)
			return "";
	}
	return at + 1 + strspn(at + 1, "#0123456789-+. hlLzZt");
}

static void conversion_apply(const char *conversion, struct field *f)
{
	size_t bytes = f->shape == SHAPE_INTEGER ? f->size * f->count : 0;
	bool is_word = field_is_number(f) && f->size == 8;
	/* An integer that is shorter than its conversion is widened without a sign. */
	bool shows_sign = (*conversion == 'd' || *conversion == 'i') &&
			  f->size == (strchr("lLzZt", conversion[-1]) ? sizeof(long) : sizeof(int));
	const struct type *type = NULL;

	if (field_is_number(f) && (*conversion == 'x' || *conversion == 'X'))
		type = type_hex(f->size);
	else if (field_is_number(f) && shows_sign)
		type = type_decimal(f->size, true);
	else if (is_word && skip_prefix(conversion, "pS"))
		type = type_find("symbol");
	else if (is_word && skip_prefix(conversion, "ps"))
		type = &type_function;
	else if (bytes == 4 && skip_prefix(conversion, "pI4"))
		type = type_find("ip4");
	else if (bytes == 16 && skip_prefix(conversion, "pI6"))
		type = type_find("ip6");
	if (!type)
		return;
	*f = field_of_type(type, 0);
	f->count = type->count;
}

/* Improves a field's type with what the print format does with it. */
static void event_field_hint(struct checker *c, const struct tep_format_field *field,
			     struct operand *o)
{
	const struct tep_print_fmt *format = &field->event->print_fmt;
	bool is_pointer = field->flags & TEP_FIELD_IS_POINTER;
	const char *conversion = format->format;
	bool is_shown_raw = false;
	struct names names = {};

	if ((field->event->flags & TEP_EVENT_FL_FAILED) || !conversion)
		return;
	for (struct tep_print_arg *arg = format->args; arg; arg = arg->next) {
		conversion = conversion_next(conversion);
		is_shown_raw |= is_field(arg, field->name);
		if (is_field(arg, field->name) && *conversion == 's' && is_pointer && !o->in_memory)
			operand_follow_as_string(c, o, false);
		else if (is_field(arg, field->name))
			conversion_apply(conversion, &o->field);
		names_find(c->arena, arg, field->name, &names);
	}
	if (names.count && o->field.shape == SHAPE_INTEGER)
		o->field.names = arena_copy(c->arena, &names, sizeof(names));
	/* An event that prints such a field as it is may have swapped its bytes already. */
	else if (!is_shown_raw && field_is_number(&o->field) && type_declared(field->type))
		o->field.type = type_declared(field->type);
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
	const struct tep_format_field *field = tep_find_field(t->event, c->site->fields[i]);
	const struct type *type = element_type(field, field->size);
	const struct node *n;

	t->field_used = t->field_used ?: field->name;
	if (t->argument_used)
		return mixture_refuse(c, column);
	if (field->offset < FIRST_READABLE || !field->size)
		return check_fail(c, column, "%s has no size, so a program cannot read it",
				  field->name);
	if (!event_gives_field(field))
		return check_fail(c, column,
				  "the kernel fills in %s only for its own trace; "
				  "name the argument itself",
				  field->name);
	if (!type || (field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC))) {
		*out = array_operand(c, field);
		event_field_hint(c, field, out);
		return 0;
	}

	/* A program can load from its context only what is aligned. */
	if (field->offset % field->size)
		n = node_load(c->arena, operand_in_context(c, field->offset).node, field->size,
			      SPACE_OWN);
	else
		n = node_context_word(c->arena, field->offset, field->size);
	*out = operand_of_number(node_cast(c->arena, n, field->size, type->flags & TYPE_SIGNED),
				 type);
	out->is_variable = true;
	if (field->flags & TEP_FIELD_IS_POINTER)
		out->ctype = pointer_type_find(c, field->type);
	if (!event_is_syscall(field->event))
		event_field_hint(c, field, out);
	else if (field->size == 8)
		syscall_argument_type(c, field, out);
	return 0;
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
	if (c->plan->actions->run_object)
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
		/* This function takes a pointer, and then the tracepoint's arguments. */
		struct function f = kernel_function_anywhere(
			r->kernel, path_format("__traceiter_%s", site->name));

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

static int absence_explain(struct resolver *r)
{
	const struct definition *def = r->def;
	struct suggestion near = suggestion_for(def->target);
	struct text list __cleanup(text_free) = {};

	if (def->qualifier && streq(def->qualifier, "ftrace"))
		return target_fail(
			def, r->d, EINVAL,
			"the ftrace: events are the tracers' own output, and take no probes");
	tracepoints_match(r->kernel, "*", "*", &list, r->d);
	for (char *line, *rest = list.data; (line = text_next_line(&rest));) {
		const char *name = strchr(line, ':') + 1;

		/* The right event in the wrong system is shown with its own. */
		if (streq(name, def->target))
			near = (struct suggestion){ def->target, line, 0 };
		else
			suggestion_offer(&near, name);
	}
	diag_set(r->d, ENOENT, def->target_column,
		 "no tracepoint \"%s%s%s\"; the file \"events\" lists them", def->qualifier ?: "",
		 def->qualifier ? ":" : "", def->target);
	return suggestion_add(&near, r->d);
}

static int tracepoint_resolve(struct resolver *r)
{
	const struct definition *def = r->def;
	struct text list __cleanup(text_free) = {};
	int ret = tracepoints_match(r->kernel, def->qualifier ?: "*", def->target, &list, r->d);

	if (ret <= 0)
		return ret ?: absence_explain(r);
	ret = sites_limit_check(r, ret);
	for (char *name, *rest = list.data; !ret && (name = text_next_line(&rest));) {
		const char *system = strsep(&name, ":");

		ret = event_resolve(r, system, name);
	}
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
