// SPDX-License-Identifier: GPL-2.0-only
#include "record/fast_field.h"

void fast_field_init(struct fast_field *fast, const struct field *f, bool first, enum style style)
{
	bool json = style == STYLE_JSON, hex = f->type->flags & TYPE_HEX;
	bool is_string = f->shape == SHAPE_STRING && !f->count && f->offset % 4 == 0;
	int in_word = f->offset % 8, length;
	bool is_digits = !f->names && !f->parts && (f->type->flags & (TYPE_DECIMAL | TYPE_HEX));
	bool is_plain = field_is_number(f) && is_digits && !f->bit_width && in_word + f->size <= 8;

	*fast = (struct fast_field){ .field = f };
	if (!is_plain && !is_string)
		return;
	if (json)
		length = snprintf(fast->label, FAST_LABEL, "%s\"%s\":%s", first ? "" : ",", f->name,
				  hex && !is_string ? "\"" : "");
	else
		length = snprintf(fast->label, FAST_LABEL, " %s=", f->name);
	if (length >= FAST_LABEL)
		return;
	fast->label_length = length;
	fast->json = json;
	fast->word = f->offset - in_word;
	fast->status = f->status;
	fast->status_mask = f->status ? 0xff : 0;
	fast->shift = 8 * in_word;
	if (is_string) {
		fast->how = PUT_STRING;
		fast->mask = size_mask(sizeof(struct locator));
		return;
	}
	fast->mask = size_mask(f->size);
	if (hex) {
		fast->how = PUT_HEX;
		return;
	}
	fast->how = f->is_signed ? PUT_SIGNED : PUT_UNSIGNED;
	fast->plain_below = min(fast->mask >> f->is_signed, JSON_EXACT_MAX) + 1;
	fast->unchecked_below = f->status ? 0 : fast->plain_below;
}

char *fast_value_put(const struct fast_field *fast, u64 value, char *to)
{
	if (fast->how == PUT_SLOWLY)
		return NULL;
	if (fast->how == PUT_HEX) {
		to = number_put_hex(to, value);
		*to = '"';
		return to + fast->json;
	}
	if (fast->how == PUT_SIGNED && value > fast->mask >> 1) {
		*to++ = '-';
		value = -value & fast->mask;
	}
	return fast->json && value > JSON_EXACT_MAX ? NULL : number_put(to, value);
}
