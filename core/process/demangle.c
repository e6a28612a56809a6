// SPDX-License-Identifier: GPL-2.0-only
/* Without this, libiberty declares a basename() of its own. */
#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
#undef ARRAY_SIZE
#include <setjmp.h>

#include "process/demangle.h"

struct writing {
	struct demangled *room;
	size_t length;
	jmp_buf too_long;
};

/* A short symbol can expand to gigabytes, and only longjmp() can stop the demangler. */
static void part_add(const char *part, size_t length, void *writing)
{
	struct writing *w = writing;

	if (length > LIMIT_SYMBOL - w->length)
		longjmp(w->too_long, 1);
	/* An empty name comes as NULL. */
	memcpy(w->room->name + w->length, part ?: "", length);
	w->length += length;
	w->room->name[w->length] = '\0';
}

static bool is_written(int (*demangler)(const char *, int, demangle_callbackref, void *),
		       const char *symbol, int options, struct demangled *room)
{
	struct writing w = { .room = room };

	if (setjmp(w.too_long))
		return false;
	return demangler(symbol, options, part_add, &w) && w.length;
}

const char *demangle(const char *symbol, bool with_parameters, struct demangled *room)
{
	int options = with_parameters ? DMGL_PARAMS : DMGL_NO_OPTS;

	if (!skip_prefix(symbol, "_Z") && !skip_prefix(symbol, "_R"))
		return symbol;
	/* Rust goes first, because its older symbols are valid C++ too, with a hash at the end. */
	if (is_written(rust_demangle_callback, symbol, options, room) ||
	    is_written(cplus_demangle_v3_callback, symbol, options, room))
		return room->name;
	return symbol;
}

void demangle_in_place(struct text *symbol)
{
	size_t length = strcspn(text_string(symbol), "+@");
	char *whole = length < symbol->length ? strdup(text_string(symbol)) : NULL;
	struct demangled room;

	if (whole)
		symbol->length = length;
	if (demangle(text_string(symbol), false, &room) == room.name) {
		symbol->length = 0;
		text_puts(symbol, room.name);
	}
	/* An offset or a line stays as it is. */
	text_puts(symbol, whole ? whole + length : "");
	free(whole);
}

static const struct suffix {
	const char *text; /* a number follows it, except that ".cold" may have none */
	unsigned int traits;
} suffixes[] = {
	{ ".isra.", CLONE_MOVES_ARGUMENTS | CLONE_DROPS_RESULT },
	{ ".constprop.", CLONE_MOVES_ARGUMENTS },
	{ ".specialized.", CLONE_MOVES_ARGUMENTS },
	{ ".part.", CLONE_MOVES_ARGUMENTS | CLONE_DROPS_RESULT | CLONE_IS_PART },
	{ ".cold.", CLONE_MOVES_ARGUMENTS | CLONE_IS_PART },
	{ ".cold", CLONE_MOVES_ARGUMENTS | CLONE_IS_PART },
	{ ".lto_priv.", 0 },
	{ ".llvm.", 0 },
	{ ".__uniq.", 0 },
	{},
};

unsigned int clone_parse(const char *symbol, size_t *length)
{
	unsigned int traits = 0;

	/* Each round takes the last suffix off the length. */
	for (*length = strlen(symbol);;) {
		const struct suffix *s = suffixes;
		size_t end = *length;

		while (end && isdigit((u8)symbol[end - 1]))
			end--;
		while (s->text && (end <= strlen(s->text) ||
				   !skip_prefix(symbol + end - strlen(s->text), s->text)))
			s++;
		if (!s->text)
			return traits;
		*length = end - strlen(s->text);
		traits |= s->traits;
	}
}
