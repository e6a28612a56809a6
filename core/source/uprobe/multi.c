// SPDX-License-Identifier: GPL-2.0-only
/*
 * Many sites in one link. A link runs one program, and each site has its own, so the link's looks
 * that up by the site's cookie and jumps to it.
 */
#include <bpf/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "kernel/system.h"
#include "source/uprobe/file.h"

#define LINK_RETURN 1

/* As union bpf_attr has it from Linux 6.6, which older libbpfs do not know. */
struct link_request {
	u32 program_fd, target_fd, attach_type, flags;
	u64 path, offsets, semaphores, cookies;
	u32 count, uprobe_flags, pid, unused;
};

/* The sites at which one of the two programs of each attachment goes in. */
struct joining {
	const struct resolution *resolution;
	bool of_entries;
	int dispatcher_fd;
	size_t count;
	u64 *offsets, *semaphores, *cookies;
	bool any_works;
	int refusal;
};

/* The first attachment holds the links of them all. */
static struct attachment *holder_of(const struct joining *j)
{
	return j->resolution->attachments[0];
}

static int dispatcher_load(int programs_fd, struct diag *d)
{
	const struct program_kind kind = { "tracefs_sites", BPF_PROG_TYPE_KPROBE,
					   .attach_type = ATTACH_UPROBE_MULTI };
	struct code c = {};

	alu(&c, BPF_MOV, R6, R1);
	call(&c, BPF_FUNC_get_attach_cookie);
	alu(&c, BPF_MOV, R1, R6);
	map_handle(&c, R2, programs_fd);
	alu(&c, BPF_MOV, R3, R0);
	call(&c, BPF_FUNC_tail_call);
	leave(&c, 0);
	return code_load(&c, &kind, d);
}

static int link_create(const struct joining *j, size_t first, size_t count)
{
	char path[32];
	struct link_request request = {
		.program_fd = j->dispatcher_fd,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (u64)path,
		.offsets = (u64)(j->offsets + first),
		.semaphores = (u64)(j->semaphores + first),
		.cookies = (u64)(j->cookies + first),
		.count = count,
		.uprobe_flags = holder_of(j)->def->is_return && !j->of_entries ? LINK_RETURN : 0,
	};
	int fd;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", j->resolution->file.fd);
	fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
	return fd < 0 ? -errno : fd;
}

/* One instruction that the kernel cannot probe fails a whole link, so that is tried in halves. */
static int sites_link(struct joining *j, size_t first, size_t count)
{
	int ret = link_add(holder_of(j), link_create(j, first, count));

	j->any_works |= !ret;
	if (!ret || ret == -ENOMEM || ret == -EMFILE)
		return ret;
	if (count > 1)
		return sites_link(j, first, count / 2) ?:
			       sites_link(j, first + count / 2, count - count / 2);
	j->refusal = ret;
	j->resolution->attachments[j->cookies[first]]->refusal = "the kernel refused the uprobe";
	return 0;
}

static int sites_gather(struct joining *j, int programs_fd)
{
	for (u32 i = 0; i < j->resolution->attachment_count; i++) {
		const struct attachment *a = j->resolution->attachments[i];
		int fd = j->of_entries ? a->entry_fd : a->main_fd;

		if (a->refusal || fd < 0)
			continue;
		if (bpf_map_update_elem(programs_fd, &i, &fd, 0))
			return -errno;
		j->offsets[j->count] = a->sites[0].id;
		j->semaphores[j->count] = a->sites[0].semaphore;
		j->cookies[j->count++] = i;
	}
	return 0;
}

static int programs_attach(struct joining j, struct diag *d)
{
	int programs_fd = map_create(BPF_MAP_TYPE_PROG_ARRAY, "tracefs_sites", sizeof(u32),
				     sizeof(u32), j.resolution->attachment_count, 0, d);
	/* The kernel empties such a map once no descriptor is left for it. */
	int ret = link_add(holder_of(&j), programs_fd);

	if (!ret)
		ret = sites_gather(&j, programs_fd);
	if (!ret && j.count) {
		j.dispatcher_fd = dispatcher_load(programs_fd, d);
		if (j.dispatcher_fd < 0)
			return j.dispatcher_fd;
		ret = sites_link(&j, 0, j.count);
		close(j.dispatcher_fd);
	}
	if (!ret && !j.any_works)
		ret = j.refusal;
	return ret ? system_refused(d, ret, "the kernel refused the uprobe") : 0;
}

int uprobes_attach_all(const struct arming *arming, struct diag *d)
{
	struct joining j = { .resolution = arming->resolution };
	size_t count = j.resolution->attachment_count;
	int ret;

	if (!container_of(holder_of(&j), struct uprobe, attachment)->joins_others)
		return 0;
	j.offsets = calloc(3 * count, sizeof(u64));
	if (!j.offsets)
		return diag_no_memory(d);
	j.semaphores = j.offsets + count;
	j.cookies = j.semaphores + count;
	/* The entries first, so that every return that is seen has had its own. */
	j.of_entries = true;
	ret = holder_of(&j)->def->is_return ? programs_attach(j, d) : 0;
	j.of_entries = false;
	if (!ret)
		ret = programs_attach(j, d);
	free(j.offsets);
	return ret;
}
