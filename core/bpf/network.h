/* SPDX-License-Identifier: GPL-2.0-only */
/* The runtime's code for sockets and packets shares these types with the daemon. */
#pragma once

#include "base/types.h"

/* These are offsets in the kernel's structs. A kernel may have been built without a group. */
struct net_offsets {
	bool has_sockets, has_unix;
	int file_path, file_data, socket_sock, socket_inode;
	int family, state, own_port, bound_port, peer_port, own_ip4, peer_ip4, own_ip6, peer_ip6;
	int sock_type, sock_protocol, sock_socket;
	int unix_name, unix_peer, name_length, name_address;
	int skb_head, skb_data, skb_tail, skb_protocol, skb_link, skb_network;
	/* The rest are for the action "owner". */
	int listener, sock_cgroup, cgroup_node, node_id;
	int kernel_bit; /* this one counts bits */
};

/* A program with the action "owner" has this on its stack. It is zeroed if there is no owner. */
struct owner {
	u64 sock; /* for a request, its listener */
	u64 cgroup, cgroup_id;
};
