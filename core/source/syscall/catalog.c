// SPDX-License-Identifier: GPL-2.0-only
/* Lists the system calls: those that the headers knew, and those that are newer. */
#include <dirent.h>

#include "bpf/programs.h"
#include "source/syscall/internal.h"
#include "source/words.h"

/* These calls have a function of another name in the kernel, on some processor. */
static const char *const events[][2] = {
	{ "fstat", "newfstat" },	 { "lstat", "newlstat" },
	{ "sendfile", "sendfile64" },	 { "stat", "newstat" },
	{ "umount2", "umount" },	 { "uname", "newuname" },
#ifdef __aarch64__
	{ "fadvise64", "fadvise64_64" }, { "personality", "arm64_personality" },
#endif
};

const char *call_event_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (streq(name, events[i][0]))
			return events[i][1];
	return name;
}

static bool event_is_known(const char *event)
{
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (streq(event, events[i][1]))
			return true;
	return syscall_number(ABI_NATIVE, event) >= 0;
}

/* Adds a call under the number that the struct syscall_metadata of its tracepoints has. */
static void newer_add(struct resolver *r, const char *name, struct catalog *out)
{
	struct diag ignored;
	int at = kernel_offset(r->kernel, "syscall_metadata", "syscall_nr", &ignored), number;
	char symbol[NAME_MAX];

	snprintf(symbol, sizeof(symbol), "__syscall_meta__%s", name);
	number = at < 0 ? -1 : kernel_int_peek(symbol, at);
	if (number <= 0 || number >= SYSCALL_NUMBERS - 1 || strlen(name) > LIMIT_SITE_NAME)
		return;
	if (!out->by_number[ABI_NATIVE][number])
		out->by_number[ABI_NATIVE][number] = arena_strdup(r->arena, name);
}

static int newer_find(struct resolver *r, struct catalog *out)
{
	bool wants_all = globs_match(r->def->target, UNKNOWN_CALL);
	int tracefs = kernel_tracefs(r->kernel, r->d), count;
	struct dirent **entries;

	if (tracefs < 0)
		return tracefs;
	count = scandirat(tracefs, "events/syscalls", &entries, NULL, NULL);
	if (count < 0 && errno == ENOENT)
		return remark_add(r, "note arguments have no names without CONFIG_FTRACE_SYSCALLS");
	if (count < 0)
		return diag_errno(r->d, errno, "cannot list the kernel's system calls");
	for (int i = 0; i < count; i++) {
		const char *name = skip_prefix(entries[i]->d_name, "sys_enter_");

		if (name && (wants_all || globs_match(r->def->target, name)) &&
		    !event_is_known(name))
			newer_add(r, name, out);
		free(entries[i]);
	}
	free(entries);
	return 0;
}

static int by_name(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void names_list(struct arena *arena, struct catalog *c)
{
	const char **names = arena_alloc(arena, (1 + ABIS * SYSCALL_NUMBERS) * sizeof(*names));
	size_t count = 0;

	if (!names)
		return;
	names[count++] = UNKNOWN_CALL;
	for (int abi = 0; abi < ABIS; abi++)
		for (int number = 0; number < SYSCALL_NUMBERS; number++)
			if (c->by_number[abi][number])
				names[count++] = c->by_number[abi][number];
	qsort(names, count, sizeof(*names), by_name);
	for (size_t i = 0; i < count; i++)
		if (!i || !streq(names[i], names[c->count - 1]))
			names[c->count++] = names[i];
	c->names = names;
}

int catalog_read(struct resolver *r, struct catalog *out)
{
	for (int number = 0; number < SYSCALL_NUMBERS; number++) {
		out->by_number[ABI_NATIVE][number] = syscall_name(ABI_NATIVE, number);
		out->by_number[ABI_32_BITS][number] = syscall_32_find(ABI_32_BITS, number).name;
		out->by_number[ABI_SOCKETCALL][number] =
			syscall_32_find(ABI_SOCKETCALL, number).name;
	}
	if (newer_find(r, out))
		return diag_code(r->d);
	names_list(r->arena, out);
	for (int number = 0; number < SYSCALL_NUMBERS; number++) {
		const char **native = &out->by_number[ABI_NATIVE][number];
		const char **narrow = &out->by_number[ABI_32_BITS][number];
		const char **socket = &out->by_number[ABI_SOCKETCALL][number];

		*native = *native ?: UNKNOWN_CALL;
		if (!*narrow)
			*narrow = number >= SYSCALL_FIRST_COMMON ? *native : UNKNOWN_CALL;
		*socket = *socket ?: "socketcall";
	}
	return r->arena->failed ? diag_no_memory(r->d) : 0;
}
