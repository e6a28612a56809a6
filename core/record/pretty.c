// SPDX-License-Identifier: GPL-2.0-only
#include <locale.h>
#include <wchar.h>

#include "base/escape.h"
#include "process/demangle.h"
#include "record/pretty.h"

#define DIGITS "0123456789"
#define MAPPED "::ffff:"
/* After this column, the line has no room for every number. */
#define ROW_WIDTH (PRETTY_WIDTH - 22)

static locale_t utf8;

static void utf8_load(void)
{
	utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

/* On a system that lacks the locale, every character counts as one column. */
static size_t character_width(u32 code)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	locale_t before;
	int width;

	pthread_once(&once, utf8_load);
	before = uselocale(utf8);
	width = wcwidth((wchar_t)code);
	uselocale(before);
	return width < 0 ? 1 : width;
}

size_t pretty_column(const struct text *t)
{
	const char *newline = t->length ? memrchr(t->data, '\n', t->length) : NULL;
	size_t start = newline ? newline + 1 - t->data : 0, column = 0;
	u8 bits = 0;
	u32 code;

	/* Nearly every line is ASCII, which needs no decoding. */
	for (size_t at = start; at < t->length; at++)
		bits |= t->data[at];
	if (bits < 0x80)
		return t->length - start;
	for (size_t at = start; at < t->length;) {
		at += utf8_decode(t->data + at, t->length - at, &code) ?: 1;
		column += code < 0x80 ? 1 : character_width(code);
	}
	return column;
}

void pretty_pad(struct text *out, size_t column)
{
	size_t count = column - min(column, pretty_column(out));
	char *to = text_reserve(out, count);

	if (to)
		text_commit(out, (char *)memset(to, ' ', count) + count);
}

static void line_begin(size_t indent, struct text *out)
{
	text_putc(out, '\n');
	pretty_pad(out, indent);
}

/* Digits are cut off and not rounded, so 999.9 us does not pass for a millisecond. */
static void short_duration_print(u64 ns, bool is_exact, struct text *out)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	size_t power = 0;
	u64 unit = 1;

	for (; power + 1 < ARRAY_SIZE(units) && ns >= unit * 1000; power++)
		unit *= 1000;
	text_printf(out, "%llu", ns / unit);
	for (u64 place = unit / 10; place && ns % (place * 10); place /= 10) {
		if (!is_exact && ns / place >= 1000)
			break;
		text_printf(out, place == unit / 10 ? ".%llu" : "%llu", ns / place % 10);
	}
	text_puts(out, units[power]);
}

void pretty_duration(__int128 ns, bool is_exact, struct text *out)
{
	unsigned __int128 size = ns < 0 ? -(unsigned __int128)ns : (unsigned __int128)ns;
	unsigned __int128 minutes = size / (60 * NSEC_PER_SEC);

	text_puts(out, ns < 0 ? "-" : "");
	if (!minutes || (is_exact && !(size >> 64)))
		short_duration_print((u64)size, is_exact, out);
	else if (minutes < 60)
		text_printf(out, "%dmin%02ds", (int)minutes, (int)(size / NSEC_PER_SEC % 60));
	else
		text_printf(out, "%lluh%02dmin", (u64)(minutes / 60), (int)(minutes % 60));
}

/* The next three print what the word has at s in their own way, and return how much that was. */
static size_t duration_take(const char *s, struct text *out)
{
	bool is_negative = *s == '-';
	size_t length = is_negative;
	__int128 ns = 0;

	for (; isdigit((u8)s[length]); length++)
		ns = ns * 10 + (s[length] - '0');
	if (length)
		pretty_duration(is_negative ? -ns : ns, false, out);
	return length;
}

/* What follows a symbol, such as an offset, is left to the caller. */
static size_t symbol_take(const char *s, struct text *out)
{
	struct demangled symbol, room;
	size_t length = 0;

	while (length < LIMIT_SYMBOL && s[length] &&
	       (isalnum((u8)s[length]) || strchr("_$.", s[length])))
		length++;
	*(char *)mempcpy(symbol.name, s, length) = '\0';
	if (demangle(symbol.name, false, &room) != room.name)
		return 0;
	escape_message(out, room.name, strlen(room.name));
	return length;
}

static size_t mapped_address_take(const char *s, struct text *out)
{
	bool has_brackets = *s == '[';
	const char *address = skip_prefix(s + has_brackets, MAPPED);
	size_t length = address ? strspn(address, DIGITS ".") : 0;

	if (!length || !memchr(address, '.', length) || (has_brackets && address[length] != ']'))
		return 0;
	text_add(out, address, length);
	return address + length + has_brackets - s;
}

typedef size_t taker(const char *s, struct text *out);

static taker *taker_of(const struct field *f, const char *word)
{
	if (!f)
		return NULL;
	if (f->is_duration)
		return duration_take;
	if (f->is_symbol || pretty_rank(f) ||
	    (f->type->flags & (TYPE_KERNEL_SYMBOL | TYPE_USER_SYMBOL)))
		return symbol_take;
	/* Text stays as it is, also where it is the name of a file or of a local socket. */
	if (shape_is_text(f->shape) || f->shape == SHAPE_ARGV || strpbrk(word, "/<") ||
	    strstr(word, "unix:") || strstr(word, "abstract:"))
		return NULL;
	return mapped_address_take;
}

/* Prints the byte that \xNN stands for, or a shorter escape, or else \xNN itself. */
static void escape_relax(const char *escape, bool in_quotes, struct text *out)
{
	static const char bytes[] = "\n\t\r\\\"", letters[] = "ntr\\\"";
	int byte = (int)strtol((char[]){ escape[2], escape[3], 0 }, NULL, 16);
	const char *known = byte && (in_quotes || byte != '"') ? strchr(bytes, byte) : NULL;

	if (known)
		text_printf(out, "\\%c", letters[known - bytes]);
	else if (byte >= ' ' && byte <= '~')
		text_putc(out, (char)byte);
	else
		text_add(out, escape, strlen("\\xNN"));
}

static void word_relax(const char *word, size_t length, taker *take, bool adds_quotes,
		       struct text *out)
{
	bool in_quotes = adds_quotes || memchr(word, '"', length);

	text_puts(out, adds_quotes ? "\"" : "");
	for (size_t at = 0, size; at < length; at += size) {
		bool begins_value = !at || strchr("\"{,:>", word[at - 1]);

		size = take && begins_value ? take(word + at, out) : 0;
		if (size)
			continue;
		size = word[at] == '\\' && at + 4 <= length ? 4 : 1;
		/* In an array of words, a comma that is text must not pass for a separator. */
		if (size == 1 || (*word == '{' && !in_quotes && skip_prefix(word + at, "\\x2c")))
			text_add(out, word + at, size);
		else
			escape_relax(word + at, in_quotes, out);
	}
	text_puts(out, adds_quotes ? "\"" : "");
}

/* Tells whether text would pass for one of our own words, or have blanks that cannot be seen. */
static bool needs_quotes(const char *word, size_t length)
{
	if (length < 4 || memchr(word, '"', length))
		return false;
	return *word == '\\' || !memcmp(word + length - 4, "\\x20", 4) ||
	       memmem(word, length, "\\x20\\x20", 8);
}

void pretty_value(const struct field *f, const char *word, struct text *out)
{
	word_relax(word, strlen(word), taker_of(f, word), needs_quotes(word, strlen(word)), out);
}

void pretty_field(const struct field *f, const char *word, size_t indent, struct text *out)
{
	bool may_forge = !strchr(word, '"') && strstr(word, "\\x20") && strstr(word, "\\x3d");
	size_t column = pretty_column(out), width;
	struct text cell __cleanup(text_free) = {};

	text_puts(&cell, f->name);
	text_putc(&cell, '=');
	word_relax(word, strlen(word), taker_of(f, word),
		   may_forge || needs_quotes(word, strlen(word)), &cell);
	width = pretty_column(&cell);
	if (column && column + 1 + width > PRETTY_WIDTH) {
		indent = min(indent, PRETTY_WIDTH - min(width, PRETTY_WIDTH));
		line_begin(max(indent, PRETTY_MARGIN), out);
	} else if (column) {
		text_putc(out, ' ');
	}
	text_add(out, cell.data, cell.length);
	out->failed |= cell.failed;
}

int pretty_rank(const struct field *f)
{
	/* A struct that only wraps one value, as kuid_t does, stays in the line. */
	if (f->parts)
		return f->parts->field_count > strlen("{1}");
	if (f->shape == SHAPE_KSTACK || f->shape == SHAPE_TREE)
		return 2;
	return f->shape == SHAPE_USTACK ? 3 : 0;
}

/* Gives each member a line, but leaves the numbers of an array side by side. */
static void members_print(const char *word, size_t indent, struct text *out)
{
	bool is_in_row = false;

	for (const char *s = word, *end; *s; s = end) {
		end = *s == '"' ? strchrnul(s + 1, '"') : s;
		end = max(end + strcspn(end, "{}=,"), s + 1);
		if (*s == '}' && !is_in_row)
			line_begin(indent -= PRETTY_MARGIN, out);
		word_relax(s, end - s, NULL, *s != '"' && memchr(s, '\\', end - s), out);
		if (*s == '{' || *s == '}')
			is_in_row = *s == '{' && strchr(",}", end[strcspn(end, "{}=,")]);
		if (*s == '{' && !is_in_row)
			indent += PRETTY_MARGIN;
		if (strchr("{,", *s) && (!is_in_row || pretty_column(out) > ROW_WIDTH))
			line_begin(indent + (is_in_row ? PRETTY_MARGIN : 0), out);
	}
}

void pretty_frames(const char *word, struct text *out)
{
	size_t column = pretty_column(out);

	if (*word == '{') {
		members_print(word, column, out);
		return;
	}
	if (streq(word, "\"\""))
		word = "-";
	for (const char *end = strchr(word, '\0');;) {
		const char *separator = memrchr(word, ';', end - word);
		const char *frame = separator ? separator + 1 : word;

		word_relax(frame, end - frame, symbol_take, needs_quotes(frame, end - frame), out);
		if (!separator)
			return;
		line_begin(column, out);
		end = separator;
	}
}

void pretty_stack(const struct field *f, const char *word, struct text *out)
{
	text_printf(out, "%s%*s%s: ", pretty_column(out) ? "\n" : "", PRETTY_MARGIN, "", f->name);
	if (f->parts)
		members_print(word, PRETTY_MARGIN, out);
	else
		pretty_frames(word, out);
}

void pretty_loss(enum loss cause, u64 count, const char *probe, int cpu, struct text *out)
{
	static const char *const causes[LOSSES] = {
		[LOSS_RING] = "the kernel's ring was full",
		[LOSS_SPAN] = "a span could not be kept or read",
		[LOSS_TABLE] = "the kernel could not allocate a key",
		[LOSS_NESTING] = "another program held what was needed",
		[LOSS_DATA] = "the data was too big or unreadable",
		[LOSS_MISSED] = "the kernel could not run the probe",
		[LOSS_HISTORY] = "newer records took the room",
	};

	text_printf(out, "@lost %llu hit%s", count, count == 1 ? "" : "s");
	if (probe)
		text_printf(out, " of %s", probe);
	if (cpu >= 0)
		text_printf(out, " on CPU %d", cpu);
	text_printf(out, ": %s\n", causes[cause]);
}
