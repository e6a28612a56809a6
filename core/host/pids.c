// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <sys/sysmacros.h>

#include "bpf/programs.h"
#include "host/pids.h"
#include "kernel/system.h"
#include "process/process.h"

#define KERNEL_MINOR_BITS 20

static __u64 *word_of(struct pid_set *set, pid_t global)
{
	return &set->words[global / 64 % PID_WORDS];
}

static u64 bit_of(pid_t global)
{
	return 1ULL << (u32)global % 64;
}

bool pid_set_add(struct pid_set *set, pid_t global)
{
	u64 bit = bit_of(global);

	return global > 0 &&
	       !(__atomic_fetch_or(word_of(set, global), bit, __ATOMIC_SEQ_CST) & bit);
}

void pid_set_remove(struct pid_set *set, pid_t global)
{
	/* A program changes other bits of the word at each fork. */
	__sync_fetch_and_and(word_of(set, global), ~bit_of(global));
}

bool pid_set_has(struct pid_set *set, pid_t global)
{
	return global > 0 && (load_acquire(word_of(set, global)) & bit_of(global));
}

void inspectors_exclude(void *host, pid_t spawner)
{
	struct host *h = host;
	pid_t global = pid_global(h, spawner);

	fd_close(&h->spawns_fd);
	if (h->settings.self || global <= 0 || !h->maps.task.tgid)
		return;
	pid_set_add(h->maps.excluded.memory, global);
	h->spawns_fd = forks_follow(&h->maps, &h->maps.excluded, global, &(struct diag){});
}

pid_t pid_global(const struct host *h, pid_t pid)
{
	union bpf_iter_link_info which = { .task.tid = pid };
	LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &which,
		    .iter_info_len = sizeof(which));
	int iterator __cleanup(fd_close) = -1;

	if (h->global_pid_fd < 0)
		return pid;
	iterator = iterator_open(h->global_pid_fd, &options);
	if (iterator < 0 || read(iterator, &pid, sizeof(pid)) != sizeof(pid))
		return -ESRCH;
	return pid;
}

int pids_open(struct host *h, struct diag *d)
{
	char self[16] = "";
	struct stat st;

	if (readlink("/proc/self", self, sizeof(self) - 1) < 0 ||
	    strtol(self, NULL, 10) != getpid())
		return diag_fail(d, ESRCH, 0,
				 "/proc does not show this pid namespace; "
				 "mount one that does, as unshare --mount-proc would");
	if (!stat("/proc/self/ns/pid", &st) && st.st_ino != INITIAL_PID_NAMESPACE) {
		h->maps.pid_namespace.device = (u64)major(st.st_dev) << KERNEL_MINOR_BITS |
					       minor(st.st_dev);
		h->maps.pid_namespace.inode = st.st_ino;
		h->global_pid_fd = program_load_global_pid(h->kernel, d);
		if (h->global_pid_fd < 0) {
			diag_append(d, "; a daemon in a pid namespace needs that program "
				       "to know itself");
			return diag_code(d);
		}
	}
	if (!h->settings.self)
		pid_set_add(h->maps.excluded.memory, max(pid_global(h, getpid()), 1));
	return 0;
}
