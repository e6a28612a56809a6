// SPDX-License-Identifier: GPL-2.0-only
/* Finds a socket's owner, and keeps the map of instance/owners.c. */
#include "runtime/socket.h"

#define OWNERS LINKED_MAP(instance, owners_fd)

/* A socket that the kernel made for a namespace or a tunnel is not its maker's. */
INLINE bool serves_kernel(u64 sk, u64 bit)
{
	return (kernel_word(sk + bit / 8) >> bit % 8 & 1) &&
	       (u16)KERNEL_MEMBER(sk, sock, sk_type) != KIND_STREAM;
}

/* The bit is the offset of sk_kern_sock. */
void owner_find(u64 sk, struct owner *out, u64 bit)
{
	u16 family;
	u8 state;

	*out = (struct owner){};
	if (!sk)
		return;
	family = KERNEL_MEMBER(sk, sock_common, skc_family);
	state = KERNEL_MEMBER(sk, sock_common, skc_state);
	if ((family == FAMILY_IP4 || family == FAMILY_IP6) && state_is_brief(state))
		sk = state == BPF_TCP_TIME_WAIT ? 0 : KERNEL_MEMBER(sk, sock_common, skc_listener);
	if (!sk || serves_kernel(sk, bit))
		return;
	out->sock = sk;
	/* This member starts with the cgroup. */
	out->cgroup = KERNEL_MEMBER(sk, sock, sk_cgrp_data);
	out->cgroup_id = KERNEL_MEMBER(KERNEL_MEMBER(out->cgroup, cgroup, kn), kernfs_node, id);
}

INLINE u64 holder_find(u64 sk)
{
	const u32 *pid = bpf_map_lookup_elem(OWNERS, &sk);

	return pid ? *pid : 0;
}

/* Returns the owner's process; or 0 if that is outside the scope; or -1 if it is not known. */
s64 owner_process(u64 sk)
{
	const struct instance_state *state = LINKED_MEMORY(instance, shared.fd);

	if (!sk)
		return 0;
	return holder_find(sk) ?: -(s64)state->lacks_owners;
}

/* With the process 0, forgets the socket. */
INLINE void holder_set(u64 sk, u32 pid)
{
	struct instance_state *state = LINKED_MEMORY(instance, shared.fd);
	volatile u8 *guard;

	if (!sk || holder_find(sk) == pid)
		return;
	guard = guard_take();
	if (!guard) {
		state->lacks_owners = true;
		return;
	}
	if (!pid)
		bpf_map_delete_elem(OWNERS, &sk);
	else if (map_update(OWNERS, &sk, &pid, BPF_ANY))
		state->lacks_owners = true;
	guard_give(guard);
}

/* Returns the process if it is in the instance's scope of processes, or else in the mount's. */
INLINE u64 if_in_scope(u64 pid, struct pid_set *own, struct pid_set *mounts)
{
	const struct instance_state *state = LINKED_MEMORY(instance, shared.fd);

	if (state->scope == SCOPE_PID)
		return pid_is_in(own, pid) ? pid : 0;
	return pid_is_in(mounts, pid) ? pid : 0;
}

/* The rest are programs of their own. Each gets the address of its arguments first. */
void socket_created(u64 arguments, struct pid_set *own, struct pid_set *mounts)
{
	holder_set(KERNEL_MEMBER(kernel_word(arguments), socket, sk),
		   if_in_scope(bpf_get_current_pid_tgid() >> 32, own, mounts));
}

/* A connection is its listener's until it is accepted. */
void socket_cloned(u64 arguments)
{
	holder_set(kernel_word(arguments + sizeof(u64)), holder_find(kernel_word(arguments)));
}

void socket_accepted(u64 arguments, struct pid_set *own, struct pid_set *mounts)
{
	holder_set(kernel_word(arguments),
		   if_in_scope(bpf_get_current_pid_tgid() >> 32, own, mounts));
}

void socket_freed(u64 arguments)
{
	holder_set(kernel_word(arguments), 0);
}

/* An iterator over open files gets its own state, the task, the descriptor and the file. */
void socket_listed(u64 arguments, struct pid_set *own, struct pid_set *mounts)
{
	u64 task = kernel_word(arguments + sizeof(u64));
	u64 pid =
		task ? if_in_scope((u32)kernel_word(task + LINKED(host, task.tgid)), own, mounts) :
		       0;

	if (pid)
		holder_set(file_sock(kernel_word(arguments + 3 * sizeof(u64))), pid);
}
