// SPDX-License-Identifier: GPL-2.0-only
#include "base/number.h"
#include "record/names.h"

#define ERRNO_FIRST_INTERNAL 512

struct names *names_copy(const struct names *names, struct arena *arena)
{
	struct names *copy = arena_copy(arena, names, sizeof(*names));

	if (!copy || !arena_keep(arena, &copy->none) || !arena_keep(arena, &copy->suffix.name))
		return NULL;
	copy->items = arena_copy(arena, names->items, names->count * sizeof(*names->items));
	if (!copy->items)
		return NULL;
	for (size_t i = 0; i < names->count; i++)
		if (!arena_keep(arena, &copy->items[i].name))
			return NULL;
	return copy;
}

bool names_same(const struct names *a, const struct names *b)
{
	if (!a || !b)
		return a == b;
	if (a->count != b->count || a->flags != b->flags || a->choice != b->choice)
		return false;
	for (size_t i = 0; i < a->count; i++)
		if (a->items[i].value != b->items[i].value ||
		    !streq(a->items[i].name, b->items[i].name))
			return false;
	return true;
}

/* Sets *value to 0 if the word is no name. */
static bool name_find(const struct names *names, const char *word, u64 *value)
{
	for (size_t i = 0; i < names->count; i++) {
		if (streq(word, names->items[i].name)) {
			*value = names->items[i].value;
			return true;
		}
	}
	*value = 0;
	return names->none && streq(word, names->none);
}

/* For flags, this is the reverse of flags_print(). */
bool names_parse(const struct names *names, const char *word, u64 *value)
{
	const char *suffix = names ? names->suffix.name : NULL;
	size_t length = strlen(word);
	char copy[LIMIT_LINE + 1];
	u64 flag;

	if (names && name_find(names, word, value))
		return true;
	if (!names || !names->flags)
		return false;
	if (suffix && length > strlen(suffix) && streq(word + length - strlen(suffix), suffix)) {
		*value = names->suffix.value;
		length -= strlen(suffix);
	}
	*(char *)mempcpy(copy, word, min(length, LIMIT_LINE)) = '\0';
	for (char *rest = copy; rest; *value |= flag) {
		const char *part = strsep(&rest, "|");

		if (!name_find(names, part, &flag) && !number_parse(part, &flag))
			return false;
	}
	return true;
}

static void flags_print(const struct names *names, u64 value, struct text *out)
{
	u64 suffix = value & names->suffix.value, chosen = value & names->choice;
	char digits[NUMBER_TEXT_MAX];

	value &= ~suffix;
	for (size_t i = 0; i < names->count; i++) {
		const struct named *flag = &names->items[i];
		bool is_choice = names->choice && !(flag->value & ~names->choice);

		if (is_choice ? flag->value != chosen : !flag->value || (flag->value & ~value))
			continue;
		text_puts(out, out->length ? "|" : "");
		text_puts(out, flag->name);
		value &= ~flag->value;
	}
	if (value) {
		text_puts(out, out->length ? "|" : "");
		text_add(out, digits, number_put_hex(digits, value) - digits);
	}
	if (!out->length)
		text_puts(out, names->none ?: "0");
	if (suffix)
		text_puts(out, names->suffix.name);
}

bool names_print(const struct names *names, u64 value, u64 mask, struct text *out)
{
	if (names->flags) {
		flags_print(names, value & mask, out);
		return true;
	}
	for (size_t i = 0; i < names->count; i++) {
		if (!((names->items[i].value ^ value) & mask)) {
			text_puts(out, names->items[i].name);
			return true;
		}
	}
	return false;
}

/* These errnos of the kernel's <linux/errno.h> never reach user space. */
static const char *const internal_errnos[] = {
	"ERESTARTSYS",	"ERESTARTNOINTR", "ERESTARTNOHAND", "ENOIOCTLCMD", "ERESTART_RESTARTBLOCK",
	"EPROBE_DEFER", "EOPENSTALE",	  "ENOPARAM",	    NULL,	   "EBADHANDLE",
	"ENOTSYNC",	"EBADCOOKIE",	  "ENOTSUPP",	    "ETOOSMALL",   "ESERVERFAULT",
	"EBADTYPE",	"EJUKEBOX",	  "EIOCBQUEUED",
};

#define ERRNOS (ERRNO_FIRST_INTERNAL + ARRAY_SIZE(internal_errnos))

const char *errno_name(u64 value)
{
	u64 code = -value;

	if (!code || code >= ERRNOS)
		return NULL;
	if (code >= ERRNO_FIRST_INTERNAL)
		return internal_errnos[code - ERRNO_FIRST_INTERNAL];
	return strerrorname_np((int)code);
}

bool errno_parse(const char *word, u64 *value)
{
	for (u64 code = 1; word[0] == 'E' && code < ERRNOS; code++) {
		*value = -code;
		if (streq(word, errno_name(*value) ?: ""))
			return true;
	}
	return false;
}

bool signal_parse(const char *word, u64 *value)
{
	const char *wanted = skip_prefix(word, "SIG");

	for (*value = 1; wanted && *wanted && *value < SIGNALS; ++*value)
		if (streq(wanted, sigabbrev_np((int)*value) ?: ""))
			return true;
	return false;
}
