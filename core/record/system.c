// SPDX-License-Identifier: GPL-2.0-only
#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/un.h>

#include "base/digits.h"
#include "kernel/syscalls.h"
#include "record/flags.h"
#include "record/system.h"

/* Each function builds its word in this, and ends with word_end(). */
static struct text *word_begin(struct sink *sink)
{
	sink->scratch.length = 0;
	return &sink->scratch;
}

static void word_end(struct sink *sink)
{
	sink_word(sink, sink->scratch.data, sink->scratch.length);
}

void descriptor_print(struct sink *sink, s32 number, const char *path, size_t length)
{
	struct text *word = word_begin(sink);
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
	word_end(sink);
}

void print_descriptor(struct sink *sink, const struct field *f, u64 value)
{
	descriptor_print(sink, (s32)value, NULL, 0);
}

void print_octal(struct sink *sink, const struct field *f, u64 value)
{
	text_printf(word_begin(sink), "%#llo", value);
	word_end(sink);
}

void print_open_flags(struct sink *sink, const struct field *f, u64 value)
{
	names_print(&name_sets[NAMES_OPEN], value, size_mask(f->size), word_begin(sink));
	word_end(sink);
}

void print_syscall(struct sink *sink, const struct field *f, u64 value)
{
	const char *name = syscall_common_name(value);

	if (name)
		sink_word(sink, name, strlen(name));
	else
		sink_number(sink, value < 2 * SYSCALL_NUMBERS ? value % SYSCALL_NUMBERS : value,
			    true);
}

/* An abstract name may hold NULs, but those at its end are taken for padding. */
static void local_address_print(const char *name, size_t size, struct text *out)
{
	if (name[0]) {
		text_add(out, name, strnlen(name, size));
		return;
	}
	while (size > 1 && !name[size - 1])
		size--;
	text_puts(out, "abstract:");
	text_add(out, name + 1, size - 1);
}

void print_sockaddr(struct sink *sink, const struct field *f, u64 value)
{
	const struct bytes *given = (const void *)value;
	const size_t name_at = offsetof(struct sockaddr_un, sun_path);
	struct text *word = word_begin(sink);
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
	} else if (a.family == AF_UNIX && given->size > name_at) {
		local_address_print(given->data + name_at, given->size - name_at, word);
	} else if (!names_print(&name_sets[NAMES_FAMILY], a.family, ~0ULL, word)) {
		text_printf(word, "AF_%u", a.family);
	}
	word_end(sink);
}

/* Seconds, and a fraction of so many digits; both have half of the bytes. */
static void time_print(struct sink *sink, const struct bytes *given, int digits, s64 unit)
{
	union {
		s64 wide[2];
		s32 narrow[2];
	} parts = {};
	bool is_wide = given->size >= sizeof(parts);
	s64 seconds, fraction;

	memcpy(&parts, given->data, min(given->size, sizeof(parts)));
	seconds = is_wide ? parts.wide[0] : parts.narrow[0];
	fraction = is_wide ? parts.wide[1] : parts.narrow[1];
	if (seconds >= 0 && fraction >= 0 && fraction < unit)
		text_printf(word_begin(sink), "%lld.%0*lld", seconds, digits, fraction);
	else
		text_printf(word_begin(sink), "invalid:%lld:%lld", seconds, fraction);
	word_end(sink);
}

void print_timespec(struct sink *sink, const struct field *f, u64 value)
{
	time_print(sink, (const void *)value, 9, NSEC_PER_SEC);
}

void print_timeval(struct sink *sink, const struct field *f, u64 value)
{
	time_print(sink, (const void *)value, 6, NSEC_PER_SEC / 1000);
}
