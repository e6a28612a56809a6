// SPDX-License-Identifier: GPL-2.0-only
/* Finds constants by name: among the other side's values, and in the whole kernel. */
#include "lang/checker.h"
#include "record/flags.h"

static bool errno_or_signal_find(struct checker *c, const char *word, struct operand *out)
{
	u64 value;

	if (errno_parse(word, &value)) {
		*out = operand_of_literal(c, value, true);
		out->is_errno = true;
		return true;
	}
	if (!signal_parse(word, &value))
		return false;
	*out = operand_of_literal(c, value, false);
	return true;
}

bool shown_word_find(struct checker *c, const struct operand *other, const char *word,
		     struct operand *out)
{
	const struct field *f = &other->field;
	u64 value;

	if (names_parse(f->names ?: other->flags, word, &value)) {
		*out = operand_of_literal(c, value, f->is_signed);
		out->node = node_cast(c->arena, out->node, f->size, f->is_signed);
		return true;
	}
	if (errno_or_signal_find(c, word, out))
		return true;
	if (!f->type->parse || !f->type->parse(word, &value))
		return false;
	*out = operand_of_literal(c, value, false);
	return true;
}

int constant_find(struct checker *c, const char *name, int column, struct operand *out)
{
	bool has_capitals = strpbrk(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
	bool is_negative;
	u64 value;
	int ret;

	if (c->other_side && shown_word_find(c, c->other_side, name, out))
		return 0;
	if (errno_or_signal_find(c, name, out))
		return 0;
	if (syscall_constant_find(name, &value)) {
		*out = operand_of_literal(c, value, (s64)value < 0);
		return 0;
	}
	/* A lower-case name may be another site's argument, and must not become an enumerator. */
	if (site_is(c, SITE_AMONG_OTHERS) && !has_capitals)
		return -ENOENT;
	ret = kernel_enumerator(c->kernel, c->site->module, name, &value, &is_negative);
	if (ret == -ENOTUNIQ)
		return check_fail(c, column,
				  "the kernel has several constants named %s, with different "
				  "values; write the number",
				  name);
	if (ret == -ENOMEM)
		return diag_no_memory(c->d);
	if (!ret)
		*out = operand_of_literal(c, value, is_negative);
	return ret;
}
