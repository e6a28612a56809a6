// SPDX-License-Identifier: GPL-2.0-only
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "kernel/system.h"
#include "process/mappings.h"

#define DATA_SIZE (256UL << 10)
/* Rather than open more events than this, what only reports mappings follows every process. */
#define REPORTING_EVENTS_MAX 1024
#define DELETED " (deleted)"

struct mappings {
	struct watch watch;
	struct mappings_options o;
	bool has_gap;
	struct charge charge;
	vec(int) fds;
	vec(struct buffer {
		int fd;
		struct perf_event_mmap_page *page;
	}) buffers;
};

/* These are perf's records. Each ends with its time, which is all that sample_type asks for. */
union record {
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

/* Removes the suffix of a deleted file. No loader shares its mappings, so only a JIT's code is. */
static const char *path_of(char *path, bool is_shared)
{
	char *suffix = strstr(path, DELETED);

	if (suffix && streq(suffix, DELETED))
		*suffix = '\0';
	return is_shared ? ANONYMOUS_PATH : path;
}

bool maps_read(struct maps_reader *r)
{
	struct mapping *m = &r->mapping;

	if (!r->file) {
		m->time_ns = now_ns();
		r->file = fopen(path_format("/proc/%d/maps", r->pid), "re");
	}
	while (r->file && getline(&r->line, &r->size, r->file) > 0) {
		unsigned int major, minor;
		char access[5];
		int path_at;
		u64 end;

		r->line[strcspn(r->line, "\n")] = '\0';
		if (sscanf(r->line, "%llx-%llx %4s %llx %x:%x %llu %n", &m->start, &end, access,
			   &m->offset, &major, &minor, &m->inode, &path_at) != 7 ||
		    !strchr(access, 'x'))
			continue;
		m->size = end - m->start;
		m->device = makedev(major, minor);
		m->path = path_of(r->line + path_at, strchr(access, 's'));
		return true;
	}
	free(r->line);
	if (r->file)
		fclose(r->file);
	return false;
}

void mappings_scan(struct usyms *u, pid_t pid)
{
	struct maps_reader r = { .pid = pid };

	for (int i = 0; maps_read(&r); i++) {
		/* What was known about that pid may belong to an earlier process. */
		if (!i)
			usyms_began(u, pid, 0, r.mapping.time_ns);
		usyms_mapped(u, pid, &r.mapping);
	}
}

static void record_apply(const struct mappings_options *o, union record *r, u64 time_ns)
{
	pid_t pid = (pid_t)r->task.pid, parent = (pid_t)r->task.parent;
	u32 type = r->header.type;

	/*
	 * A process outside the daemon's pid namespace has the pid 0. perf reports a fork just before
	 * the child joins its parent's scope.
	 */
	if (!pid || (o->filter && !o->filter(o->context, type == PERF_RECORD_FORK ? parent : pid)))
		return;
	if (type == PERF_RECORD_MMAP2) {
		const char *path = path_of(r->map.path, r->map.flags & MAP_SHARED);
		u64 device = makedev(r->map.major, r->map.minor);
		struct mapping mapping = { time_ns,	  r->map.start,	    r->map.size,
					   r->map.offset, r->map.inode,	    path,
					   device,	  r->map.generation };

		if (o->usyms)
			usyms_mapped(o->usyms, pid, &mapping);
		else
			o->mapped(o->context, pid, &mapping);
	}
	if (!o->usyms)
		return;
	if (type == PERF_RECORD_COMM && (r->header.misc & PERF_RECORD_MISC_COMM_EXEC))
		usyms_began(o->usyms, pid, 0, time_ns);
	else if (type == PERF_RECORD_FORK && r->task.pid == r->task.tid)
		usyms_began(o->usyms, pid, parent, time_ns);
	else if (type == PERF_RECORD_EXIT && r->task.pid == r->task.tid)
		usyms_exited(o->usyms, pid);
}

static void buffer_drain(struct mappings *m, struct perf_event_mmap_page *page)
{
	const u8 *data = (u8 *)page + page->data_offset;
	u64 head = load_acquire(&page->data_head), start = page->data_tail, time_ns = 0;
	union record record;

	for (u64 tail = start, size; tail < head; tail += size) {
		size_t at = tail % DATA_SIZE, first;

		size = ((const struct perf_event_header *)(data + at))->size;
		if (size < sizeof(u64) || size > sizeof(record))
			break;
		first = min(size, DATA_SIZE - at);
		memcpy(mempcpy(&record, data + at, first), data, size - first);
		time_ns = record.words[size / sizeof(u64) - 1];
		record_apply(&m->o, &record, time_ns);
	}
	store_release(&page->data_tail, head);
	/* perf reports a loss only with its next record, so a full buffer counts as one. */
	if (load_acquire(&page->data_head) - start < DATA_SIZE - sizeof(record))
		return;
	if (m->o.usyms)
		usyms_lost(m->o.usyms, time_ns);
	m->has_gap = true;
	m->o.overflowed(m->o.context);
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

static int event_open(struct mappings *m, pid_t tid, int cpu, bool has_records)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.mmap = has_records,
		.mmap2 = has_records,
		.comm = has_records,
		.comm_exec = has_records,
		.task = has_records,
		.inherit = tid > 0,
		.watermark = 1,
		.wakeup_watermark = m->o.usyms ? DATA_SIZE / 4 : 1,
	};
	int *fd = vec_push(&m->fds);

	return fd ? *fd = perf_open(&attr, tid, cpu) : -ENOMEM;
}

/* Opens a CPU's buffer. With a list of threads, each has an event that writes into it. */
static int cpu_open(struct mappings *m, int cpu, const pid_list *threads)
{
	int fd = event_open(m, -1, cpu, !threads);
	struct buffer *b;

	if (fd < 0)
		return fd;
	if (!charge_take(&m->charge, DATA_SIZE, CLAIM_PASSING) || !(b = vec_push(&m->buffers)))
		return -ENOMEM;
	b->fd = fd;
	b->page = mmap(NULL, DATA_SIZE + getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (b->page == MAP_FAILED)
		return -errno;
	for (size_t i = 0; threads && i < threads->count; i++) {
		int own = event_open(m, threads->items[i], cpu, true);

		if (own < 0 && own != -ESRCH)
			return own;
		if (own >= 0 && ioctl(own, PERF_EVENT_IOC_SET_OUTPUT, fd))
			return -errno;
	}
	return 0;
}

int mappings_open(struct mappings_options o, const pid_list *only, const bool *online,
		  int cpu_count, struct mappings **out, struct diag *d)
{
	struct mappings *m = calloc(1, sizeof(*m));
	pid_list threads __cleanup(vec_free) = {}, all __cleanup(vec_free) = {};
	int ret = 0;

	if (!m)
		return diag_no_memory(d);
	*m = (struct mappings){ .watch.ready = mappings_ready, .o = o };
	for (size_t i = 0; only && i < only->count; i++)
		process_threads(only->items[i], &threads);
	if (!o.usyms && threads.count * cpu_count > REPORTING_EVENTS_MAX)
		only = NULL;
	for (int cpu = 0; !ret && cpu < cpu_count; cpu++)
		ret = online[cpu] ? cpu_open(m, cpu, only && !o.filter ? &threads : NULL) : 0;
	/* Scan only after the events are open, so that no mapping is missed by both. */
	if (!ret && o.usyms) {
		usyms_sweep(o.usyms);
		ret = only ? 0 : processes_list(&all);
		vec_for_each(pid, only ?: &all)
			mappings_scan(o.usyms, *pid);
	}
	if (ret) {
		mappings_free(m);
		return system_refused(d, ret, "cannot follow the mappings that $ustack needs");
	}
	*out = m;
	return 0;
}

void mappings_watch(struct mappings *m)
{
	vec_for_each(buffer, &m->buffers)
		watch_add(buffer->fd, EPOLLIN | EPOLLET, &m->watch);
}

bool mappings_have_gap(const struct mappings *m)
{
	return m && m->has_gap;
}

void mappings_unwatch(struct mappings *m)
{
	vec_for_each(buffer, &m->buffers)
		watch_remove(buffer->fd);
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
