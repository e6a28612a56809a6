// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <sys/stat.h>

#include "base/limits.h"
#include "base/text.h"
#include "process/jit.h"
#include "process/process.h"

/* In /proc/PID/stat, counted from the process's name. */
#define START_TIME_COLUMN 20
/* A file's times lag behind the clock by a few ticks. */
#define STAMP_LAG_NS (100 * NSEC_PER_MSEC)

/* The last number on that line of a process's status. */
static long status_number(const char *status, const char *key)
{
	const char *line = strstr(status, key);
	const char *tab = line ? memrchr(line, '\t', strchrnul(line + 1, '\n') - line) : NULL;

	return tab ? strtol(tab, NULL, 10) : 0;
}

static bool process_describe(pid_t pid, struct jit_process *out)
{
	struct text text = {};
	const char *at = proc_read(pid, "stat", &text) ? NULL : strrchr(text_string(&text), ')');
	u64 age_ns = 0, now = now_ns();
	bool lives;

	for (int i = 0; at && i < START_TIME_COLUMN; i++)
		at = strchr(at + 1, ' ');
	if (at)
		age_ns = clock_ns(CLOCK_BOOTTIME) -
			 strtoull(at, NULL, 10) * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
	text.length = 0;
	/* A zombie has no memory, and no root to look under. */
	lives = at && !proc_read(pid, "status", &text) && strstr(text_string(&text), "\nVmSize:");
	if (lives)
		*out = (struct jit_process){ (pid_t)status_number(text.data, "\nNSpid:") ?: pid,
					     status_number(text.data, "\nUid:"),
					     now - min(age_ns, now) };
	text_free(&text);
	return lives;
}

int jit_list_open(pid_t pid, u64 mapped_ns, struct jit_process *known)
{
	struct diag ignored;
	struct stat st;
	char path[80];
	int fd = -1;

	if (process_describe(pid, known)) {
		snprintf(path, sizeof(path), "/proc/%d/root/tmp/perf-%d.map", pid, known->own_pid);
		fd = regular_file_open(path, &ignored);
	} else if (!known->own_pid) {
		*known = (struct jit_process){ pid, 0, mapped_ns };
	}
	if (fd < 0 && known->own_pid == pid) {
		snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
		fd = regular_file_open(path, &ignored);
	}
	if (fd < 0 || fstat(fd, &st) || (st.st_uid && st.st_uid != known->user) ||
	    stamp_time(&st.st_mtim) + STAMP_LAG_NS < known->started_ns)
		fd_close(&fd);
	return fd;
}

/* "START SIZE NAME", in hexadecimal. */
static int line_add(struct binary *b, const char *line)
{
	char *rest;
	u64 start = strtoull(line, &rest, 16), size = strtoull(rest, &rest, 16);
	struct binary_symbol *symbol;

	if (!size || size != (u32)size || *rest != ' ' || !rest[1] ||
	    strlen(rest + 1) > LIMIT_SYMBOL)
		return 0;
	symbol = vec_push(&b->symbols);
	if (!symbol)
		return -ENOMEM;
	*symbol = (struct binary_symbol){ .offset = start, .size = size, .name = rest + 1 };
	return 0;
}

/* The list does not say when an address was used again, so such code gets no name at all. */
static void contested_drop(struct binary *b)
{
	struct binary_symbol *symbols = b->symbols.items;
	size_t kept = 0;

	for (size_t first = 0, next; first < b->symbols.count; first = next) {
		u64 end = symbols[first].offset + symbols[first].size;
		bool agree = true;

		for (next = first + 1; next < b->symbols.count && symbols[next].offset < end;
		     next++) {
			agree &= streq(symbols[next].name, symbols[first].name);
			end = max(end, symbols[next].offset + symbols[next].size);
		}
		if (agree)
			symbols[kept++] = symbols[first];
	}
	b->symbols.count = kept;
}

int jit_list_read(struct binary *b, int fd, size_t room)
{
	struct binary_names *names = vec_push(&b->names);
	struct stat st;
	char *data, *end;

	if (!names || fstat(fd, &st) || (size_t)st.st_size >= room)
		return -ENOMEM;
	data = budget_realloc(NULL, 0, st.st_size + 1);
	if (!data)
		return -ENOMEM;
	*names = (struct binary_names){ data, st.st_size + 1 };
	if (pread(fd, data, st.st_size, 0) != st.st_size)
		return -EIO;
	data[st.st_size] = '\0';
	/* A last line with no end is still being written. */
	for (; (end = strchr(data, '\n')); data = end + 1) {
		*end = '\0';
		if (line_add(b, data) || binary_bytes(b) > room)
			return -ENOMEM;
	}
	binary_sort(b);
	contested_drop(b);
	return 0;
}
