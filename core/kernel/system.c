// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "kernel/system.h"
#include "base/number.h"

int system_read_start(const char *path, char *out, size_t size)
{
	int fd __cleanup(fd_close) = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? -1 : read(fd, out, size - 1);

	out[max(got, 0)] = '\0';
	return got < 0 ? -errno : 0;
}

long system_number(const char *path)
{
	char text[32];

	return system_read_start(path, text, sizeof(text)) ?: strtol(text, NULL, 0);
}

u64 inode_at(int dir_fd, const char *path)
{
	struct stat st;

	return fstatat(dir_fd, path, &st, AT_EMPTY_PATH) ? 0 : st.st_ino;
}

const char *system_lockdown(void)
{
	char text[64];

	system_read_start("/sys/kernel/security/lockdown", text, sizeof(text));
	if (strstr(text, "[integrity]"))
		return "integrity";
	return strstr(text, "[confidentiality]") ? "confidentiality" : NULL;
}

int system_refused(struct diag *d, int error, const char *what)
{
	const char *lockdown = system_lockdown();

	diag_set_errno(d, error, "%s", what);
	if (d->code == EMFILE)
		diag_append(d, "; raise the daemon's limit on descriptors (ulimit -n)");
	/* Lockdown can give any errno, since the verifier just denies knowing the helpers. */
	else if (lockdown && streq(lockdown, "confidentiality"))
		diag_append(d, "; the kernel is in lockdown, which forbids tracing; "
			       "boot with lockdown=integrity or none");
	else if (d->code == EPERM || d->code == EACCES)
		diag_append(d,
			    "; the kernel's policy forbids it, or root lacks CAP_SYS_ADMIN here");
	return diag_code(d);
}

/* Reads a list such as "0-3,8". Returns the highest number plus one. */
static int cpu_list_read(const char *path, bool *set, int count)
{
	struct text text __cleanup(text_free) = {};
	int ret = text_read_file(&text, AT_FDCWD, path);
	const char *list = text.data;
	u64 first, last;

	while (ret >= 0 && cpu_range_next(&list, &first, &last)) {
		for (u64 cpu = first; cpu <= last && cpu < (u64)count; cpu++)
			set[cpu] = true;
		ret = (int)last + 1;
	}
	return ret;
}

int cpus_possible(void)
{
	return cpu_list_read("/sys/devices/system/cpu/possible", NULL, 0) ?: -ENODEV;
}

int cpus_online(bool *online, int count)
{
	int ret;

	memset(online, 0, count * sizeof(*online));
	ret = cpu_list_read("/sys/devices/system/cpu/online", online, count);
	return min(ret, 0);
}

int perf_open(struct perf_event_attr *attr, pid_t pid, int cpu)
{
	long fd;

	attr->size = sizeof(*attr);
	fd = syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : (int)fd;
}

/*
 * When it switches between related tasks, the kernel swaps their inherited events, and each event
 * goes on naming its first task to the uprobe's filter. One task's exit would then end another's
 * hits. An event that samples its own count is never swapped, and can be inherited from Linux 6.12.
 */
int perf_open_inherited(u32 type, u64 config, pid_t tid)
{
	struct perf_event_attr attr = { .type = type,
					.config = config,
					.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID,
					.disabled = 1,
					.inherit = 1 };

	return perf_open(&attr, tid, -1);
}

int perf_open_anywhere(struct perf_event_attr *attr)
{
	return perf_open(attr, -1, sched_getcpu());
}

int iterator_open(int program, const struct bpf_link_create_opts *options)
{
	int link __cleanup(fd_close) = bpf_link_create(program, 0, BPF_TRACE_ITER, options);

	return link < 0 ? link : bpf_iter_create(link);
}

/* The kernel ends each update of a map of maps by waiting for the programs that are running. */
static bool map_of_maps_update(void)
{
	int inner __cleanup(fd_close) =
		bpf_map_create(BPF_MAP_TYPE_ARRAY, "tracefs_wait", 4, 4, 1, NULL);
	LIBBPF_OPTS(bpf_map_create_opts, options, .inner_map_fd = inner);
	int outer __cleanup(fd_close) =
		bpf_map_create(BPF_MAP_TYPE_ARRAY_OF_MAPS, "tracefs_wait", 4, 4, 1, &options);

	return outer >= 0 && !bpf_map_update_elem(outer, &(u32){ 0 }, &inner, BPF_ANY);
}

/*
 * membarrier() waits for an RCU grace period, and needs no memory. With nohz_full the kernel does
 * not offer it. With one CPU online it returns at once, though a program may have been preempted.
 */
void programs_wait(void)
{
	if (sysconf(_SC_NPROCESSORS_ONLN) > 1 &&
	    !syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0))
		return;
	if (!map_of_maps_update())
		usleep(50000);
}

/* Returns the least of "least" and the limits of a cgroup and of those above it. */
static u64 cgroup_memory(u64 least, const char *root, const char *path, const char *file)
{
	for (const char *end = strchr(path, '\0'); end; end = memrchr(path, '/', end - path)) {
		long limit = system_number(
			path_format("%s%.*s/%s", root, (int)(end - path), path, file));

		if (limit > 0)
			least = min(least, (u64)limit);
	}
	return least;
}

u64 system_memory(void)
{
	u64 least = (u64)sysconf(_SC_PHYS_PAGES) * getpagesize();
	char cgroups[PATH_MAX], *line;

	system_read_start("/proc/self/cgroup", cgroups, sizeof(cgroups));
	for (char *rest = cgroups; (line = text_next_line(&rest));) {
		if (skip_prefix(line, "0::"))
			least = cgroup_memory(least, "/sys/fs/cgroup", strchr(line, '/') ?: line,
					      "memory.max");
		else if (strstr(line, ":memory:/"))
			least = cgroup_memory(least, "/sys/fs/cgroup/memory", strchr(line, '/'),
					      "memory.limit_in_bytes");
	}
	return least;
}

/* The kernel removes this folder with the CPU, even for a suspend, which sends no uevent. */
u64 cpu_generation(int cpu)
{
	return inode_at(AT_FDCWD, path_format("/sys/devices/system/cpu/cpu%d/topology", cpu));
}

void clock_offset_read(void)
{
	char offsets[128], *at = offsets + strlen("monotonic");

	/* The file is about the namespace of our children, which after unshare may not be ours. */
	if (inode_at(AT_FDCWD, "/proc/self/ns/time") !=
	    inode_at(AT_FDCWD, "/proc/self/ns/time_for_children"))
		return;
	system_read_start("/proc/self/timens_offsets", offsets, sizeof(offsets));
	if (!skip_prefix(offsets, "monotonic"))
		return;
	clock_offset_ns = strtoll(at, &at, 10) * NSEC_PER_SEC;
	clock_offset_ns += strtoll(at, NULL, 10);
}

int preemption_hold(void)
{
	int policy = sched_getscheduler(0);

	if (policy < 0 || policy == SCHED_FIFO || policy == SCHED_RR ||
	    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		return -1;
	return policy;
}

void preemption_release(int policy)
{
	if (policy >= 0)
		sched_setscheduler(0, policy, &(struct sched_param){ 0 });
}
