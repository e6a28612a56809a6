// SPDX-License-Identifier: GPL-2.0-only
/* $NAME. A new one is a row in the table and, if need be, a function. */
#include <linux/bpf.h>

#include "base/limits.h"
#include "base/number.h"
#include "kernel/arch.h"
#include "lang/resolver.h"

struct use {
	const struct variable *variable;
	int column;
	u64 number; /* the N of $argN and $stackN */
	bool numbered;
};

struct variable {
	const char *name;
	int (*resolve)(struct resolver *r, const struct use *use, struct place *p);
	enum {
		PLAIN = 0,
		NUMBERED = 1,
		NAMES_FIELD = 2
	} flags;
	u32 helper;
	u8 bit_offset, size; /* the part of the helper's result */
};

static int var_helper(struct resolver *r, const struct use *use, struct place *p)
{
	const struct variable *v = use->variable;

	p->value = (struct value){ .source = SOURCE_HELPER,
				   .constant = v->helper,
				   .bit_offset = v->bit_offset,
				   .bit_width = v->size * 8 };
	place_set_integer(p, type_decimal(v->size, false), v->size);
	return 0;
}

static int var_task(struct resolver *r, const struct use *use, struct place *p)
{
	struct member self;

	p->value = (struct value){ .source = SOURCE_HELPER, .constant = BPF_FUNC_get_current_task };
	/* Any member that is a pointer to a task gives us that type. */
	if (ctype_member(kernel_struct(r->kernel, "task_struct"), "group_leader", &self, NULL))
		p->ctype = self.type;
	return 0;
}

static int var_ppid(struct resolver *r, const struct use *use, struct place *p)
{
	return var_task(r, use, p)					     ?:
		       member_follow(r, p, "real_parent", true, use->column) ?:
		       member_follow(r, p, "tgid", true, use->column);
}

static int var_comm(struct resolver *r, const struct use *use, struct place *p)
{
	p->value = (struct value){
		.source = SOURCE_COMM,
		.field = { .type = &type_chars, .shape = SHAPE_CHARS, .count = 16 },
	};
	return 0;
}

static int var_arg(struct resolver *r, const struct use *use, struct place *p)
{
	size_t count = parameter_count(r);
	bool variadic = r->proto.btf && btf_vlen(ctype_bare(r->proto)) > count;

	if (!use->numbered || !use->number)
		return resolve_fail(r, use->column, "arguments count from $arg1");
	if (r->proto_is_exact && !variadic && use->number > count)
		return resolve_fail(r, use->column,
				    "%s has %zu argument%s, so there is no $arg%llu", r->site.name,
				    count, count == 1 ? "" : "s", use->number);
	if (use->number <= count)
		p->ctype =
			ctype_at(r->proto, btf_params(ctype_bare(r->proto))[use->number - 1].type);
	p->raw = true;
	return argument_slot_resolve(r, use->number - 1, use->column, p);
}

static int return_check(struct resolver *r, const struct use *use)
{
	if (r->def->is_return)
		return 0;
	return resolve_fail(r, use->column,
			    "$%s exists only in a return probe; write r: for p:, or add %%return",
			    use->variable->name);
}

static int var_retval(struct resolver *r, const struct use *use, struct place *p)
{
	p->value.source = SOURCE_RETVAL;
	if (r->proto.btf)
		p->ctype = ctype_at(r->proto, ctype_bare(r->proto)->type);
	p->named = p->ctype.btf;
	if (r->def->is_return && r->proto_is_exact && !p->ctype.id)
		return resolve_fail(r, use->column, "%s returns nothing", r->site.name);
	return return_check(r, use);
}

static int var_latency(struct resolver *r, const struct use *use, struct place *p)
{
	p->value.source = SOURCE_LATENCY;
	place_set_integer(p, type_find("u64"), 8);
	r->plan->needs_latency = true;
	return return_check(r, use);
}

static int var_stack(struct resolver *r, const struct use *use, struct place *p)
{
	if (!has_registers(r))
		return resolve_fail(
			r, use->column,
			"this kind of probe has no stack pointer; $kstack gives the callers");
	if (use->number > LIMIT_STACK_WORD)
		return diag_fail(r->d, E2BIG, use->column,
				 "the stack ends at the limit of $stack%d", LIMIT_STACK_WORD);
	p->value = (struct value){ .source = SOURCE_CONTEXT_WORD,
				   .constant = ARCH_SP,
				   .context_size = 8 };
	/* The word is the value: :string takes it as an address. */
	p->named = use->numbered;
	return use->numbered ? step_add(r, p, (s64)use->number * 8, false) : 0;
}

static int var_stack_trace(struct resolver *r, const struct use *use, struct place *p)
{
	const struct type *type = use->variable->name[0] == 'u' ? &type_ustack : &type_kstack;

	if (r->output)
		return resolve_fail(
			r, use->column,
			"a b probe has no $%s; use a probe of another kind with \"do run\", or perf record -g -e ftrace:bpf",
			use->variable->name);
	p->value = (struct value){ .source = SOURCE_STACK_TRACE,
				   .field = { .type = type, .shape = type->shape } };
	return 0;
}

static int var_func(struct resolver *r, const struct use *use, struct place *p)
{
	const char *name;

	if (r->plan->hook != HOOK_UPROBE && r->plan->hook != HOOK_TRACEPOINT && !r->output) {
		p->value.source = SOURCE_SITE;
		place_set_integer(p, &type_function, 8);
		return 0;
	}
	name = arena_strdup(r->arena, r->site.name);
	place_set_text(p, name);
	return name ? step_add(r, p, 0, false) : diag_no_memory(r->d);
}

static const struct variable variables[] = {
	{ "arg", var_arg, NUMBERED, 0, 0, 0 },
	{ "retval", var_retval, PLAIN, 0, 0, 0 },
	{ "stack", var_stack, NUMBERED, 0, 0, 0 },
	{ "comm", var_comm, PLAIN, 0, 0, 0 },
	{ "COMM", var_comm, PLAIN, 0, 0, 0 },
	{ "latency", var_latency, NAMES_FIELD, 0, 0, 0 },
	{ "pid", var_helper, NAMES_FIELD, BPF_FUNC_get_current_pid_tgid, 32, 4 },
	{ "tid", var_helper, NAMES_FIELD, BPF_FUNC_get_current_pid_tgid, 0, 4 },
	{ "ppid", var_ppid, NAMES_FIELD, 0, 0, 0 },
	{ "uid", var_helper, NAMES_FIELD, BPF_FUNC_get_current_uid_gid, 0, 4 },
	{ "gid", var_helper, NAMES_FIELD, BPF_FUNC_get_current_uid_gid, 32, 4 },
	{ "cpu", var_helper, NAMES_FIELD, BPF_FUNC_get_smp_processor_id, 0, 4 },
	{ "cgroup", var_helper, NAMES_FIELD, BPF_FUNC_get_current_cgroup_id, 0, 8 },
	{ "func", var_func, NAMES_FIELD, 0, 0, 0 },
	{ "kstack", var_stack_trace, NAMES_FIELD, 0, 0, 0 },
	{ "ustack", var_stack_trace, NAMES_FIELD, 0, 0, 0 },
	{ "task", var_task, NAMES_FIELD, 0, 0, 0 },
};

static bool variable_match(const char *name, struct use *use)
{
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *rest = skip_prefix(name, variables[i].name);

		use->variable = &variables[i];
		use->numbered = rest && *rest;
		if (rest && !*rest)
			return true;
		if (rest && (variables[i].flags & NUMBERED) && !rest[strspn(rest, "0123456789")]) {
			use->number = strtoull(rest, NULL, 10);
			return true;
		}
	}
	return false;
}

const char *variable_field_name(const char *variable)
{
	struct use use = {};

	return variable_match(variable, &use) && (use.variable->flags & NAMES_FIELD) ?
		       use.variable->name :
		       NULL;
}

void variables_print(struct text *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		text_printf(out, " $%s%s", variables[i].name,
			    variables[i].flags & NUMBERED ? "N" : "");
}

int variable_resolve(struct resolver *r, const struct fetch *f, struct place *p)
{
	struct suggestion near = suggestion_for(f->name);
	struct use use = { .column = f->column };
	struct tep_format_field *field;
	char numbered[16] = "arg";

	if (variable_match(f->name, &use))
		return use.variable->resolve(r, &use, p);
	if (streq(f->name, "arg*"))
		return resolve_fail(r, f->column,
				    "$arg* stands alone as a field, with no name or type");
	/* As the kernel's event probes write a tracepoint's field. */
	field = r->event ? tep_find_field(r->event, f->name) : NULL;
	if (field)
		return event_field_resolve(r, field, p);
	strncat(numbered, f->name + strcspn(f->name, "0123456789"), 2);
	suggestion_offer(&near, numbered);
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		suggestion_offer(&near, variables[i].name);
	diag_set(r->d, EINVAL, f->column, "no variable \"$%s\"", f->name);
	if (near.best)
		diag_append(r->d, "; did you mean \"$%s\"?", near.best);
	return -EINVAL;
}
