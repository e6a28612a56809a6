// SPDX-License-Identifier: GPL-2.0-only
/* The names that a JIT compiler lists in /tmp/perf-PID.map. Only an inspector reads them. */
#include "kernel/ksyms.h"
#include "process/opened.h"
#include "process/process.h"

#define LIST_PATH "/tmp/perf-%d.map"
/* The start time is this many columns after the process's name in /proc/PID/stat. */
#define START_TIME_COLUMN 20
/* A file's times lag behind the clock by a few ticks. */
#define STAMP_LAG_NS (100 * NSEC_PER_MSEC)

/* Returns false, and changes nothing, if the process has ended. */
static bool process_describe(pid_t pid, struct jit_process *out)
{
	struct text text __cleanup(text_free) = {};
	const char *at = proc_read(pid, "stat", &text) ? NULL : strrchr(text.data, ')');
	u64 age_ns, now = now_ns();

	for (int i = 0; at && i < START_TIME_COLUMN; i++)
		at = strchr(at + 1, ' ');
	if (!at)
		return false;
	age_ns = clock_ns(CLOCK_BOOTTIME) -
		 strtoull(at, NULL, 10) * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
	text.length = 0;
	/* A zombie has no memory, and no root to look under. */
	if (proc_read(pid, "status", &text) || !strstr(text.data, "\nVmSize:"))
		return false;
	*out = (struct jit_process){ (pid_t)status_number(text.data, "\nNSpid:") ?: pid,
				     status_number(text.data, "\nUid:"), now - min(age_ns, now),
				     .has_had_list = out->has_had_list };
	if (!proc_read(pid, "maps", &text) && strstr(text.data, "/libjvm.so"))
		out->runtime = RUNTIME_JAVA;
	else if (strstr(text_string(&text), "/node\n") || strstr(text_string(&text), "/libnode.so"))
		out->runtime = RUNTIME_NODE;
	return true;
}

int jit_list_open(pid_t pid, u64 mapped_ns, struct jit_process *known)
{
	struct stat st;
	struct diag d;
	int fd = -1;

	known->has_ended = !process_describe(pid, known);
	if (!known->has_ended)
		fd = regular_file_open(path_format("/proc/%d/root" LIST_PATH, pid, known->own_pid),
				       &d);
	else if (!known->own_pid)
		*known = (struct jit_process){ pid, 0, mapped_ns, .has_ended = true };
	if (fd < 0 && known->own_pid == pid)
		fd = regular_file_open(path_format(LIST_PATH, pid), &d);
	if (fd < 0 || fstat(fd, &st) || (st.st_uid && st.st_uid != known->user) ||
	    stamp_time(&st.st_mtim) + STAMP_LAG_NS < known->started_ns)
		fd_close(&fd);
	known->has_had_list |= fd >= 0;
	return fd;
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

/* Each line is "START SIZE NAME", and its numbers are hexadecimal. */
int jit_list_read(struct binary *b, int fd, size_t max_bytes)
{
	struct stat st;
	char *data, *end;

	if (fstat(fd, &st) || (size_t)st.st_size >= max_bytes)
		return -ENOMEM;
	data = b->names.items = budget_realloc(NULL, 0, st.st_size + 1);
	if (!data)
		return -ENOMEM;
	b->names.count = b->names.bytes = st.st_size + 1;
	if (pread(fd, data, st.st_size, 0) != st.st_size)
		return -EIO;
	data[st.st_size] = '\0';
	/* A last line with no newline is still being written. */
	for (; (end = strchr(data, '\n')); data = end + 1) {
		u64 start, size;

		*end = '\0';
		start = strtoull(data, &data, 16);
		size = strtoull(data, &data, 16);
		if (!size || size != (u32)size || *data != ' ' || !data[1] ||
		    end - data > LIMIT_SYMBOL + 1)
			continue;
		if (vec_add(&b->symbols, (struct binary_symbol){ start, size, .name = data + 1 }) ||
		    binary_bytes(b) > max_bytes)
			return -ENOMEM;
	}
	vec_sort(&b->symbols, by_leading_address);
	overlaps_drop(b);
	return 0;
}
