// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a place in a file offers to expressions. A breakpoint may be a little past its site, and
 * that of a return probe is before the return. Expressions see the registers as they were at the
 * site, or as they will be in the caller.
 */
#include "process/demangle.h"
#include "source/uprobe/file.h"

#define IN_TRAP(member) \
	.number = offsetof(struct trap, member), .size = sizeof(((struct trap *)0)->member)
#define COMPUTED(op, a, b)                                                    \
	{                                                                     \
		NODE_ARITHMETIC, &(a), &(b), .opcode = (op), .temporaries = 2 \
	}
#define USER_WORD(at, bytes)                                                             \
	{                                                                                \
		NODE_LOAD, &(at), .size = (bytes), .space = SPACE_USER, .can_fail = true \
	}

static const struct node site_number = { NODE_TRAP_WORD, IN_TRAP(site) };
static const struct node site_offset = { NODE_TRAP_WORD, IN_TRAP(offset) };
static const struct node site_name = { NODE_TRAP_NAME, IN_TRAP(name) };
static const struct node site_line = { NODE_TRAP_NAME, IN_TRAP(line) };
static const struct node moved = { NODE_TRAP_WORD, IN_TRAP(moved) };
static const struct node site_address = COMPUTED(BPF_SUB, register_ip, moved);
static const struct node load_base = COMPUTED(BPF_SUB, site_address, site_offset);

static const struct node stack_pointer = { NODE_CONTEXT_WORD, .number = ARCH_SP, .size = 8 };
static const struct node link_register = { NODE_CONTEXT_WORD, .number = ARCH_LINK, .size = 8 };
static const struct node pushed = USER_WORD(stack_pointer, 8);
static const struct node pushed_32 = USER_WORD(stack_pointer, ARCH_WORD_32);

static const struct node *return_address(const struct user_place *place)
{
	if (ARCH_LINK)
		return &link_register;
	return place->is_32_bits ? &pushed_32 : &pushed;
}

/* Refuses a register that changes between the site and its breakpoint. */
static int change_check(struct checker *c, u32 offset, int column)
{
	if (!(place_of(c)->changed & REGISTER_BIT(offset)))
		return 0;
	return check_fail(c, column,
			  "the probe has to go %u bytes into %s, where %%%s has been changed",
			  place_of(c)->moved, c->site->name, arch_register_name(offset));
}

static int register_find(struct checker *c, u32 offset, int column, const struct node **out)
{
	const struct user_place *place = place_of(c);

	if (offset == ARCH_IP)
		*out = c->site->result ? return_address(place) : &site_address;
	else if (offset == ARCH_SP && c->site->result)
		*out = node_add(c->arena, &stack_pointer,
				place->is_32_bits ? ARCH_WORD_32 : ARCH_RETURN_POPS);
	else
		*out = node_context_word(c->arena, offset, 8);
	return c->site->result || offset == ARCH_IP ? 0 : change_check(c, offset, column);
}

/* In Go a dot and a word are only the name of a function. */
static bool is_clone_that(const struct user_place *place, enum clone_traits trait)
{
	return place->convention == CONVENTION_C && clone_is(place->name, trait);
}

static int place_argument(struct checker *c, u32 slot, int column, struct operand *out)
{
	static const u32 go_registers[] = { ARCH_GO_ARGUMENTS };
	const struct user_place *place = place_of(c);

	if (place->convention == CONVENTION_GO) {
		if (slot >= ARRAY_SIZE(go_registers))
			return check_fail(c, column,
					  "Go passes %zu words in registers; use $stackN",
					  ARRAY_SIZE(go_registers));
		out->node = node_context_word(c->arena, go_registers[slot], 8);
		if (c->site->result)
			out->node = argument_save(c, slot, out->node);
		return change_check(c, go_registers[slot], column);
	}
	if (place->convention == CONVENTION_GO_STACK)
		return check_fail(
			c, column,
			"this Go function has its arguments on the stack; use $stack1, $stack2 and so on");
	if (is_clone_that(place, CLONE_MOVES_ARGUMENTS))
		return check_fail(
			c, column,
			"%s is a clone, whose arguments the compiler may have moved or dropped; read the registers that its code uses",
			place->name);
	if (place->is_32_bits && place->is_static)
		return check_fail(
			c, column,
			"a static function of a 32-bit program may have its arguments in registers; use %s or $stackN",
			ARCH_STATIC_ARGUMENTS_32);
	if (place->is_32_bits && place->in_function)
		return check_fail(
			c, column,
			"a 32-bit program has its arguments on the stack, which moves after a function's entry; use $stackN");
	if (!place->is_32_bits && slot < ARCH_REGISTER_ARGS &&
	    change_check(c, arch_argument_offset(slot), column))
		return diag_code(c->d);
	return register_argument(c, slot, column, out);
}

void place_context_fill(struct place_context *context, bool is_return, bool is_alone)
{
	const struct user_place *place = context->place;
	struct site_context *site = &context->site;

	site->traits = SITE_HAS_REGISTERS | SITE_HAS_USER_POINTERS | SITE_IN_FILE;
	if (place->is_32_bits)
		site->traits |= SITE_OF_32_BITS;
	if (place->is_entry && !is_return)
		site->traits |= SITE_AT_ENTRY;
	if (place->has_stored && !is_return)
		site->traits |= SITE_AFTER_STORE;
	if (place->convention == CONVENTION_GO_STACK)
		site->traits |= SITE_RETURNS_ON_STACK;
	site->file_offset = &site_offset;
	site->load_base = &load_base;
	site->name_at = is_alone ? NULL : &site_name;
	site->line_at = &site_line;
	site->result = is_return ? &register_result : NULL;
	site->may_lack_result = is_clone_that(place, CLONE_DROPS_RESULT);
	site->link = is_return ? return_address(place) : register_link(place->is_entry);
	site->register_find = register_find;
	site->argument = place_argument;
}

/*
 * A call is identified by its process and its stack pointer, whichever thread runs it. Go moves its
 * stacks, so a Go call is identified by its goroutine and its distance from the stack's top.
 */
void place_hook_fill(struct hook *hook, const struct user_place *place)
{
	static const struct node ids = { NODE_HELPER, .number = BPF_FUNC_get_current_pid_tgid };
	static const struct node half = { NODE_CONSTANT, .number = 32 };
	static const struct node above_addresses = { NODE_CONSTANT, .number = 42 };
	static const struct node pid = COMPUTED(BPF_RSH, ids, half);
	static const struct node process = COMPUTED(BPF_LSH, pid, above_addresses);
	static const struct node frame_owner = COMPUTED(BPF_XOR, process, stack_pointer);
	static const struct node routine = { NODE_CONTEXT_WORD, .number = ARCH_GO_ROUTINE,
					     .size = 8 };
	static const struct node routine_owner = COMPUTED(BPF_XOR, process, routine);
	/* A goroutine's struct starts with the two ends of its stack. */
	static const struct node word = { NODE_CONSTANT, .number = sizeof(u64) };
	static const struct node top_at = COMPUTED(BPF_ADD, routine, word);
	static const struct node top = USER_WORD(top_at, 8);
	static const struct node depth = COMPUTED(BPF_SUB, top, stack_pointer);
	bool is_go = place->convention == CONVENTION_GO;

	hook->site = &site_number;
	hook->site_in_record = true;
	hook->word_size = place->is_32_bits ? ARCH_WORD_32 : sizeof(u64);
	hook->owner = is_go ? &routine_owner : &frame_owner;
	hook->entry_frame = hook->return_frame = is_go ? &depth : &stack_pointer;
	hook->caller = return_address(place);
}

/* A USDT probe has the arguments that its ELF note gives. */
static const char names[USDT_ARGUMENTS][sizeof("arg12")] = { "arg1", "arg2",  "arg3",  "arg4",
							     "arg5", "arg6",  "arg7",  "arg8",
							     "arg9", "arg10", "arg11", "arg12" };

static const struct type *argument_type(const struct usdt_argument *a)
{
	return a->size >= -8 && a->size <= 8 && a->size ? type_decimal(abs(a->size), a->size < 0) :
							  NULL;
}

static int argument_check_at(struct checker *c, size_t i, int column, struct operand *out)
{
	size_t number = (c->site->fields[i] - names[0]) / sizeof(*names);
	const struct usdt_argument *a = &place_of(c)->arguments.items[number];
	const struct type *type = argument_type(a);
	struct arena *arena = c->arena;
	const struct node *n = node_constant(arena, 0);

	if (!type)
		return check_fail(
			c, column,
			"%s of %s is \"%s\", which a probe cannot read: it takes integers "
			"in general registers, in memory by those or by a symbol that the file has, and constants",
			names[number], c->site->name, a->text);
	if (a->place.base != NO_REGISTER)
		n = node_context_word(arena, a->place.base, 8);
	if (a->place.index != NO_REGISTER)
		n = node_sum(arena, n,
			     node_by(arena, BPF_MUL, node_context_word(arena, a->place.index, 8),
				     a->place.scale));
	n = node_add(arena, n, a->place.number);
	if (a->place.in_memory)
		n = node_load(arena, node_cast(arena, n, site_word_size(c), false), type->size,
			      SPACE_USER);
	*out = operand_of_number(node_cast(arena, n, type->size, type->flags & TYPE_SIGNED), type);
	out->is_variable = true;
	return 0;
}

int usdt_site_add(struct resolver *r, const struct site *site, struct site_context *context)
{
	const struct user_place *place = site->place;
	const char *fields[USDT_ARGUMENTS];

	context->traits |= SITE_RECORDS_FIELDS | SITE_NUMBERS_FIELDS;
	context->argument = NULL;
	context->field = argument_check_at;
	context->fields = fields;
	/* The readable arguments come first. */
	for (size_t i = 0; i < place->arguments.count; i++)
		if (argument_type(&place->arguments.items[i]))
			fields[context->field_count++] = names[i];
	context->default_count = context->field_count;
	for (size_t i = 0; i < place->arguments.count; i++) {
		if (argument_type(&place->arguments.items[i]))
			continue;
		fields[context->field_count++] = names[i];
		if (remark_add(r, "note %s of %s cannot be read", names[i], site->name))
			return diag_code(r->d);
	}
	return site_add(r, site, context);
}
