// SPDX-License-Identifier: GPL-2.0-only
/* The types. A new one is a row in the table and a function that prints it. */
#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>

#include "base/digits.h"
#include "base/escape.h"
#include "kernel/syscalls.h"
#include "process/demangle.h"
#include "record/stack.h"
#include "record/system.h"

/* Of the kernel's own dev_t. */
#define MINOR_BITS 20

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
	to = number_put_hex(to + quote, value & size_mask(f->size));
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
	struct kname found = ksyms_find_during(sink->ksyms, value, sink->when);
	const struct ksym *symbol = found.symbol;
	struct text *name = &sink->scratch;

	name->length = 0;
	if (symbol)
		text_printf(name, "%s+0x%llx/0x%llx", symbol->name, value - symbol->address,
			    ksyms_size(found.table, symbol));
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
	address_name(sink, value, ~0ULL);
	if (f->demangles)
		demangle_in_place(&sink->scratch);
	sink_word(sink, sink->scratch.data, sink->scratch.length);
}

static void print_errno(struct sink *sink, const struct field *f, u64 value)
{
	const char *name = errno_name(value);

	if (name)
		sink_word(sink, name, strlen(name));
	else
		sink_number(sink, value, true);
}

static void print_error_pointer(struct sink *sink, const struct field *f, u64 value)
{
	if (-value <= ERRNO_MAX)
		print_errno(sink, f, value);
	else
		print_hex(sink, f, value);
}

static void print_signal(struct sink *sink, const struct field *f, u64 value)
{
	const char *abbreviation = signal_abbreviation(value);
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

static void print_usymbol(struct sink *sink, const struct field *f, u64 value)
{
	sink->scratch.length = 0;
	user_address_name(sink, sink->pid, value);
	sink_word(sink, sink->scratch.data, sink->scratch.length);
}

static void print_dev(struct sink *sink, const struct field *f, u64 value)
{
	u32 major = value >> MINOR_BITS, minor = value % (1 << MINOR_BITS);
	char text[NUMBER_TEXT_MAX];

	sink_word(sink, text, snprintf(text, sizeof(text), "%u:%u", major, minor));
}

static bool parse_char(const char *word, u64 *value)
{
	*value = (u8)word[0];
	return strlen(word) == 1;
}

static bool parse_ip4(const char *word, u64 *value)
{
	u32 address;

	if (inet_pton(AF_INET, word, &address) != 1)
		return false;
	*value = address;
	return true;
}

static bool parse_dev(const char *word, u64 *value)
{
	u64 major, minor;
	char *end;

	if (!isdigit((u8)word[0]))
		return false;
	major = strtoull(word, &end, 10);
	if (end[0] != ':' || !isdigit((u8)end[1]))
		return false;
	minor = strtoull(end + 1, &end, 10);
	*value = major << MINOR_BITS | minor;
	return !*end && !(major >> (32 - MINOR_BITS)) && !(minor >> MINOR_BITS);
}

#define SIGNED_DECIMAL (TYPE_SIGNED | TYPE_DECIMAL)

const struct type types[] = {
	/* name, shape, size, flags, print, parse, count */
	{ "u8", SHAPE_INTEGER, 1, TYPE_DECIMAL, print_decimal, NULL, 0 },
	{ "u16", SHAPE_INTEGER, 2, TYPE_DECIMAL, print_decimal, NULL, 0 },
	{ "u32", SHAPE_INTEGER, 4, TYPE_DECIMAL, print_decimal, NULL, 0 },
	{ "u64", SHAPE_INTEGER, 8, TYPE_DECIMAL, print_decimal, NULL, 0 },
	{ "s8", SHAPE_INTEGER, 1, SIGNED_DECIMAL, print_decimal, NULL, 0 },
	{ "s16", SHAPE_INTEGER, 2, SIGNED_DECIMAL, print_decimal, NULL, 0 },
	{ "s32", SHAPE_INTEGER, 4, SIGNED_DECIMAL, print_decimal, NULL, 0 },
	{ "s64", SHAPE_INTEGER, 8, SIGNED_DECIMAL, print_decimal, NULL, 0 },
	{ "x8", SHAPE_INTEGER, 1, TYPE_HEX, print_hex, NULL, 0 },
	{ "x16", SHAPE_INTEGER, 2, TYPE_HEX, print_hex, NULL, 0 },
	{ "x32", SHAPE_INTEGER, 4, TYPE_HEX, print_hex, NULL, 0 },
	{ "x64", SHAPE_INTEGER, 8, TYPE_HEX, print_hex, NULL, 0 },
	{ "char", SHAPE_INTEGER, 1, TYPE_IN_NEWER_KERNEL, print_char, parse_char, 0 },
	{ "symbol", SHAPE_INTEGER, 8, TYPE_KERNEL_SYMBOL | TYPE_IN_KERNEL, print_symbol, NULL, 0 },
	{ "symstr", SHAPE_INTEGER, 8, TYPE_KERNEL_SYMBOL, print_symstr, NULL, 0 },
	{ "usymbol", SHAPE_INTEGER, 8, TYPE_USER_SYMBOL, print_usymbol, NULL, 0 },
	{ "errno", SHAPE_INTEGER, 0, TYPE_SIGNED, print_errno, errno_parse, 0 },
	{ "signal", SHAPE_INTEGER, 0, TYPE_SIGNED, print_signal, signal_parse, 0 },
	{ "dev", SHAPE_INTEGER, 4, 0, print_dev, parse_dev, 0 },
	{ "ip4", SHAPE_INTEGER, 4, 0, print_ip4, parse_ip4, 0 },
	{ "ip6", SHAPE_INTEGER, 1, 0, print_ip6, NULL, 16 },
	{ "be16", SHAPE_INTEGER, 2, TYPE_DECIMAL | TYPE_BIG_ENDIAN, print_decimal, NULL, 0 },
	{ "be32", SHAPE_INTEGER, 4, TYPE_DECIMAL | TYPE_BIG_ENDIAN, print_decimal, NULL, 0 },
	{ "octal", SHAPE_INTEGER, 0, 0, print_octal, NULL, 0 },
	{ "oflags", SHAPE_INTEGER, 4, 0, print_open_flags, NULL, 0 },
	{ "fd", SHAPE_INTEGER, 4, TYPE_SIGNED | TYPE_DESCRIPTOR, print_descriptor, NULL, 0 },
	{ "syscall", SHAPE_INTEGER, 4, TYPE_SIGNED | TYPE_SYSCALL_NUMBER, print_syscall,
	  syscall_common_parse, 0 },
	{ "sockaddr", SHAPE_STRUCT, 0, TYPE_SOCKET_ADDRESS, print_sockaddr, NULL, 0 },
	{ "timespec", SHAPE_STRUCT, 0, 0, print_timespec, NULL, 0 },
	{ "string", SHAPE_STRING, 0, 0, NULL, NULL, 0 },
	{ "ustring", SHAPE_STRING, 0, TYPE_USER_MEMORY, NULL, NULL, 0 },
	{ "%pd", SHAPE_STRING, 0, TYPE_DENTRY_NAME, NULL, NULL, 0 },
	{ "%pD", SHAPE_STRING, 0, TYPE_DENTRY_NAME | TYPE_OF_FILE, NULL, NULL, 0 },
	{ "bytes", SHAPE_BYTES, 0, 0, NULL, NULL, 0 },
	{ "argv", SHAPE_ARGV, 0, 0, NULL, NULL, 0 },
	{ "path", SHAPE_PATH, 0, 0, NULL, NULL, 0 },
	{ "demangled", SHAPE_STRING, 0, TYPE_DEMANGLES, NULL, NULL, 0 },
	{},
};

const struct type type_chars = { .name = "string", .shape = SHAPE_CHARS };
const struct type type_kstack = { .name = "stack", .shape = SHAPE_KSTACK };
const struct type type_ustack = { .name = "stack", .shape = SHAPE_USTACK };
const struct type type_tree = { .name = "tree", .shape = SHAPE_TREE, .flags = TYPE_KERNEL_SYMBOL };
const struct type type_timeval = { .name = "timeval",
				   .shape = SHAPE_STRUCT,
				   .print = print_timeval };
const struct type type_error_pointer = {
	.name = "errno",
	.size = 8,
	.flags = TYPE_SIGNED,
	.print = print_error_pointer,
	.parse = errno_parse,
};
const struct type type_function = {
	.name = "function",
	.size = 8,
	.flags = TYPE_KERNEL_SYMBOL | TYPE_NO_OFFSET,
	.print = print_function,
};

const struct type *type_find(const char *name)
{
	for (const struct type *type = types; type->name; type++)
		if (streq(type->name, name))
			return type;
	return NULL;
}

static const struct type *type_with(unsigned int flags, size_t size)
{
	for (const struct type *type = types; type->name; type++)
		if (type->flags == flags && type->size == size)
			return type;
	return NULL;
}

const struct type *type_decimal(size_t size, bool is_signed)
{
	return type_with(is_signed ? SIGNED_DECIMAL : TYPE_DECIMAL, size);
}

const struct type *type_hex(size_t size)
{
	return type_with(TYPE_HEX, size);
}
