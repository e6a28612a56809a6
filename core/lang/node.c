// SPDX-License-Identifier: GPL-2.0-only
#include "lang/node.h"

static const struct node fault = { .kind = NODE_FAULT, .can_fail = true };

/* Returns what the emitted code would compute. A divisor must not be 0. */
static u64 arithmetic_fold(u8 opcode, bool is_signed, u64 left, u64 right)
{
	/* With 128 bits, even the lowest number divided by -1 has a result. */
	__int128 dividend = is_signed ? (__int128)(s64)left : left;
	__int128 divisor = is_signed ? (__int128)(s64)right : right;

	switch (opcode) {
	case BPF_ADD:
		return left + right;
	case BPF_SUB:
		return left - right;
	case BPF_MUL:
		return left * right;
	case BPF_AND:
		return left & right;
	case BPF_OR:
		return left | right;
	case BPF_XOR:
		return left ^ right;
	case BPF_LSH:
		return right < 64 ? left << right : 0;
	case BPF_RSH:
		return right < 64 ? left >> right : 0;
	case BPF_ARSH:
		return (u64)((s64)left >> min(right, 63));
	default:
		return opcode == BPF_MOD ? dividend % divisor : dividend / divisor;
	}
}

const struct node *node_new(struct arena *a, struct node n)
{
	static const struct node none;
	const struct node *left = n.left ?: &none, *right = n.right ?: &none;
	bool divides = n.kind == NODE_ARITHMETIC && is_division(n.opcode);

	n.can_fail |= left->can_fail || right->can_fail || n.kind == NODE_BOUND ||
		      (n.kind == NODE_LOAD && n.space != SPACE_OWN) ||
		      (divides && right->kind != NODE_CONSTANT);
	n.can_fail &= !node_is_condition(&n);
	n.is_unavailable |= left->is_unavailable || right->is_unavailable;
	/* This is the Ershov number: the needier side goes first, so only a tie adds one. */
	n.temporaries = max(left->temporaries, right->temporaries);
	n.temporaries += n.test || (n.right && left->temporaries == right->temporaries);
	return arena_copy(a, &n, sizeof(n)) ?: &fault;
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
	return offset ? node_by(a, BPF_ADD, n, offset) : n;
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

const struct node *node_sum(struct arena *a, const struct node *left, const struct node *right)
{
	if (right->kind == NODE_CONSTANT)
		return node_add(a, left, right->number);
	return node_arithmetic(a, BPF_ADD, false, left, right);
}

bool node_same(const struct node *a, const struct node *b)
{
	if (!a || !b)
		return a == b;
	if (a->kind != b->kind || a->number != b->number || a->space != b->space ||
	    a->size != b->size || a->bit_offset != b->bit_offset || a->bit_width != b->bit_width ||
	    a->opcode != b->opcode || a->is_signed != b->is_signed || a->keeper != b->keeper ||
	    a->table != b->table || a->is_unavailable != b->is_unavailable ||
	    !streq(a->text ?: "", b->text ?: ""))
		return false;
	if (a->test && b->test)
		return value_same(&a->test->subject, &b->test->subject) &&
		       streq(a->test->string, b->test->string) &&
		       !a->test->glob == !b->test->glob && a->test->negated == b->test->negated;
	return node_same(a->left, b->left) && node_same(a->right, b->right);
}

bool value_same(const struct value *a, const struct value *b)
{
	const struct field *f = &a->field, *g = &b->field;

	if (!a->kept != !b->kept || (a->kept && a->kept->path != b->kept->path))
		return false;
	if (a->space != b->space || a->max_length != b->max_length ||
	    a->user_strings != b->user_strings || !node_same(a->node, b->node) ||
	    !node_same(a->length, b->length))
		return false;
	return streq(f->name ?: "", g->name ?: "") && f->type == g->type && f->shape == g->shape &&
	       f->size == g->size && f->is_signed == g->is_signed && f->count == g->count &&
	       f->bit_offset == g->bit_offset && f->bit_width == g->bit_width &&
	       names_same(f->names, g->names) && parts_same(f->parts, g->parts);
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

static void bit_set(u64 *words, u32 bit)
{
	words[bit / 64] |= 1ULL << bit % 64;
}

/* The class is what stands between its "[" or "[!" and its "]". */
static bool class_has(const char *class, const char *end, int byte)
{
	for (const char *c = class; c < end; c++) {
		u8 first = *c;

		if (c[1] == '-' && c + 2 < end)
			c += 2;
		if (byte >= first && byte <= (u8)*c)
			return true;
	}
	return false;
}

void glob_compile(const char *pattern, struct glob *g)
{
	for (const char *at = pattern; *at; at++) {
		bool is_any = *at == '?', negated = at[1] == '!';
		const char *class = at + 1 + negated;
		/* A "[" that is never closed stands for itself. */
		const char *end = *at == '[' && *class ? strchr(class + 1, ']') : NULL;

		if (*at == '*') {
			bit_set(g->stars, g->length);
			continue;
		}
		at = end ?: at + (*at == '\\' && at[1]);
		g->length++;
		for (int byte = 0; byte < 256; byte++)
			if (end ? class_has(class, end, byte) != negated :
				  is_any || byte == (u8)*at)
				bit_set(g->accepts[byte], g->length);
	}
}
