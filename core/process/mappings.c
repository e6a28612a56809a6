// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "kernel/system.h"
#include "process/mappings.h"

#define DATA_SIZE (256UL << 10)
#define DELETED " (deleted)"

struct mappings {
	struct watch watch;
	struct usyms *usyms;
	void (*overflowed)(void *context);
	void *context;
	bool has_gap;
	struct charge charge;
	vec(int) fds;
	vec(struct buffer {
		int fd;
		struct perf_event_mmap_page *page;
	}) buffers;
};

/* Each ends with its time, which is all that sample_type asks for. */
union report {
	struct perf_event_header header;
	struct {
		struct perf_event_header header;
		u32 pid, tid;
		u64 start, size, offset;
		u32 major, minor;
		u64 inode, generation;
		u32 protection, flags;
		char path[];
	} map;
	struct {
		struct perf_event_header header;
		u32 pid, parent, tid, parent_tid;
	} task;
	u64 words[(PATH_MAX + 256) / sizeof(u64)];
};

/* The kernel adds it to the path of such a file. */
static const char *deleted_cut(char *path)
{
	char *mark = strstr(path, DELETED);

	if (mark && streq(mark, DELETED))
		*mark = '\0';
	return path;
}

static void maps_line_add(struct usyms *u, pid_t pid, u64 time_ns, char *line)
{
	struct mapping m = { .time_ns = time_ns };
	char *column[5];

	line[strcspn(line, "\n")] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(column); i++)
		column[i] = strsep(&line, " ");
	if (!line || !strchr(column[1], 'x'))
		return;
	m.start = strtoull(column[0], &column[0], 16);
	m.size = strtoull(column[0] + 1, NULL, 16) - m.start;
	m.offset = strtoull(column[2], NULL, 16);
	m.device = strtoull(column[3], &column[3], 16);
	m.device = makedev(m.device, strtoull(column[3] + 1, NULL, 16));
	m.inode = strtoull(column[4], NULL, 10);
	m.path = deleted_cut(line + strspn(line, " "));
	usyms_mapped(u, pid, &m);
}

void mappings_scan(struct usyms *u, pid_t pid)
{
	char path[64], *line = NULL;
	u64 time_ns = now_ns();
	size_t size = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "re");
	if (!maps)
		return;
	/* What was known of that pid may be of another process. */
	usyms_executed(u, pid, time_ns);
	while (getline(&line, &size, maps) > 0)
		maps_line_add(u, pid, time_ns, line);
	free(line);
	fclose(maps);
}

static void report_apply(struct usyms *usyms, union report *r, u64 time_ns)
{
	pid_t pid = (pid_t)r->task.pid;

	/* It is outside the daemon's pid namespace. */
	if (!pid)
		return;
	if (r->header.type == PERF_RECORD_MMAP2)
		usyms_mapped(usyms, pid,
			     &(struct mapping){ time_ns, r->map.start, r->map.size, r->map.offset,
						r->map.inode, deleted_cut(r->map.path),
						makedev(r->map.major, r->map.minor) });
	else if (r->header.type == PERF_RECORD_COMM &&
		 (r->header.misc & PERF_RECORD_MISC_COMM_EXEC))
		usyms_executed(usyms, pid, time_ns);
	else if (r->header.type == PERF_RECORD_FORK && r->task.pid == r->task.tid)
		usyms_forked(usyms, pid, (pid_t)r->task.parent, time_ns);
	else if (r->header.type == PERF_RECORD_EXIT && r->task.pid == r->task.tid)
		usyms_exited(usyms, pid);
}

static void buffer_drain(struct mappings *m, struct perf_event_mmap_page *page)
{
	const u8 *data = (u8 *)page + page->data_offset;
	u64 head = load_acquire(&page->data_head), start = page->data_tail, time_ns = 0;
	union report report;

	for (u64 tail = start, size; tail < head; tail += size) {
		size_t at = tail % DATA_SIZE, first;

		size = ((const struct perf_event_header *)(data + at))->size;
		if (size < sizeof(u64) || size > sizeof(report))
			break;
		first = min(size, DATA_SIZE - at);
		memcpy(mempcpy(&report, data + at, first), data, size - first);
		time_ns = report.words[size / sizeof(u64) - 1];
		report_apply(m->usyms, &report, time_ns);
	}
	store_release(&page->data_tail, head);
	/* The kernel tells of a loss only with its next report, which may be too late. */
	if (load_acquire(&page->data_head) - start < DATA_SIZE - sizeof(report))
		return;
	usyms_lost(m->usyms, time_ns);
	m->has_gap = true;
	m->overflowed(m->context);
}

void mappings_drain(struct mappings *m)
{
	if (m)
		vec_for_each(buffer, &m->buffers)
			buffer_drain(m, buffer->page);
}

static void mappings_ready(struct watch *watch)
{
	mappings_drain(container_of(watch, struct mappings, watch));
}

static int event_open(struct mappings *m, pid_t tid, int cpu, bool reports)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.mmap = reports,
		.mmap2 = reports,
		.comm = reports,
		.comm_exec = reports,
		.task = reports,
		.inherit = tid > 0,
		.watermark = 1,
		.wakeup_watermark = DATA_SIZE / 4,
	};
	int *fd = vec_push(&m->fds);

	return fd ? *fd = perf_open(&attr, tid, cpu) : -ENOMEM;
}

static int cpu_open(struct mappings *m, int cpu, const pid_list *threads)
{
	int fd = event_open(m, -1, cpu, !threads);
	struct buffer *buffer;
	void *page;

	if (fd < 0)
		return fd;
	if (!charge_take(&m->charge, DATA_SIZE, CLAIM_PASSING))
		return -ENOMEM;
	page = mmap(NULL, DATA_SIZE + getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED)
		return -errno;
	buffer = vec_push(&m->buffers);
	if (!buffer) {
		munmap(page, DATA_SIZE + getpagesize());
		return -ENOMEM;
	}
	*buffer = (struct buffer){ fd, page };
	for (size_t i = 0; threads && i < threads->count; i++) {
		int own = event_open(m, threads->items[i], cpu, true);

		if (own < 0 && own != -ESRCH)
			return own;
		if (own >= 0 && ioctl(own, PERF_EVENT_IOC_SET_OUTPUT, fd))
			return -errno;
	}
	return 0;
}

int mappings_open(struct usyms *usyms, const pid_list *only, const bool *online, int cpu_count,
		  struct mappings **out, struct diag *d)
{
	struct mappings *m = calloc(1, sizeof(*m));
	pid_list threads = {}, all = {};
	int ret = 0;

	if (!m)
		return diag_no_memory(d);
	*m = (struct mappings){ .watch.ready = mappings_ready, .usyms = usyms };
	for (size_t i = 0; only && i < only->count; i++)
		process_threads(only->items[i], &threads);
	for (int cpu = 0; !ret && cpu < cpu_count; cpu++)
		ret = online[cpu] ? cpu_open(m, cpu, only ? &threads : NULL) : 0;
	usyms_sweep(usyms);
	/* Only now, so that no mapping falls between the two. */
	if (!ret && !only)
		ret = processes_list(&all);
	vec_for_each(pid, only ?: &all)
		if (!ret)
			mappings_scan(usyms, *pid);
	vec_free(&threads);
	vec_free(&all);
	if (ret) {
		mappings_free(m);
		return system_refused(d, ret, "cannot follow the mappings that $ustack needs");
	}
	*out = m;
	return 0;
}

void mappings_watch(struct mappings *m, int epoll_fd, void (*overflowed)(void *context),
		    void *context)
{
	m->overflowed = overflowed;
	m->context = context;
	vec_for_each(buffer, &m->buffers)
		watch_add(epoll_fd, buffer->fd, EPOLLIN | EPOLLET, &m->watch);
}

bool mappings_have_gap(const struct mappings *m)
{
	return m && m->has_gap;
}

void mappings_unwatch(struct mappings *m, int epoll_fd)
{
	vec_for_each(buffer, &m->buffers)
		epoll_ctl(epoll_fd, EPOLL_CTL_DEL, buffer->fd, NULL);
	mappings_drain(m);
}

void mappings_free(struct mappings *m)
{
	if (!m)
		return;
	vec_for_each(buffer, &m->buffers)
		munmap(buffer->page, DATA_SIZE + getpagesize());
	vec_for_each(fd, &m->fds)
		fd_close(fd);
	vec_free(&m->buffers);
	vec_free(&m->fds);
	charge_release(&m->charge);
	free(m);
}
