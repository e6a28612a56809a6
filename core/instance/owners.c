// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel keeps a socket's cgroup, but not its process. So while a probe with the action "owner"
 * is under a scope of processes, programs keep a map from that scope's sockets to their processes.
 * If the map has lacked room, a hit of a socket that is not in it counts as missed.
 */
#include <bpf/bpf.h>

#include "instance/internal.h"

static const struct follower {
	const char *routine, *function;
	enum bpf_attach_type type;
} followers[OWNER_FOLLOWERS] = {
	{ "socket_listed", "bpf_iter_task_file", BPF_TRACE_ITER },
	/* No socket may enter the map before its end would be seen. */
	{ "socket_freed", "security_sk_free", BPF_TRACE_FENTRY },
	{ "socket_cloned", "security_sk_clone", BPF_TRACE_FENTRY },
	{ "socket_accepted", "security_sock_graft", BPF_TRACE_FENTRY },
	{ "socket_created", "security_socket_post_create", BPF_TRACE_FENTRY },
};

/* Returns the descriptor of an iterator's program, or of a hook's link. */
static int follower_open(struct instance *in, const struct follower *f, struct diag *d)
{
	const struct host_maps *host = in->maps.host;
	const struct program_kind kind = { "tracefs_owners", BPF_PROG_TYPE_TRACING, f->type,
					   .attach_btf_id =
						   kernel_function_id(host->kernel, f->function) };
	struct code c = { .linkage = { host, .instance = &in->maps }, .kernel = host->kernel };
	int program __cleanup(fd_close) = -1, link;

	if (!kind.attach_btf_id)
		return diag_fail(d, EOPNOTSUPP, 0, "this kernel has no %s", f->function);
	alu(&c, BPF_MOV, R6, R1);
	/* While a task is preempted in a hook, the kernel would skip that for the CPU's others. */
	if (host->preempt_disable_id)
		call_kernel(&c, host->preempt_disable_id);
	routine(&c, f->routine, ARG_REGISTER(R6), ARG_MEMORY(in->maps.scope->pids.fd),
		ARG_MEMORY((host->mount_scope ?: in->maps.scope)->pids.fd));
	if (host->preempt_disable_id)
		call_kernel(&c, host->preempt_enable_id);
	program = program_link(&c, 0, &kind, d);
	if (program < 0 || f->type == BPF_TRACE_ITER)
		return fd_take(&program);
	link = bpf_raw_tracepoint_open(NULL, program);
	return link < 0 ? system_refused(d, link, "the kernel refused an fentry program") : link;
}

static void followers_close(struct instance *in)
{
	if (!in->owners.follower_count)
		return;
	while (in->owners.follower_count)
		close(in->owners.followers[--in->owners.follower_count]);
	map_visit(in->maps.owners_fd, sizeof(u64), sizeof(u32), NULL, NULL);
	in->maps.state->lacks_owners = false;
}

int owners_follow(struct instance *in, struct diag *d)
{
	if (!in->maps.owners_fd || in->owners.follower_count)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(followers); i++) {
		int fd = follower_open(in, &followers[i], d);

		if (fd < 0) {
			followers_close(in);
			diag_append(d, "; without that, \"owner\" cannot follow the sockets of a "
				       "process, so use the scope of a cgroup");
			return fd;
		}
		in->owners.followers[in->owners.follower_count++] = fd;
	}
	return 0;
}

void owners_list(struct instance *in)
{
	int iterator __cleanup(fd_close) = -1;
	ssize_t ret;
	char none;

	if (!in->owners.follower_count)
		return;
	ret = iterator = iterator_open(in->owners.followers[0], NULL);
	/* The kernel pauses after each million files. */
	while (iterator >= 0 && (ret = read(iterator, &none, 1)) < 0 && errno == EAGAIN)
		;
	if (ret)
		in->maps.state->lacks_owners = true;
}

int owners_open(struct instance *in, struct diag *d)
{
	size_t each = allocation_size(hash_element_bytes(sizeof(u64), sizeof(u32)));
	int fd;

	if (in->maps.owners_fd)
		return 0;
	if (charge_add(&in->owners.charge, hash_map_bytes(LIMIT_OWNED) + LIMIT_OWNED * each,
		       "the owners of sockets", d))
		return diag_code(d);
	fd = map_create(BPF_MAP_TYPE_HASH, "tracefs_owners", sizeof(u64), sizeof(u32), LIMIT_OWNED,
			BPF_F_NO_PREALLOC, d);
	if (fd < 0)
		return fd;
	in->maps.owners_fd = fd;
	if (scope_root(in) && owners_follow(in, d))
		return diag_code(d);
	owners_list(in);
	return 0;
}

void owners_close_if_idle(struct instance *in)
{
	bool is_used = false;

	for (struct probe *probe = in->probes; probe; probe = probe->next)
		is_used |= probe->targets->def->clauses.actions.owned != NULL;
	if (!is_used || !scope_root(in))
		followers_close(in);
	if (is_used)
		return;
	if (in->maps.owners_fd)
		close(in->maps.owners_fd);
	in->maps.owners_fd = 0;
	charge_release(&in->owners.charge);
}
