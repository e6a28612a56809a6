// SPDX-License-Identifier: GPL-2.0-only
/* Several sources share these ways to attach. */
#include <sys/ioctl.h>

#include "kernel/system.h"
#include "source/source.h"
#include "base/limits.h"

int link_add(struct attachment *a, int fd)
{
	if (fd < 0)
		return fd;
	if (!vec_add(&a->links, fd))
		return 0;
	close(fd);
	return -ENOMEM;
}

int perf_program_set(int fd, int program_fd)
{
	int error;

	if (fd < 0 || !ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd))
		return fd;
	error = errno;
	close(fd);
	return -error;
}

/* Opens the event disabled, which is enough for its program to run. */
static int perf_attach(struct attachment *a, int id, int program_fd)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .config = id, .disabled = 1 };

	return link_add(a, perf_program_set(perf_open_anywhere(&attr), program_fd));
}

int event_attach(struct attachment *a, int id, int program_fd)
{
	int ret = 0;

	if (id < 0)
		return id;
	/*
	 * Until the main program is attached, nothing clears what the user's program leaves. The
	 * reset program keeps such leftovers from the next hit of any probe with a "run".
	 */
	if (a->run_fd >= 0 && program_fd == a->main_fd)
		ret = perf_attach(a, id, a->reset_fd) ?: perf_attach(a, id, a->run_fd);
	return ret ?: perf_attach(a, id, program_fd);
}

int attach_refused(struct diag *d, int error, const char *what)
{
	if (error != -E2BIG)
		return system_refused(d, error, what);
	return diag_fail(d, E2BIG, 0,
			 "%s: it has the kernel's limit of %d programs already, "
			 "from all tracers together",
			 what, LIMIT_EVENT_PROGRAMS);
}
