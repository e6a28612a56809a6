// SPDX-License-Identifier: GPL-2.0-only
/* The types. A new one is a row in the table and a function that prints it. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <float.h>
#include <math.h>
#include <sys/un.h>

#include "base/number.h"
#include "base/escape.h"
#include "kernel/syscalls.h"
#include "process/cgroup_names.h"
#include "process/demangle.h"
#include "record/sink.h"

/* The kernel's own dev_t has this many bits for the minor number. */
#define MINOR_BITS 20

static void print_decimal(struct sink *sink, const struct field *f, u64 value)
{
	sink_number(sink, value, f->is_signed);
}

static void print_hex(struct sink *sink, const struct field *f, u64 value)
{
	char *to = text_reserve(sink->out, NUMBER_TEXT_MAX);
	bool quote = sink_is_json(sink);

	if (!to)
		return;
	*to = '"';
	to = number_put_hex(to + quote, value & size_mask(f->size));
	*to = '"';
	text_commit(sink->out, to + quote);
}

/* Prints the digits that it takes to read back the same number. */
static void print_float(struct sink *sink, const struct field *f, u64 value)
{
	bool is_single = f->size == sizeof(float);
	double number = is_single ? *(const float *)&value : *(const double *)&value;
	char text[32];

	for (int digits = is_single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, number);
		if ((is_single ? strtof(text, NULL) : strtod(text, NULL)) == number)
			break;
	}
	text_printf(sink->out, sink_is_json(sink) && !isfinite(number) ? "\"%s\"" : "%s", text);
}

static void print_char(struct sink *sink, const struct field *f, u64 value)
{
	char c = (char)value;

	if (sink_is_json(sink)) {
		escape_json(sink->out, &c, 1);
	} else if (c && strchr("',{}=;", c)) {
		text_printf(sink->out, "'\\x%02x'", c);
	} else {
		text_putc(sink->out, '\'');
		escape_quoted(sink->out, &c, 1);
		text_putc(sink->out, '\'');
	}
}

/* Prints as the kernel's %pS does, but with no blank before the module. */
static void print_symbol(struct sink *sink, const struct field *f, u64 value)
{
	struct kname found = ksyms_find_during(sink->ksyms, value, sink->when);
	const struct ksym *symbol = found.symbol;
	struct text *name = sink_word_begin(sink);

	if (symbol)
		text_printf(name, "%s+0x%llx/0x%llx", symbol->name, value - symbol->address,
			    ksyms_size(found.table, symbol));
	else
		text_printf(name, "0x%llx", value);
	if (symbol && ksym_module(symbol))
		text_printf(name, "[%s]", ksym_module(symbol));
	sink_word_end(sink);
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
	sink_word_begin(sink);
	address_name(sink, value, ~0ULL);
	if (f->demangles)
		demangle_in_place(&sink->scratch);
	sink_word_end(sink);
}

/* Prints the name, or if that is NULL the signed number. */
static void name_or_number_print(struct sink *sink, const char *name, u64 value)
{
	if (name)
		sink_word(sink, name, strlen(name));
	else
		sink_number(sink, value, true);
}

/* A pointer that is no error is shown as an address. */
static void print_errno(struct sink *sink, const struct field *f, u64 value)
{
	if (f->type == &type_error_pointer && -value > ERRNO_MAX)
		print_hex(sink, f, value);
	else
		name_or_number_print(sink, errno_name(value), value);
}

static void print_signal(struct sink *sink, const struct field *f, u64 value)
{
	const char *abbreviation = value < SIGNALS ? sigabbrev_np((int)value) : NULL;
	char name[16];

	if (abbreviation)
		sink_word(sink, name, snprintf(name, sizeof(name), "SIG%s", abbreviation));
	else
		sink_number(sink, value, true);
}

/* An IPv6 address is an array, so it is given by its address. */
static void print_ip(struct sink *sink, const struct field *f, u64 value)
{
	bool is_v6 = f->type->count;
	char text[INET6_ADDRSTRLEN];

	inet_ntop(is_v6 ? AF_INET6 : AF_INET, is_v6 ? (void *)value : &value, text, sizeof(text));
	sink_word(sink, text, strlen(text));
}

static void print_usymbol(struct sink *sink, const struct field *f, u64 value)
{
	sink_word_begin(sink);
	user_address_name(sink, sink->pid, value, FRAME_NAME);
	sink_word_end(sink);
}

static void print_cgroup_name(struct sink *sink, const struct field *f, u64 value)
{
	enum cgroup_name which = f->type - cgroup_types;
	struct text *name = sink_word_begin(sink);

	if (sink->loads_names && !cgroup_names_ready(value))
		cgroup_names_load();
	if (!cgroup_name_print(value, which, name))
		text_puts(sink->out, sink_is_json(sink) ? "null" : "(unknown)");
	else if (which == CGROUP_PATH)
		sink_string(sink, name->data, name->length);
	else if (streq(text_string(name), "-") && !sink_is_json(sink))
		text_putc(sink->out, '-');
	else
		sink_word_end(sink);
}

static void print_dev(struct sink *sink, const struct field *f, u64 value)
{
	u32 major = value >> MINOR_BITS, minor = value % (1 << MINOR_BITS);
	char text[NUMBER_TEXT_MAX];

	sink_word(sink, text, snprintf(text, sizeof(text), "%u:%u", major, minor));
}

void descriptor_print(struct sink *sink, s32 number, const char *path, size_t length)
{
	struct text *word = sink_word_begin(sink);
	char digits[NUMBER_TEXT_MAX];

	if (number == AT_FDCWD)
		text_puts(word, "AT_FDCWD");
	else if (number < 0)
		text_printf(word, "%d", number);
	else
		text_add(word, digits, number_put(digits, number) - digits);
	if (path) {
		text_putc(word, '<');
		text_add(word, path, length);
		text_putc(word, '>');
	}
	sink_word_end(sink);
}

static void print_descriptor(struct sink *sink, const struct field *f, u64 value)
{
	descriptor_print(sink, (s32)value, NULL, 0);
}

static void print_word(struct sink *sink, const struct field *f, u64 value)
{
	const struct bytes *text = (const void *)value;

	sink_word(sink, text->data, strnlen(text->data, text->size));
}

static void print_octal(struct sink *sink, const struct field *f, u64 value)
{
	text_printf(sink_word_begin(sink), "%#llo", value);
	sink_word_end(sink);
}

static void print_open_flags(struct sink *sink, const struct field *f, u64 value)
{
	names_print(&name_sets[NAMES_OPEN].names, value, ~0U, sink_word_begin(sink));
	sink_word_end(sink);
}

static void print_syscall(struct sink *sink, const struct field *f, u64 value)
{
	u64 number = value < 2 * SYSCALL_NUMBERS ? value % SYSCALL_NUMBERS : value;

	name_or_number_print(sink, syscall_common_name(value), number);
}

static void print_sockaddr(struct sink *sink, const struct field *f, u64 value)
{
	const struct bytes *given = (const void *)value;
	const char *name = given->data + offsetof(struct sockaddr_un, sun_path);
	const char *end = given->data + given->size;
	struct text *word = sink_word_begin(sink);
	char host[INET6_ADDRSTRLEN];
	union {
		sa_family_t family;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} a = {};

	memcpy(&a, given->data, min(given->size, sizeof(a)));
	if (a.family == AF_INET && given->size >= offsetof(struct sockaddr_in, sin_zero)) {
		inet_ntop(AF_INET, &a.v4.sin_addr, host, sizeof(host));
		text_printf(word, "%s:%u", host, ntohs(a.v4.sin_port));
	} else if (a.family == AF_INET6 &&
		   given->size >= offsetof(struct sockaddr_in6, sin6_scope_id)) {
		text_printf(word, "[%s", inet_ntop(AF_INET6, &a.v6.sin6_addr, host, sizeof(host)));
		if (a.v6.sin6_scope_id)
			text_printf(word, "%%%u", a.v6.sin6_scope_id);
		text_printf(word, "]:%u", ntohs(a.v6.sin6_port));
	} else if (a.family == AF_UNIX && end > name && *name) {
		text_add(word, name, strnlen(name, end - name));
	} else if (a.family == AF_UNIX && end > name) {
		/* An abstract name may hold NULs, but those at its end are taken for padding. */
		while (end > name + 1 && !end[-1])
			end--;
		text_puts(word, "abstract:");
		text_add(word, name + 1, end - name - 1);
	} else if (!names_print(&name_sets[NAMES_FAMILY].names, a.family, ~0ULL, word)) {
		text_printf(word, "AF_%u", a.family);
	}
	sink_word_end(sink);
}

/* Prints a timespec or a timeval. The seconds and the fraction each take half of the bytes. */
static void print_time(struct sink *sink, const struct field *f, u64 value)
{
	const struct bytes *given = (const void *)value;
	bool is_micro = f->type == &type_timeval, is_wide = given->size >= sizeof(s64[2]);
	s64 parts[2] = {}, seconds, fraction;

	memcpy(parts, given->data, min(given->size, sizeof(parts)));
	seconds = is_wide ? parts[0] : (s32)parts[0];
	fraction = is_wide ? parts[1] : parts[0] >> 32;
	if (seconds >= 0 && (u64)fraction < (is_micro ? NSEC_PER_SEC / 1000 : NSEC_PER_SEC))
		text_printf(sink_word_begin(sink), "%lld.%0*lld", seconds, is_micro ? 6 : 9,
			    fraction);
	else
		text_printf(sink_word_begin(sink), "invalid:%lld:%lld", seconds, fraction);
	sink_word_end(sink);
}

static bool parse_char(const char *word, u64 *value)
{
	*value = (u8)word[0];
	return strlen(word) == 1;
}

static bool parse_ip4(const char *word, u64 *value)
{
	*value = 0;
	return inet_pton(AF_INET, word, value) == 1;
}

static bool parse_dev(const char *word, u64 *value)
{
	char *end;
	u64 major = strtoull(word, &end, 10), minor;

	if (!isdigit((u8)word[0]) || end[0] != ':' || !isdigit((u8)end[1]))
		return false;
	minor = strtoull(end + 1, &end, 10);
	*value = major << MINOR_BITS | minor;
	return !*end && !(major >> (32 - MINOR_BITS)) && !(minor >> MINOR_BITS);
}

static bool parse_open_flags(const char *word, u64 *value)
{
	return names_parse(&name_sets[NAMES_OPEN].names, word, value);
}

#define DECLARED_BIG_ENDIAN (TYPE_DECIMAL | TYPE_BIG_ENDIAN | TYPE_DECLARED)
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
	{ "float", SHAPE_COPY, 4, 0, print_float, NULL, 0 },
	{ "double", SHAPE_COPY, 8, 0, print_float, NULL, 0 },
	{ "ns", SHAPE_INTEGER, 0, TYPE_DURATION, NULL, NULL, 0 },
	{ "char", SHAPE_INTEGER, 1, TYPE_IN_NEWER_KERNEL, print_char, parse_char, 0 },
	{ "symbol", SHAPE_INTEGER, 8, TYPE_KERNEL_SYMBOL | TYPE_IN_KERNEL, print_symbol, NULL, 0 },
	{ "symstr", SHAPE_INTEGER, 8, TYPE_KERNEL_SYMBOL, print_symstr, NULL, 0 },
	{ "usymbol", SHAPE_INTEGER, 8, TYPE_USER_SYMBOL, print_usymbol, NULL, 0 },
	{ "errno", SHAPE_INTEGER, 0, TYPE_SIGNED, print_errno, errno_parse, 0 },
	{ "signal", SHAPE_INTEGER, 0, TYPE_SIGNED, print_signal, signal_parse, 0 },
	{ "dev", SHAPE_INTEGER, 4, 0, print_dev, parse_dev, 0 },
	{ "ip4", SHAPE_INTEGER, 4, 0, print_ip, parse_ip4, 0 },
	{ "ip6", SHAPE_INTEGER, 1, 0, print_ip, NULL, 16 },
	{ "be16", SHAPE_INTEGER, 2, TYPE_DECIMAL | TYPE_BIG_ENDIAN, print_decimal, NULL, 0 },
	{ "be32", SHAPE_INTEGER, 4, TYPE_DECIMAL | TYPE_BIG_ENDIAN, print_decimal, NULL, 0 },
	{ "be64", SHAPE_INTEGER, 8, TYPE_DECIMAL | TYPE_BIG_ENDIAN, print_decimal, NULL, 0 },
	{ "octal", SHAPE_INTEGER, 0, 0, print_octal, NULL, 0 },
	{ "oflags", SHAPE_INTEGER, 4, 0, print_open_flags, parse_open_flags, 0 },
	{ "fd", SHAPE_INTEGER, 4, TYPE_SIGNED | TYPE_DESCRIPTOR, print_descriptor, NULL, 0 },
	{ "syscall", SHAPE_INTEGER, 4, TYPE_SIGNED | TYPE_SYSCALL_NUMBER, print_syscall,
	  syscall_common_parse, 0 },
	{ "sockaddr", SHAPE_STRUCT, 0, TYPE_SOCKET_ADDRESS, print_sockaddr, NULL, 0 },
	{ "timespec", SHAPE_STRUCT, 0, 0, print_time, NULL, 0 },
	{ "string", SHAPE_STRING, 0, 0, NULL, NULL, 0 },
	{ "ustring", SHAPE_STRING, 0, TYPE_USER_MEMORY, NULL, NULL, 0 },
	{ "%pd", SHAPE_STRING, 0, TYPE_DENTRY_NAME, NULL, NULL, 0 },
	{ "%pD", SHAPE_STRING, 0, TYPE_DENTRY_NAME | TYPE_OF_FILE, NULL, NULL, 0 },
	{ "bytes", SHAPE_BYTES, 0, 0, NULL, NULL, 0 },
	{ "argv", SHAPE_ARGV, 0, 0, NULL, NULL, 0 },
	{ "path", SHAPE_PATH, 0, 0, NULL, NULL, 0 },
	{ "socket", SHAPE_PATH, 0, TYPE_SOCKET, print_word, NULL, 0 },
	{ "packet", SHAPE_PATH, 0, TYPE_PACKET, print_word, NULL, 0 },
	{ "demangled", SHAPE_STRING, 0, TYPE_DEMANGLES, NULL, NULL, 0 },
	{ "offsets", SHAPE_STRING, 0, TYPE_FRAME_OFFSETS, NULL, NULL, 0 },
	{ "lines", SHAPE_STRING, 0, TYPE_FRAME_LINES, NULL, NULL, 0 },
	{},
};

const struct type type_chars = { .name = "string", .shape = SHAPE_CHARS };
const struct type type_whole = { .name = "struct", .shape = SHAPE_COPY, .size = 1 };
const struct type type_kstack = { .name = "stack", .shape = SHAPE_KSTACK };
const struct type type_ustack = { .name = "stack", .shape = SHAPE_USTACK };
const struct type type_tree = { .name = "tree", .shape = SHAPE_TREE, .flags = TYPE_KERNEL_SYMBOL };
const struct type type_timeval = { "timeval", SHAPE_STRUCT, .print = print_time };
const struct type type_file = { .name = "path", .shape = SHAPE_PATH, .flags = TYPE_OF_FILE };
const struct type type_socket_descriptor = { "socket", .size = 4,
					     TYPE_SIGNED | TYPE_DESCRIPTOR | TYPE_SOCKET,
					     print_descriptor };
const struct type cgroup_types[CGROUP_NAMES] = {
	{ "container", SHAPE_INTEGER, 8, TYPE_CGROUP_NAME, print_cgroup_name, NULL, 0 },
	{ "unit", SHAPE_INTEGER, 8, TYPE_CGROUP_NAME, print_cgroup_name, NULL, 0 },
	{ "path", SHAPE_INTEGER, 8, TYPE_CGROUP_NAME, print_cgroup_name, NULL, 0 },
};
const struct type type_error_pointer = { "errno", .size = 8, TYPE_SIGNED, print_errno,
					 errno_parse };
const struct type type_caller = { "caller", .size = 8, TYPE_KERNEL_SYMBOL, caller_print };
const struct type type_user_caller = { "caller", .size = 8, TYPE_USER_SYMBOL, caller_print };
const struct type type_function = { "function", .size = 8, TYPE_KERNEL_SYMBOL | TYPE_NO_OFFSET,
				    print_function };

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

const struct type *type_declared(const char *name)
{
	static const struct type declared[] = {
		{ "be16", SHAPE_INTEGER, 2, DECLARED_BIG_ENDIAN, print_decimal, NULL, 0 },
		{ "be32", SHAPE_INTEGER, 4, DECLARED_BIG_ENDIAN, print_decimal, NULL, 0 },
		{ "be64", SHAPE_INTEGER, 8, DECLARED_BIG_ENDIAN, print_decimal, NULL, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(declared); i++)
		if (streq(skip_prefix(name, "__") ?: "", declared[i].name))
			return &declared[i];
	return NULL;
}
