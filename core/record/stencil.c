// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>

#include "record/stencil.h"

/* A number that is shown as its digits, and lies within one word. */
static bool is_plain(const struct field *f)
{
	return field_is_number(f) && !f->names && !f->bit_width && f->offset % 8 + f->size <= 8 &&
	       (f->type->flags & (TYPE_DECIMAL | TYPE_HEX));
}

static void step_make(struct stencil_step *step, const struct field *f, bool first,
		      enum style style)
{
	bool json = style == STYLE_JSON, hex = f->type->flags & TYPE_HEX;
	bool is_string = f->shape == SHAPE_STRING && !f->count && f->offset % 4 == 0;
	int in_word = f->offset % 8, length;

	*step = (struct stencil_step){ .field = f };
	if (!is_plain(f) && !is_string)
		return;
	if (json)
		length = snprintf(step->label, STENCIL_LABEL, "%s\"%s\":%s", first ? "" : ",",
				  f->name, hex && !is_string ? "\"" : "");
	else
		length = snprintf(step->label, STENCIL_LABEL, " %s=", f->name);
	if (length >= STENCIL_LABEL)
		return;
	step->label_length = length;
	step->json = json;
	step->word = f->offset - in_word;
	step->status = f->status;
	step->status_mask = f->status ? 0xff : 0;
	step->shift = 8 * in_word;
	if (is_string) {
		step->how = STEP_STRING;
		step->mask = size_mask(sizeof(struct locator));
		return;
	}
	step->mask = size_mask(f->size);
	if (hex) {
		step->how = STEP_HEX;
		return;
	}
	step->how = f->is_signed ? STEP_SIGNED : STEP_UNSIGNED;
	step->plain_below = min(step->mask >> f->is_signed, JSON_EXACT_MAX) + 1;
	step->sure_below = f->status ? 0 : step->plain_below;
}

char *stencil_value_put(const struct stencil_step *step, u64 value, char *to)
{
	if (step->how == STEP_GENERAL)
		return NULL;
	if (step->how == STEP_HEX) {
		to = number_put_hex(to, value);
		*to = '"';
		return to + step->json;
	}
	if (step->how == STEP_SIGNED && value > step->mask >> 1) {
		*to++ = '-';
		value = -value & step->mask;
	}
	return step->json && value > JSON_EXACT_MAX ? NULL : number_put(to, value);
}

bool stencil_make(stencil *steps, const struct layout *l, enum style style)
{
	steps->count = 0;
	for (size_t i = 0; i < l->field_count; i++) {
		struct stencil_step *step = vec_push(steps);

		if (!step)
			return false;
		step_make(step, &l->fields[i], !i, style);
	}
	return true;
}
