// SPDX-License-Identifier: GPL-2.0-only
#include "base/limits.h"
#include "base/text.h"
#include "process/jit.h"
#include "process/process.h"

/* The start time is this many columns after the process's name in /proc/PID/stat. */
#define START_TIME_COLUMN 20
/* A file's times lag behind the clock by a few ticks. */
#define STAMP_LAG_NS (100 * NSEC_PER_MSEC)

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
					     now - min(age_ns, now),
					     .has_had_list = out->has_had_list };
	if (lives && !proc_read(pid, "maps", &text) && strstr(text_string(&text), "/libjvm.so"))
		out->runtime = RUNTIME_JAVA;
	else if (strstr(text_string(&text), "/node\n") || strstr(text_string(&text), "/libnode.so"))
		out->runtime = RUNTIME_NODE;
	out->has_ended = !lives;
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
		*known = (struct jit_process){ pid, 0, mapped_ns, .has_ended = true };
	}
	if (fd < 0 && known->own_pid == pid) {
		snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
		fd = regular_file_open(path, &ignored);
	}
	if (fd < 0 || fstat(fd, &st) || (st.st_uid && st.st_uid != known->user) ||
	    stamp_time(&st.st_mtim) + STAMP_LAG_NS < known->started_ns)
		fd_close(&fd);
	known->has_had_list |= fd >= 0;
	return fd;
}

/* Adds the symbol of a line "START SIZE NAME", whose numbers are hexadecimal. */
static int line_add(struct binary *b, const char *line)
{
	char *rest;
	u64 start = strtoull(line, &rest, 16), size = strtoull(rest, &rest, 16);

	if (!size || size != (u32)size || *rest != ' ' || !rest[1] ||
	    strlen(rest + 1) > LIMIT_SYMBOL)
		return 0;
	return vec_add(&b->symbols, (struct binary_symbol){ start, size, .name = rest + 1 });
}

/* Drops overlapping symbols whose names differ: the list does not say when each was valid. */
static void overlaps_drop(struct binary *b)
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

int jit_list_read(struct binary *b, int fd, size_t max_bytes)
{
	struct binary_names *names = vec_push(&b->names);
	struct stat st;
	char *data, *end;

	if (!names || fstat(fd, &st) || (size_t)st.st_size >= max_bytes)
		return -ENOMEM;
	data = budget_realloc(NULL, 0, st.st_size + 1);
	if (!data)
		return -ENOMEM;
	*names = (struct binary_names){ data, st.st_size + 1 };
	if (pread(fd, data, st.st_size, 0) != st.st_size)
		return -EIO;
	data[st.st_size] = '\0';
	/* A last line with no newline is still being written. */
	for (; (end = strchr(data, '\n')); data = end + 1) {
		*end = '\0';
		if (line_add(b, data) || binary_bytes(b) > max_bytes)
			return -ENOMEM;
	}
	binary_sort(b);
	overlaps_drop(b);
	return 0;
}
