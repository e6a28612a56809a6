// SPDX-License-Identifier: GPL-2.0-only
/* The types. A new one is a row in the table and a function that prints it. */
#include <arpa/inet.h>
#include <stdio.h>

#include "base/digits.h"
#include "base/escape.h"
#include "record/sink.h"

static u64 truncated(const struct field *f, u64 value)
{
	return f->size < 8 ? value & ((1ULL << f->size * 8) - 1) : value;
}

static void print_decimal(struct sink *sink, const struct field *f, u64 value)
{
	sink_number(sink, value, f->is_signed);
}

static void print_hex(struct sink *sink, const struct field *f, u64 value)
{
	char *to = text_reserve(sink->out, NUMBER_TEXT_MAX);
	bool quote = sink->style == STYLE_JSON;

	if (!to)
		return;
	*to = '"';
	to = number_put_hex(to + quote, truncated(f, value));
	*to = '"';
	text_commit(sink->out, to + quote);
}

static void print_char(struct sink *sink, const struct field *f, u64 value)
{
	char c = (char)value;

	if (sink->style == STYLE_JSON) {
		escape_json(sink->out, &c, 1);
		return;
	}
	text_putc(sink->out, '\'');
	if (c && strchr("',{}=;", c))
		text_printf(sink->out, "\\x%02x", c);
	else
		escape_quoted(sink->out, &c, 1);
	text_putc(sink->out, '\'');
}

/* As the kernel's %pS, but with no blank before the module. */
static void print_symbol(struct sink *sink, const struct field *f, u64 value)
{
	const struct ksym *symbol = ksyms_find(sink->ksyms, value);
	struct text *name = &sink->scratch;

	name->length = 0;
	if (symbol)
		text_printf(name, "%s+0x%llx/0x%llx", symbol->name, value - symbol->address,
			    ksyms_size(sink->ksyms, symbol));
	else
		text_printf(name, "0x%llx", value);
	if (symbol && ksym_module(symbol))
		text_printf(name, "[%s]", ksym_module(symbol));
	sink_word(sink, name->data, name->length);
}

static void print_symstr(struct sink *sink, const struct field *f, u64 value)
{
	const char *quote = sink->style == STYLE_TEXT ? "\"" : "";

	text_puts(sink->out, quote);
	print_symbol(sink, f, value);
	text_puts(sink->out, quote);
}

static void print_function(struct sink *sink, const struct field *f, u64 value)
{
	sink->scratch.length = 0;
	address_name(sink->ksyms, value, ~0ULL, &sink->scratch);
	sink_word(sink, sink->scratch.data, sink->scratch.length);
}

static const char *errno_name(s64 code)
{
	/* Those that never reach user space, from 512 on. */
	static const char *const internal[] = {
		"ERESTARTSYS",
		"ERESTARTNOINTR",
		"ERESTARTNOHAND",
		"ENOIOCTLCMD",
		"ERESTART_RESTARTBLOCK",
		"EPROBE_DEFER",
		"EOPENSTALE",
		"ENOPARAM",
		NULL,
		"EBADHANDLE",
		"ENOTSYNC",
		"EBADCOOKIE",
		"ENOTSUPP",
		"ETOOSMALL",
		"ESERVERFAULT",
		"EBADTYPE",
		"EJUKEBOX",
		"EIOCBQUEUED",
	};

	if (code >= 512 && code < 512 + (s64)ARRAY_SIZE(internal))
		return internal[code - 512];
	return code > 0 && code < 512 ? strerrorname_np((int)code) : NULL;
}

static void print_errno(struct sink *sink, const struct field *f, u64 value)
{
	const char *name = errno_name((s64)-value);

	if (name)
		sink_word(sink, name, strlen(name));
	else
		sink_number(sink, value, true);
}

static void print_signal(struct sink *sink, const struct field *f, u64 value)
{
	const char *abbreviation = value < 32 ? sigabbrev_np((int)value) : NULL;
	char name[16];

	if (abbreviation)
		sink_word(sink, name, snprintf(name, sizeof(name), "SIG%s", abbreviation));
	else
		sink_number(sink, value, true);
}

static void print_ip4(struct sink *sink, const struct field *f, u64 value)
{
	char text[INET_ADDRSTRLEN];
	u32 address = value;

	inet_ntop(AF_INET, &address, text, sizeof(text));
	sink_word(sink, text, strlen(text));
}

/* An array by nature gets the address of its bytes. */
static void print_ip6(struct sink *sink, const struct field *f, u64 value)
{
	char text[INET6_ADDRSTRLEN];

	inet_ntop(AF_INET6, (const void *)value, text, sizeof(text));
	sink_word(sink, text, strlen(text));
}

const struct type types[] = {
	/* name, shape, size, signed, print, count */
	{ "u8", SHAPE_INTEGER, 1, false, print_decimal, 0 },
	{ "u16", SHAPE_INTEGER, 2, false, print_decimal, 0 },
	{ "u32", SHAPE_INTEGER, 4, false, print_decimal, 0 },
	{ "u64", SHAPE_INTEGER, 8, false, print_decimal, 0 },
	{ "s8", SHAPE_INTEGER, 1, true, print_decimal, 0 },
	{ "s16", SHAPE_INTEGER, 2, true, print_decimal, 0 },
	{ "s32", SHAPE_INTEGER, 4, true, print_decimal, 0 },
	{ "s64", SHAPE_INTEGER, 8, true, print_decimal, 0 },
	{ "x8", SHAPE_INTEGER, 1, false, print_hex, 0 },
	{ "x16", SHAPE_INTEGER, 2, false, print_hex, 0 },
	{ "x32", SHAPE_INTEGER, 4, false, print_hex, 0 },
	{ "x64", SHAPE_INTEGER, 8, false, print_hex, 0 },
	{ "char", SHAPE_INTEGER, 1, false, print_char, 0 },
	{ "symbol", SHAPE_INTEGER, 8, false, print_symbol, 0 },
	{ "symstr", SHAPE_INTEGER, 8, false, print_symstr, 0 },
	{ "errno", SHAPE_INTEGER, 0, true, print_errno, 0 },
	{ "signal", SHAPE_INTEGER, 0, true, print_signal, 0 },
	{ "ip4", SHAPE_INTEGER, 4, false, print_ip4, 0 },
	{ "ip6", SHAPE_INTEGER, 1, false, print_ip6, 16 },
	{ "be16", SHAPE_INTEGER, 2, false, print_decimal, 0 },
	{ "be32", SHAPE_INTEGER, 4, false, print_decimal, 0 },
	{ "string", SHAPE_STRING, 0, false, NULL, 0 },
	{ "ustring", SHAPE_STRING, 0, false, NULL, 0 },
	{ "%pd", SHAPE_STRING, 0, false, NULL, 0 },
	{ "%pD", SHAPE_STRING, 0, false, NULL, 0 },
	{ "argv", SHAPE_ARGV, 0, false, NULL, 0 },
	{ "path", SHAPE_PATH, 0, false, NULL, 0 },
	{},
};

const struct type type_chars = { .name = "string", .shape = SHAPE_CHARS };
const struct type type_kstack = { .name = "stack", .shape = SHAPE_KSTACK };
const struct type type_ustack = { .name = "stack", .shape = SHAPE_USTACK };
const struct type type_function = { .name = "function", .size = 8, .print = print_function };

const struct type *type_find(const char *name)
{
	const struct type *type = types;

	while (type->name && !streq(type->name, name))
		type++;
	return type->name ? type : NULL;
}

const struct type *type_integer(char letter, size_t size)
{
	char name[8];

	snprintf(name, sizeof(name), "%c%d", letter, (int)min(size, 9) * 8);
	return type_find(name);
}
