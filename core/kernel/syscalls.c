// SPDX-License-Identifier: GPL-2.0-only
#include "base/base.h"
#include "kernel/syscalls.h"

/* The script list-syscalls makes these arrays. */
extern const char *const syscalls_native[];
extern const unsigned long syscalls_native_count;
#ifdef __x86_64__
extern const char *const syscalls_32[];
extern const unsigned long syscalls_32_count;
#else
/* No header of arm64 has the 32-bit numbers. */
static const char *const *const syscalls_32;
static const unsigned long syscalls_32_count;
#endif

/* These are in the order of their numbers in linux/net.h. */
static const char *const socketcalls[] = {
	NULL,	       "socket",     "bind",	"connect", "listen",  "accept",	  "getsockname",
	"getpeername", "socketpair", "send",	"recv",	   "sendto",  "recvfrom", "shutdown",
	"setsockopt",  "getsockopt", "sendmsg", "recvmsg", "accept4", "recvmmsg", "sendmmsg",
};

/* These 32-bit calls differ from a native one in more than a suffix and their words' size. */
static const struct {
	const char *name;
	struct syscall_32 as;
} odd_calls[] = {
	{ "_newselect", { .name = "select" } },
	{ "clone", { "clone", .order = "01243" } },
	{ "fadvise64_64", { "fadvise64", .paired = 1 << 2 } },
	{ "fstatat64", { .name = "newfstatat" } },
	{ "fstatfs64", { "fstatfs", .order = "02" } },
	{ "ftruncate64", { "ftruncate", .paired = 1 << 1 } },
	{ "mmap", { .name = "old_mmap" } },
	{ "mmap2", { "mmap", .in_pages = 1 << 5 } },
	{ "recv", { "recvfrom", .order = "0123--" } },
	{ "select", { .name = "old_select" } },
	{ "send", { "sendto", .order = "0123--" } },
	{ "statfs64", { "statfs", .order = "02" } },
	{ "truncate64", { "truncate", .paired = 1 << 1 } },
	{ "ugetrlimit", { .name = "getrlimit" } },
	{ "umount", { "umount2", .order = "0-" } },
	{ "waitpid", { "wait4", .order = "012-" } },
};

const char *syscall_name(enum syscall_abi abi, u64 number)
{
	if (abi == ABI_NATIVE)
		return number < syscalls_native_count ? syscalls_native[number] : NULL;
	if (abi == ABI_32_BITS)
		return number < syscalls_32_count ? syscalls_32[number] : NULL;
	return syscalls_32_count && number < ARRAY_SIZE(socketcalls) ? socketcalls[number] : NULL;
}

int syscall_number(enum syscall_abi abi, const char *name)
{
	for (int number = 0; number < SYSCALL_NUMBERS; number++) {
		const char *other = syscall_name(abi, number);

		if (other && *other == *name && streq(other, name))
			return number;
	}
	return -1;
}

/* Returns the native call of that name, with or without a suffix for wider values; or NULL. */
static const char *native_name(const char *name)
{
	static const char *const suffixes[] = { "", "_time64", "64", "32" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		int length = (int)strlen(name) - (int)strlen(suffixes[i]), number;
		char stem[64];

		if (length <= 0 || !streq(name + length, suffixes[i]))
			continue;
		snprintf(stem, sizeof(stem), "%.*s", length, name);
		number = syscall_number(ABI_NATIVE, stem);
		if (number >= 0)
			return syscall_name(ABI_NATIVE, number);
	}
	return NULL;
}

struct syscall_32 syscall_32_find(enum syscall_abi abi, u64 number)
{
	const char *name = syscall_name(abi, number);
	struct syscall_32 found = {};

	if (!name)
		return found;
	for (size_t i = 0; i < ARRAY_SIZE(odd_calls); i++)
		if (streq(name, odd_calls[i].name))
			found = odd_calls[i].as;
	if (!found.name)
		found.name = native_name(name) ?: name;
	found.has_short_times = number < SYSCALL_FIRST_COMMON && !strstr(name, "time64");
	return found;
}

static s16 distances[1 + SYSCALL_NUMBERS];

static void distances_fill(void)
{
	for (int number = 0; number < SYSCALL_FIRST_COMMON; number++) {
		const char *name = syscall_32_find(ABI_32_BITS, number).name;
		int native = name ? syscall_number(ABI_NATIVE, name) : -1;

		distances[1 + number] = (s16)(native < 0 ? SYSCALL_NUMBERS : native - number);
	}
}

const s16 *syscall_32_distances(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, distances_fill);
	return distances;
}

const char *syscall_common_name(u64 number)
{
	if (number < SYSCALL_NUMBERS)
		return syscall_name(ABI_NATIVE, number);
	return syscall_32_find(ABI_32_BITS, number - SYSCALL_NUMBERS).name;
}

bool syscall_common_parse(const char *name, u64 *number)
{
	for (*number = 0; *number < 2 * SYSCALL_NUMBERS; ++*number)
		if (streq(name, syscall_common_name(*number) ?: "") && *name)
			return true;
	return false;
}
