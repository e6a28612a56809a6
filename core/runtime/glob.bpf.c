// SPDX-License-Identifier: GPL-2.0-only
/* Matches the scratch's text with a pattern that glob_compile() has made. */
#include "runtime/task.h"

struct matching {
	struct scratch *scratch;
	const struct glob *glob;
};

/* Steps the automaton over one byte. Returns true at the text's end, or if no state is left. */
INLINE bool glob_step(u64 index, const struct matching *m)
{
	struct scratch *s = m->scratch;
	u64 length = s->text_length, carry = 0, any = 0, byte;

	opaque(index);
	if (index > LIMIT_STRING || index >= length)
		return true;
	byte = s->text[index];
	if (!byte && length == ENDS_AT_NUL)
		return true;
	UNROLLED
	for (int i = 0; i < GLOB_WORDS; i++) {
		u64 old = VOLATILE(s->glob[i]);
		u64 state = ((old << 1 | carry) & m->glob->accepts[byte][i]) |
			    (old & m->glob->stars[i]);

		s->glob[i] = state;
		any |= state;
		carry = old >> 63;
	}
	return !any;
}

long glob_callback(u64 index, const struct matching *m)
{
	u32 blank = m->glob->blank;

	opaque(index);
	if (blank && index <= LIMIT_STRING && m->scratch->text[index] == ' ')
		return blank == BLANK_ENDS;
	return glob_step(index, m);
}

INLINE u64 glob_run(struct scratch *s, const struct glob *glob, u64 longest, bool by_callback)
{
	struct matching m = { s, glob };

	UNROLLED
	for (int i = 0; i < GLOB_WORDS; i++)
		s->glob[i] = !i;
	if (by_callback)
		bpf_loop(longest, glob_callback, &m, 0);
	ROLLED
	for (u64 i = 0; !by_callback && i < longest && !glob_step(i, &m); i++)
		continue;
	return VOLATILE(s->glob[glob->length / 64]) >> glob->length % 64 & 1;
}

u64 glob_match(struct scratch *s, const struct glob *glob, u64 longest)
{
	return glob_run(s, glob, longest, true);
}

/* Code in a user's object can have no callback, so there the verifier walks through every byte. */
u64 glob_match_in_object(struct scratch *s, const struct glob *glob, u64 longest)
{
	return glob_run(s, glob, longest, false);
}
