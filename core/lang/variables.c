// SPDX-License-Identifier: GPL-2.0-only
/* Checks $NAME. A new variable is a row in the table and, if need be, a function. */
#include "bpf/walk.h"
#include "lang/checker.h"

struct use {
	const struct variable *variable;
	int column;
	u64 number; /* the N of $argN and $stackN */
	bool numbered;
};

struct variable {
	const char *name;
	void (*check)(struct checker *c, const struct use *use, struct operand *out);
	enum {
		PLAIN = 0,
		NUMBERED = 1, /* digits may follow the name */
		NAMES_FIELD = 2, /* a field with no NAME= is named after it */
		YIELDS = 4, /* saved definitions mean a site's field by it, where there is one */
	} flags;
	u32 which; /* a helper, a cgroup's name, a stack's shape, or the letter of a kind of probe */
	u8 bit_offset, size; /* the part of the helper's result that is the value */
};

static const struct node hit_site = { .kind = NODE_SITE }, zero = { .kind = NODE_CONSTANT };

static void var_helper(struct checker *c, const struct use *use, struct operand *out)
{
	const struct variable *v = use->variable;
	const struct node *whole = node_leaf(c->arena, NODE_HELPER, v->which);

	*out = operand_of_number(node_bits(c->arena, whole, v->bit_offset, v->size * 8, false),
				 type_decimal(v->size, false));
}

static void var_task(struct checker *c, const struct use *use, struct operand *out)
{
	*out = (struct operand){ node_leaf(c->arena, NODE_HELPER, BPF_FUNC_get_current_task),
				 .ctype = ctype_pointer_to(kernel_struct(c->kernel, "task_struct")),
				 .is_from_kernel = true };
}

static void var_ppid(struct checker *c, const struct use *use, struct operand *out)
{
	var_task(c, use, out);
	member_follow(c, out, "real_parent", true, use->column);
	member_follow(c, out, "tgid", true, use->column);
}

/* The process's struct pid has a number for each level of namespaces, and its own is the last. */
static void var_nspid(struct checker *c, const struct use *use, struct operand *out)
{
	int numbers = member_offset(c, "pid", "numbers");
	const struct node *at;
	struct operand level;

	var_task(c, use, out);
	member_follow(c, out, "group_leader", true, use->column);
	member_follow(c, out, "thread_pid", true, use->column);
	level = *out;
	member_follow(c, &level, "level", true, use->column);
	type_default(c, &level);
	at = operand_number(c, &level);
	at = node_by(c->arena, BPF_MUL, at, ctype_size(kernel_struct(c->kernel, "upid")));
	at = node_add(c->arena, node_sum(c->arena, operand_pointer(c, out), at), numbers);
	*out = operand_of_number(node_load(c->arena, at, 4, SPACE_KERNEL), type_decimal(4, false));
}

/* This also serves $container and $unit, which are names of the cgroup. */
static void var_cgroup(struct checker *c, const struct use *use, struct operand *out)
{
	const struct node *own = node_leaf(c->arena, NODE_HELPER, BPF_FUNC_get_current_cgroup_id);

	*out = operand_of_decimal(c->plan->owned ? c->plan->task_cgroup_id : own, false);
	out->is_cgroup = true;
	if (use->variable->which != CGROUP_PATH)
		cgroup_name_choose(c, use->variable->which, out);
}

static void var_comm(struct checker *c, const struct use *use, struct operand *out)
{
	*out = (struct operand){ .node = node_leaf(c->arena, NODE_COMM, 0), .space = SPACE_OWN };
	out->field = field_of_type(&type_chars, 0);
	out->field.count = sizeof(((struct tracefs_record *)0)->comm);
}

static void var_arg(struct checker *c, const struct use *use, struct operand *out)
{
	char name[32];
	int field;

	if (!site_is(c, SITE_NUMBERS_FIELDS))
		return argument_check(c, use->number, use->column, out);
	snprintf(name, sizeof(name), "arg%llu", use->number);
	field = site_field_find(c->site, name);
	if (field < 0)
		return refuse(c, use->column, "%s has %zu argument%s, so there is no $%s",
			      c->site->name, c->site->field_count,
			      c->site->field_count == 1 ? "" : "s", name);
	check_result(c, c->site->field(c, field, use->column, out));
}

static void return_refuse(struct checker *c, const struct use *use)
{
	if (!site_is(c, SITE_OF_SYSCALL))
		return refuse(c, use->column,
			      "$%s exists only in a return probe; write r: for p:, or add %%return",
			      use->variable->name);
	c->lacks_others_field = c->site->other_sites_have(c, "ret");
	refuse(c, use->column, "%s never returns, so it has no $%s", c->site->name,
	       use->variable->name);
}

static void var_retval(struct checker *c, const struct use *use, struct operand *out)
{
	const struct site_context *site = c->site;

	if (!site->result)
		return return_refuse(c, use);
	if (site_is(c, SITE_OF_SYSCALL))
		return check_result(c,
				    site->field(c, site_field_find(site, "ret"), use->column, out));
	if (site_is(c, SITE_RETURNS_ON_STACK))
		return refuse(c, use->column,
			      "this Go function leaves its results on the stack; use $stackN");
	if (site->may_lack_result)
		return refuse(c, use->column,
			      "%s is a clone, whose result the compiler may have dropped; "
			      "if its code shows one, read the register",
			      site->name);
	c->uses_result = true;
	*out = (struct operand){ site->result, .ctype = result_type(site->proto),
				 .is_variable = site->proto.btf };
	/* It stays a word in hex, as it is where there is no debug information. */
	out->is_raw = !site->proto.btf && site->spot;
	if (out->is_raw && btf_is_ptr(ctype_bare(site_type(c, site->spot->result))))
		out->ctype = site_type(c, site->spot->result);
	if (site->proto_is_exact && !out->ctype.id)
		return refuse(c, use->column, "%s returns nothing", site->name);
	/* A function whose result is in memory returns the address of that. */
	out->in_memory = arch_passes_in_memory(out->ctype);
	if (out->in_memory && !ARCH_RETURNS_ADDRESS)
		return refuse(
			c, use->column,
			"%s leaves its result in memory, and on this processor does not say where",
			site->name);
}

static void var_latency(struct checker *c, const struct use *use, struct operand *out)
{
	bool of_span = actions_span_found(c->plan->actions) && !c->site->result &&
		       !site_is(c, SITE_OF_SYSCALL);

	*out = operand_of_time(c, of_span ? NODE_SPAN_LATENCY : NODE_LATENCY);
	if (!of_span && !c->site->result)
		return_refuse(c, use);
}

static void var_time(struct checker *c, const struct use *use, struct operand *out)
{
	*out = operand_of_time(c, NODE_TIME);
}

static void var_stack(struct checker *c, const struct use *use, struct operand *out)
{
	if (!site_is(c, SITE_HAS_REGISTERS))
		return refuse(c, use->column,
			      "this kind of probe has no stack pointer; $kstack gives the callers");
	if (use->number > LIMIT_STACK_WORD)
		return refuse_as(c, E2BIG, use->column, "the stack ends at the limit of $stack%d",
				 LIMIT_STACK_WORD);
	check_result(c, copy_refuse(c, use->column));
	check_result(c, register_read_check(c, ARCH_SP, use->column, out));
	if (use->numbered) {
		operand_follow(c, out, use->number * site_word_size(c), false);
		out->is_variable = true;
	}
}

/* Tells whether the site is a kprobe in a function's body, which may be a breakpoint. */
static bool is_inside_function(const struct checker *c)
{
	return site_is(c, SITE_HAS_REGISTERS) && site_is(c, SITE_HAS_ADDRESS) &&
	       c->site->argument && !c->site->result && !site_is(c, SITE_AT_ENTRY);
}

/* Following frame pointers skips the caller of a function that has yet to set up its frame. */
static bool kernel_follows_frame_pointers(struct checker *c)
{
	return ARCH_LINK ||
	       kernel_offset(c->kernel, "unwind_state", "got_irq", &(struct diag){}) >= 0;
}

/* Returns the return address at an entry, or in an f probe on x86-64. Elsewhere it is NULL. */
static const struct node *return_address(struct checker *c, int column)
{
	static const struct node find = { NODE_ROUTINE, &hit_site, &zero,
					  .text = "trampoline_link" };
	struct operand holder = {};

	if (!ARCH_LINK && site_is(c, SITE_HAS_ADDRESS) && !site_is(c, SITE_HAS_REGISTERS))
		return node_new(c->arena, find);
	if (!site_is(c, SITE_AT_ENTRY))
		return NULL;
	check_result(c, register_read_check(c, ARCH_LINK ?: ARCH_SP, column, &holder));
	if (ARCH_LINK)
		return holder.node;
	return node_load(c->arena, holder.node, site_word_size(c),
			 site_is(c, SITE_IN_FILE) ? SPACE_USER : SPACE_KERNEL);
}

static void var_frames(struct checker *c, const struct use *use, struct operand *out)
{
	bool is_user = use->variable->which == SHAPE_USTACK;
	/* A uprobe's user stack, and any other probe's kernel stack, start at the site itself. */
	bool starts_at_site = is_user == site_is(c, SITE_IN_FILE);
	struct node stack = { .kind = NODE_STACK };

	if (site_is(c, SITE_IN_OBJECT))
		return refuse(c, use->column,
			      "a b probe has no $%s; use a probe of another kind with "
			      "\"do run\", or perf record -g -e ftrace:bpf",
			      use->variable->name);
	if (starts_at_site && is_user && c->site->result) {
		stack.number = WALK_AT_RETURN;
		stack.right = c->site->link;
	} else if (starts_at_site) {
		stack.number = site_is(c, SITE_AT_ENTRY) ? WALK_AT_ENTRY : WALK_ANYWHERE;
		stack.left = c->site->link;
		if (!is_user && !stack.left && kernel_follows_frame_pointers(c))
			stack.left = return_address(c, use->column);
		/* The kernel's own first frame lies a byte into the probed instruction. */
		if (ARCH_KPROBE_IP_BIAS && is_inside_function(c))
			stack.right = &hit_site;
	}
	c->plan->registers |= is_user ? 0 : REGISTER_BIT(ARCH_SP);
	c->plan->walks_kernel_stack |= !is_user;
	c->plan->walks_user_stack |= is_user;
	*out = (struct operand){ node_new(c->arena, stack),
				 .field = field_of_type(is_user ? &type_ustack : &type_kstack, 0) };
}

static void var_func(struct checker *c, const struct use *use, struct operand *out)
{
	const struct site_context *site = c->site;

	if (site->symbol_address) {
		*out = operand_of_number(node_constant(c->arena, site->symbol_address),
					 &type_function);
	} else if (site_is_from_source(c)) {
		*out = operand_of_text(c, spots_text(site->spots, site->spot->function));
	} else if (site_is(c, SITE_HAS_ADDRESS)) {
		*out = operand_of_number(&hit_site, &type_function);
	} else if (site->name_at) {
		*out = operand_of_string(site->name_at);
		out->max_length = site_is(c, SITE_IN_FILE) ? 0 : LIMIT_SITE_NAME;
		/* In a table's key a string would have room for the longest, and be hashed whole. */
		if (site_is(c, SITE_OF_SYSCALL) && c->plan->actions->aggregate) {
			out->field = field_of_type(&type_chars, 0);
			out->field.count = LIMIT_SITE_NAME + 1;
		}
	} else {
		*out = operand_of_text(c, site->name);
	}
	out->field.is_symbol = out->in_memory;
}

static void var_line(struct checker *c, const struct use *use, struct operand *out)
{
	const struct spots *spots = c->site->spots;
	const char *line = c->site->spot ? spots_text(spots, c->site->spot->line) : NULL;

	if (!line && spots && spots->absence)
		return refuse(c, use->column, "$line is unknown: %s", spots->absence);
	if (!line || c->site->result)
		return refuse(
			c, use->column,
			"$line needs a p probe on a function or a line that has debug information");
	if (c->site->line_at && site_is_from_source(c))
		*out = operand_of_string(c->site->line_at);
	else
		*out = operand_of_text(c, line);
}

static void var_vars(struct checker *c, const struct use *use, struct operand *out)
{
	if (c->site->spots && c->site->spots->absence)
		return refuse(c, use->column, "$vars are unknown: %s", c->site->spots->absence);
	refuse(c, use->column,
	       "$vars stands alone as a field, of a p or r probe that has debug information");
}

/* A site that has this variable has it as a field. */
static void var_of_others(struct checker *c, const struct use *use, struct operand *out)
{
	refuse(c, use->column, "$%s exists only in a %c probe", use->variable->name,
	       use->variable->which);
}

/* The low halves are enough to know the addresses by which tracers hook a return. */
static u64 return_hooks_find(struct checker *c)
{
	const struct ksym *probes, *graph;
	struct ksyms *all;

	if (kernel_symbols(c->kernel, &all, c->d))
		return 0;
	probes = ksyms_named(all, "arch_rethook_trampoline") ?:
			 ksyms_named(all, "__kretprobe_trampoline");
	graph = ksyms_named(all, "return_to_handler");
	return (probes ? probes->address << 32 : 0) | (graph ? (u32)graph->address : 0);
}

static void var_caller(struct checker *c, const struct use *use, struct operand *out)
{
	bool in_file = site_is(c, SITE_IN_FILE), has_registers = site_is(c, SITE_HAS_REGISTERS);
	bool at_return = c->site->result && has_registers;
	const struct type *type = in_file ? &type_user_caller : &type_caller;
	struct operand word = {};

	/* The return address is that of the function in which a copy is inlined. */
	if (site_is_at(c, SPOT_COPY)) {
		if (in_file)
			check_result(c, register_read_check(c, ARCH_IP, use->column, &word));
		*out = operand_of_number(in_file ? word.node : &hit_site, type);
		return;
	}
	if (!site_is(c, SITE_AT_ENTRY) && !at_return &&
	    (!site_is(c, SITE_HAS_ADDRESS) || (ARCH_LINK && has_registers)))
		return refuse(c, use->column, "the caller is not known here; use $%cstack:offsets",
			      in_file ? 'u' : 'k');
	if (at_return)
		check_result(c, register_read_check(c, ARCH_IP, use->column, &word));
	else
		word.node = return_address(c, use->column);
	if (!in_file && !at_return) {
		struct node find = { NODE_ROUTINE, &hit_site, word.node ?: &zero,
				     .can_fail = true };

		if (word.node && kernel_follows_frame_pointers(c))
			find.left = &zero;
		find.number = word.node ? return_hooks_find(c) : 0;
		find.text = has_registers ? "caller_find" : "trampoline_caller_find";
		word.node = node_new(c->arena, find);
	}
	*out = operand_of_number(word.node, type);
}

static void var_context(struct checker *c, const struct use *use, struct operand *out)
{
	static struct named contexts[] = { { IN_TASK, "task" },
					   { IN_SOFTIRQ, "softirq" },
					   { IN_INTERRUPT, "irq" },
					   { IN_NMI, "nmi" } };
	static const struct names names = { contexts, .count = ARRAY_SIZE(contexts) };
	struct node find = { NODE_ROUTINE, is_inside_function(c) ? &hit_site : &zero,
			     node_constant(c->arena, c->site->own_trap), .text = "context_find" };
	int offset;

	if (!kernel_preempt_count(c->kernel, &offset) &&
	    kernel_offset(c->kernel, "thread_info", "preempt_count", c->d) < 0)
		refuse_as(c, EOPNOTSUPP, use->column,
			  "$context needs the preempt_count, which this kernel's BTF lacks");
	*out = operand_of_number(node_new(c->arena, find), type_decimal(1, false));
	out->field.names = &names;
}

static const struct variable variables[] = {
	{ "arg", var_arg, NUMBERED, 0, 0, 0 },
	{ "retval", var_retval, PLAIN, 0, 0, 0 },
	{ "stack", var_stack, NUMBERED, 0, 0, 0 },
	{ "comm", var_comm, PLAIN, 0, 0, 0 },
	{ "COMM", var_comm, PLAIN, 0, 0, 0 },
	{ "latency", var_latency, NAMES_FIELD, 0, 0, 0 },
	{ "time", var_time, NAMES_FIELD | YIELDS, 0, 0, 0 },
	{ "pid", var_helper, NAMES_FIELD, BPF_FUNC_get_current_pid_tgid, 32, 4 },
	{ "tid", var_helper, NAMES_FIELD, BPF_FUNC_get_current_pid_tgid, 0, 4 },
	{ "ppid", var_ppid, NAMES_FIELD, 0, 0, 0 },
	{ "uid", var_helper, NAMES_FIELD, BPF_FUNC_get_current_uid_gid, 0, 4 },
	{ "gid", var_helper, NAMES_FIELD, BPF_FUNC_get_current_uid_gid, 32, 4 },
	{ "cpu", var_helper, NAMES_FIELD, BPF_FUNC_get_smp_processor_id, 0, 4 },
	{ "nspid", var_nspid, NAMES_FIELD | YIELDS, 0, 0, 0 },
	{ "cgroup", var_cgroup, NAMES_FIELD, CGROUP_PATH, 0, 0 },
	{ "container", var_cgroup, NAMES_FIELD | YIELDS, CGROUP_CONTAINER, 0, 0 },
	{ "unit", var_cgroup, NAMES_FIELD | YIELDS, CGROUP_UNIT, 0, 0 },
	{ "func", var_func, NAMES_FIELD, 0, 0, 0 },
	{ "line", var_line, NAMES_FIELD | YIELDS, 0, 0, 0 },
	{ "vars", var_vars, YIELDS, 0, 0, 0 },
	{ "caller", var_caller, NAMES_FIELD | YIELDS, 0, 0, 0 },
	{ "context", var_context, NAMES_FIELD | YIELDS, 0, 0, 0 },
	{ "value", var_of_others, NAMES_FIELD | YIELDS, 'w', 0, 0 },
	{ "period", var_of_others, NAMES_FIELD | YIELDS, 'c', 0, 0 },
	{ "kstack", var_frames, NAMES_FIELD, SHAPE_KSTACK, 0, 0 },
	{ "ustack", var_frames, NAMES_FIELD, SHAPE_USTACK, 0, 0 },
	{ "task", var_task, NAMES_FIELD, 0, 0, 0 },
};

/* The use has no variable if there is none of that name. */
static struct use variable_match(const char *name, int column)
{
	for (const struct variable *v = variables; v < variables + ARRAY_SIZE(variables); v++) {
		const char *rest = skip_prefix(name, v->name);

		if (rest && !rest[strspn(rest, v->flags & NUMBERED ? "0123456789" : "")])
			return (struct use){ v, column, strtoull(rest, NULL, 10), *rest };
	}
	return (struct use){};
}

const char *variable_field_name(const char *variable)
{
	const struct variable *v = variable_match(variable, 0).variable;

	return v && (v->flags & NAMES_FIELD) ? v->name : NULL;
}

void variable_check(struct checker *c, const char *name, int column, struct operand *out)
{
	struct use use = variable_match(name, column);
	struct suggestion near = suggestion_for(name);
	int field = site_field_find(c->site, name);
	char numbered[16] = "arg";

	/* As in the kernel's event probes, $NAME may be a field, unless a variable hides that. */
	if (field >= 0 && (!use.variable || (use.variable->flags & YIELDS)))
		return check_result(c, c->site->field(c, field, column, out));
	if (use.variable)
		return use.variable->check(c, &use, out);
	if (streq(name, "arg*"))
		return refuse(c, column, "$arg* stands alone as a field, with no name or type");
	strncat(numbered, name + strcspn(name, "0123456789"), 2);
	suggestion_offer(&near, numbered);
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		suggestion_offer(&near, variables[i].name);
	if (near.best)
		refuse(c, column, "no variable \"$%s\"; did you mean \"$%s\"?", name, near.best);
	else
		refuse(c, column, "no variable \"$%s\"", name);
}
