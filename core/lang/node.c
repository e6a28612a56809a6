// SPDX-License-Identifier: GPL-2.0-only
#include <linux/bpf.h>

#include "base/limits.h"
#include "lang/node.h"
#include "lang/operators.h"

static const struct node fault = { .kind = NODE_FAULT, .can_fail = true };

bool node_is_condition(const struct node *n)
{
	return n->kind == NODE_COMPARISON || n->kind == NODE_TEXT_TEST || n->kind == NODE_AND ||
	       n->kind == NODE_OR || n->kind == NODE_NOT;
}

static bool is_division(u8 opcode)
{
	return opcode == BPF_DIV || opcode == BPF_MOD;
}

static bool can_fail(const struct node *n)
{
	if (node_is_condition(n))
		return false;
	if (n->kind == NODE_BOUND || (n->kind == NODE_LOAD && n->space != SPACE_OWN))
		return true;
	if (n->kind == NODE_ARITHMETIC && is_division(n->opcode) && n->right->kind != NODE_CONSTANT)
		return true;
	return n->can_fail || (n->left && n->left->can_fail) || (n->right && n->right->can_fail);
}

/* Returns the Ershov number: the side that needs more goes first, so only a tie needs one more. */
static u8 temporaries_of(const struct node *n)
{
	u8 left = n->left ? n->left->temporaries : 0;
	u8 right = n->right ? n->right->temporaries : 0;

	if (n->test)
		return n->test->subject.node->temporaries + 1;
	return n->right && left == right ? left + 1 : max(left, right);
}

const struct node *node_new(struct arena *a, struct node like)
{
	like.can_fail = can_fail(&like);
	like.is_unavailable |= (like.left && like.left->is_unavailable) ||
			       (like.right && like.right->is_unavailable) ||
			       (like.test && like.test->subject.node->is_unavailable);
	like.temporaries = temporaries_of(&like);
	return arena_copy(a, &like, sizeof(like)) ?: &fault;
}

const struct node *node_constant(struct arena *a, u64 number)
{
	return node_new(a, (struct node){ .kind = NODE_CONSTANT, .number = number });
}

const struct node *node_context_word(struct arena *a, size_t offset, size_t size)
{
	return node_new(a, (struct node){ NODE_CONTEXT_WORD, .number = offset, .size = size });
}

const struct node *node_helper(struct arena *a, u32 helper)
{
	return node_new(a, (struct node){ .kind = NODE_HELPER, .number = helper });
}

const struct node *node_load(struct arena *a, const struct node *address, size_t size,
			     enum space space)
{
	return node_new(a, (struct node){ NODE_LOAD, address, .size = size, .space = space });
}

/* Tells whether extending the node's low bits in that way would leave its value unchanged. */
static bool fits(const struct node *n, u8 width, bool is_signed)
{
	u8 own_width = 64;

	if (n->kind == NODE_BITS && n->is_signed)
		return is_signed && n->bit_width <= width;
	if (n->kind == NODE_BITS)
		own_width = n->bit_width;
	else if (n->kind == NODE_LOAD || n->kind == NODE_CONTEXT_WORD || n->kind == NODE_FIELD ||
		 n->kind == NODE_SWAP)
		own_width = n->size * 8;
	return own_width + is_signed <= width;
}

const struct node *node_bits(struct arena *a, const struct node *n, u8 offset, u8 width,
			     bool is_signed)
{
	if (width == 64 || (!offset && fits(n, width, is_signed)))
		return n;
	if (n->kind == NODE_CONSTANT) {
		u64 top = n->number << (64 - offset - width);
		u8 shift = is_signed ? BPF_ARSH : BPF_RSH;

		return node_constant(a, arithmetic_fold(shift, is_signed, top, 64 - width));
	}
	if (n->kind == NODE_BITS && offset + width <= n->bit_width)
		return node_bits(a, n->left, n->bit_offset + offset, width, is_signed);
	return node_new(a, (struct node){ NODE_BITS, n, .bit_offset = offset, .bit_width = width,
					  .is_signed = is_signed });
}

const struct node *node_cast(struct arena *a, const struct node *n, size_t size, bool is_signed)
{
	return node_bits(a, n, 0, size * 8, is_signed);
}

const struct node *node_uncast(const struct node *n, size_t size)
{
	return n->kind == NODE_BITS && !n->bit_offset && n->bit_width >= size * 8 ? n->left : n;
}

const struct node *node_base(const struct node *n, s64 *offset)
{
	bool has_offset = n->kind == NODE_ARITHMETIC && n->opcode == BPF_ADD &&
			  n->right->kind == NODE_CONSTANT;

	*offset = has_offset ? (s64)n->right->number : 0;
	return has_offset ? n->left : n;
}

const struct node *node_add(struct arena *a, const struct node *n, u64 offset)
{
	s64 earlier;

	n = node_base(n, &earlier);
	offset += earlier;
	return offset ? node_arithmetic(a, BPF_ADD, false, n, node_constant(a, offset)) : n;
}

const struct node *node_arithmetic(struct arena *a, u8 opcode, bool is_signed,
				   const struct node *left, const struct node *right)
{
	if (right->kind == NODE_CONSTANT && !right->number && is_division(opcode))
		return &fault;
	if (left->kind == NODE_CONSTANT && right->kind == NODE_CONSTANT)
		return node_constant(a, arithmetic_fold(opcode, is_signed, left->number,
							right->number));
	return node_new(a, (struct node){ NODE_ARITHMETIC, left, right, .opcode = opcode,
					  .is_signed = is_signed });
}

const struct node *node_comparison(struct arena *a, u8 opcode, const struct node *left,
				   const struct node *right)
{
	return node_new(a, (struct node){ NODE_COMPARISON, left, right, .opcode = opcode });
}

static bool text_same(const char *a, const char *b)
{
	return streq(a ?: "", b ?: "");
}

bool node_uses_span(const struct node *n)
{
	if (!n)
		return false;
	if (n->kind == NODE_SPAN_LATENCY || n->kind == NODE_KEPT || n->kind == NODE_KEPT_WORD)
		return n->keeper == KEPT_BY_SPAN;
	if (n->test &&
	    (node_uses_span(n->test->subject.node) || node_uses_span(n->test->subject.length)))
		return true;
	return node_uses_span(n->left) || node_uses_span(n->right);
}

static bool test_same(const struct text_test *a, const struct text_test *b)
{
	return value_same(&a->subject, &b->subject) && streq(a->string, b->string) &&
	       !a->glob == !b->glob && a->negated == b->negated;
}

bool node_same(const struct node *a, const struct node *b)
{
	if (!a || !b)
		return a == b;
	if (a->kind != b->kind || a->number != b->number || a->space != b->space ||
	    a->size != b->size || a->bit_offset != b->bit_offset || a->bit_width != b->bit_width ||
	    a->opcode != b->opcode || a->is_signed != b->is_signed || a->keeper != b->keeper ||
	    a->table != b->table || a->is_unavailable != b->is_unavailable ||
	    !text_same(a->text, b->text))
		return false;
	if (a->test && !test_same(a->test, b->test))
		return false;
	return node_same(a->left, b->left) && node_same(a->right, b->right);
}

static bool field_same(const struct field *a, const struct field *b)
{
	return text_same(a->name, b->name) && a->type == b->type && a->shape == b->shape &&
	       a->size == b->size && a->is_signed == b->is_signed && a->count == b->count &&
	       a->bit_offset == b->bit_offset && a->bit_width == b->bit_width &&
	       names_same(a->names, b->names) && parts_same(a->parts, b->parts);
}

bool value_same(const struct value *a, const struct value *b)
{
	if (!a->kept != !b->kept || (a->kept && a->kept->path != b->kept->path))
		return false;
	return a->space == b->space && a->max_length == b->max_length &&
	       a->user_strings == b->user_strings && node_same(a->node, b->node) &&
	       node_same(a->length, b->length) && field_same(&a->field, &b->field);
}

int value_text_max(const struct value *v)
{
	if (v->field.shape == SHAPE_CHARS)
		return v->field.count - 1;
	if (v->length && v->length->kind == NODE_CONSTANT)
		return (int)min(v->length->number, LIMIT_STRING);
	if (v->node->text)
		return (int)strlen(v->node->text);
	return v->max_length ?: LIMIT_STRING;
}
