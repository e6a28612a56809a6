// SPDX-License-Identifier: GPL-2.0-only
#include "base/escape.h"

static const char hex_digits[] = "0123456789abcdef";

enum {
	IN_QUOTES = 1,
	IN_WORD = 2,
	IN_MESSAGE = 4,
	IN_JSON = 8,
	ALWAYS = 15
};

/* For each byte, this lists the contexts in which it cannot simply be copied. */
static const u8 special[256] = {
	[0 ... 0x1f] = ALWAYS,
	[' '] = IN_QUOTES | IN_WORD,
	['"'] = IN_QUOTES | IN_WORD | IN_JSON,
	['\\'] = IN_QUOTES | IN_WORD | IN_JSON,
	['='] = IN_WORD,
	[';'] = IN_WORD,
	[','] = IN_WORD,
	['{'] = IN_WORD,
	['}'] = IN_WORD,
	[0x7f ... 0xff] = ALWAYS,
};

size_t utf8_decode(const char *s, size_t length, u32 *code)
{
	static const u32 smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	u8 lead = s[0];
	size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;

	*code = lead;
	if (lead < 0x80)
		return 1;
	if (lead < 0xc2 || lead > 0xf4 || size > length)
		return 0;
	*code = lead & (0x7f >> size);
	for (size_t i = 1; i < size; i++) {
		if (((u8)s[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | ((u8)s[i] & 0x3f);
	}
	if (*code < smallest[size] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return size;
}

/* This is true of ASCII, and of Unicode's white space, controls, bidi marks and non-characters. */
static bool needs_escape(u32 c)
{
	return c <= 0xa0 || c == 0x61c || c == 0x1680 || (c >= 0x2000 && c <= 0x200a) ||
	       c == 0x200e || c == 0x200f || (c >= 0x2028 && c <= 0x202f) || c == 0x205f ||
	       (c >= 0x2066 && c <= 0x2069) || c == 0x3000 || c == 0xfeff || c == 0xfffe ||
	       c == 0xffff;
}

static char *put_hex_byte(char *to, u8 byte)
{
	*to++ = hex_digits[byte >> 4];
	*to++ = hex_digits[byte & 15];
	return to;
}

/* Returns the end of what it wrote, or for JSON NULL if the string is not UTF-8. */
static char *escape(char *to, const char *s, size_t length, int where)
{
	for (const char *end = s + length; s < end;) {
		size_t size;
		u32 code;

		if (likely(!(special[(u8)*s] & where))) {
			*to++ = *s++;
			continue;
		}
		size = utf8_decode(s, end - s, &code);
		if (size && !needs_escape(code)) {
			to = mempcpy(to, s, size);
		} else if (where != IN_JSON) {
			size = size ?: 1;
			for (size_t i = 0; i < size; i++)
				to = put_hex_byte(mempcpy(to, "\\x", 2), s[i]);
		} else if (size) {
			to = put_hex_byte(put_hex_byte(mempcpy(to, "\\u", 2), code >> 8), code);
		} else {
			return NULL;
		}
		s += size;
	}
	return to;
}

static void escape_append(struct text *out, const char *s, size_t length, int where)
{
	char *to = text_reserve(out, 4 * length);

	if (to)
		text_commit(out, escape(to, s, length, where));
}

void escape_quoted(struct text *out, const char *s, size_t length)
{
	escape_append(out, s, length, IN_QUOTES);
}

typedef signed char block __attribute__((vector_size(16)));

static bool block_copy_plain(char *to, const char *s)
{
	u64 halves[2];
	block bytes;

	memcpy(&bytes, s, sizeof(bytes));
	memcpy(to, &bytes, sizeof(bytes));
	/* This tests what special[] has for IN_QUOTES. Bytes from 0x80 on are negative. */
	bytes = (bytes <= ' ') | (bytes == '"') | (bytes == '\\') | (bytes == 0x7f);
	memcpy(halves, &bytes, sizeof(halves));
	return !(halves[0] | halves[1]);
}

char *escape_copy_plain(char *to, const char *s, size_t length)
{
	size_t last = length - sizeof(block);

	if (length < sizeof(block)) {
		while (length && !(special[(u8)*s] & IN_QUOTES)) {
			*to++ = *s++;
			length--;
		}
		return length ? NULL : to;
	}
	for (size_t at = 0; at < last; at += sizeof(block))
		if (!block_copy_plain(to + at, s + at))
			return NULL;
	return block_copy_plain(to + last, s + last) ? to + length : NULL;
}

/* Tells whether the text is one of the words that stand for the lack of a value. */
static bool is_placeholder(const char *s, size_t length)
{
	static const char *const words[] = { "(other)", "(fault)", "(null)", "(unset)",
					     "(unavailable)" };

	for (size_t i = 0; *s == '(' && i < ARRAY_SIZE(words); i++)
		if (length == strlen(words[i]) && !memcmp(s, words[i], length))
			return true;
	return false;
}

void escape_word(struct text *out, const char *s, size_t length)
{
	if (!length) {
		text_puts(out, "\"\"");
		return;
	}
	if (*s == '@' || *s == '#' || (*s == '-' && length == 1) || is_placeholder(s, length)) {
		text_printf(out, "\\x%02x", *s++);
		length--;
	}
	escape_append(out, s, length, IN_WORD);
}

void escape_message(struct text *out, const char *s, size_t length)
{
	escape_append(out, s, length, IN_MESSAGE);
}

void escape_json(struct text *out, const char *s, size_t length)
{
	char *start = text_reserve(out, 6 * length + 16), *to;

	if (!start)
		return;
	*start = '"';
	to = escape(start + 1, s, length, IN_JSON);
	if (to) {
		text_commit(out, stpcpy(to, "\""));
		return;
	}
	to = stpcpy(start, "{\"hex\":\"");
	for (size_t i = 0; i < length; i++)
		to = put_hex_byte(to, s[i]);
	text_commit(out, stpcpy(to, "\"}"));
}

size_t unescape(char *s)
{
	char *to = s;

	for (const char *from = s; *from; from++) {
		if (from[0] == '\\' && from[1] == 'x' && isxdigit((u8)from[2]) &&
		    isxdigit((u8)from[3])) {
			*to++ = (char)strtol((char[]){ from[2], from[3], 0 }, NULL, 16);
			from += 3;
		} else {
			*to++ = *from;
		}
	}
	*to = '\0';
	return to - s;
}
