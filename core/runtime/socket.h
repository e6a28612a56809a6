/* SPDX-License-Identifier: GPL-2.0-only */
/* Spells a struct sock in the scratch, with the addresses that ss shows. */
#pragma once

#include <linux/un.h>

#include "runtime/ends.h"

/* The kernel's own headers for programs lack these. */
#define FAMILY_UNIX 1
#define FAMILY_IP4 2
#define FAMILY_IP6 10
#define KIND_STREAM 1
#define KIND_RAW 3

#define LOW_BITS (0x7f * EACH_BYTE)

/* A connection that is not complete yet, or is over, has only the start of a struct sock. */
INLINE bool state_is_brief(u8 state)
{
	return state == BPF_TCP_NEW_SYN_RECV || state == BPF_TCP_TIME_WAIT;
}

INLINE void inet_put(struct climb *c, u64 sk, u64 family)
{
	struct ends *ends = ends_of(c->scratch);

	if (family == FAMILY_IP4)
		hosts_read(c, sk + KERNEL_OFFSET(sock_common, skc_rcv_saddr),
			   sk + KERNEL_OFFSET(sock_common, skc_daddr), IP4_BYTES);
	else if (KERNEL_HAS(sock_common, skc_v6_daddr))
		hosts_read(c, sk + KERNEL_OFFSET(sock_common, skc_v6_rcv_saddr),
			   sk + KERNEL_OFFSET(sock_common, skc_v6_daddr), IP6_BYTES);
	ends->has_ports = true;
	ends->has_peer = ends->ports[1] = __builtin_bswap16(FOLLOW(c, sk, sock_common, skc_dport));
	if (state_is_brief(FOLLOW(c, sk, sock_common, skc_state))) {
		ends->protocol = IPPROTO_TCP;
		ends->ports[0] = (u16)FOLLOW(c, sk, sock_common, skc_num);
	} else {
		ends->protocol = (u16)FOLLOW(c, sk, sock, sk_protocol);
		if ((u16)FOLLOW(c, sk, sock, sk_type) == KIND_RAW)
			ends->protocol = IPPROTO_RAW;
		/* Unlike the other copy of the port, this one outlasts the connection. */
		ends->ports[0] = __builtin_bswap16(FOLLOW(c, sk, inet_sock, inet_sport));
	}
	ends_put(c->scratch);
}

/* Puts a struct unix_address. As in ss, each NUL of an abstract name becomes an @. */
INLINE void unix_name_put(struct climb *c, u64 name)
{
	const u64 path_at = offsetof(struct sockaddr_un, sun_path);
	u64 length = (FOLLOW(c, name, unix_address, len) - path_at) % sizeof(ends_of(0)->read);
	struct scratch *s = c->scratch;
	struct ends *ends = ends_of(s);
	u64 is_path;

	c->errors |= bpf_probe_read_kernel(
		&ends->read, length, (void *)(name + KERNEL_OFFSET(unix_address, name) + path_at));
	is_path = is_nonzero(ends->read.bytes[0]);
	ROLLED
	for (u64 i = 0; i < ARRAY_SIZE(ends->read.words); i++) {
		u64 word = ends->read.words[i];

		ends->read.words[i] |= ~(((word & LOW_BITS) + LOW_BITS) | word | LOW_BITS) >> 1;
	}
	/* The length of a path includes its NUL. */
	bpf_probe_read_kernel(text_extend(s, length - is_path), sizeof(ends->read), &ends->read);
}

/* Returns 0 for a socket that has no file, as before it is accepted and after it is closed. */
INLINE u64 sock_inode(u64 sk)
{
	u64 socket = sk ? KERNEL_MEMBER(sk, sock, sk_socket) : 0;

	if (!socket)
		return 0;
	return kernel_word(socket + KERNEL_OFFSET(socket_alloc, vfs_inode) +
			   KERNEL_OFFSET(inode, i_ino));
}

INLINE void unix_put(struct climb *c, u64 sk)
{
	u64 peer = FOLLOW(c, sk, unix_sock, peer), own_name = FOLLOW(c, sk, unix_sock, addr);
	u64 peer_name = peer ? FOLLOW(c, peer, unix_sock, addr) : 0;
	struct scratch *s = c->scratch;

	if (!own_name && !peer_name) {
		u64 inodes[] = { sock_inode(sk), sock_inode(peer) };

		if (inodes[1])
			name_format(c, "unix:[%lu]->[%lu]", inodes, 2);
		else
			name_format(c, "unix:[%lu]", inodes, 1);
		return;
	}
	literal_put(s, "unix:");
	unix_name_put(c, own_name ?: peer_name);
	if (own_name && peer_name) {
		literal_put(s, "->");
		unix_name_put(c, peer_name);
	}
	text_finish(s);
}

/* Returns false, with the text left empty, for a family whose addresses are not known here. */
INLINE bool socket_put(struct climb *c, u64 sk)
{
	u64 family = (u16)FOLLOW(c, sk, sock_common, skc_family);

	c->scratch->path_at = 0;
	if (family == FAMILY_IP4 || family == FAMILY_IP6) {
		inet_put(c, sk, family);
		text_finish(c->scratch);
	} else if (family == FAMILY_UNIX && KERNEL_HAS(unix_address, len)) {
		unix_put(c, sk);
	} else {
		return false;
	}
	return true;
}

/* Returns the text, or NULL if the socket cannot be read. */
INLINE const u8 *socket_spell(struct scratch *s, u64 sk)
{
	struct climb c = { s };

	if (!socket_put(&c, sk)) {
		literal_put(s, "AF_");
		number_put(s, (u16)FOLLOW(&c, sk, sock_common, skc_family), 10, 5, true);
		text_finish(s);
	}
	return c.errors ? NULL : s->path;
}

/* Returns the struct sock of a file, or 0. Most files have no private data, so that comes first. */
INLINE u64 file_sock(u64 file)
{
	u64 socket = KERNEL_MEMBER(file, file, private_data), dentry;

	if (!socket)
		return 0;
	dentry = kernel_word(file + KERNEL_OFFSET(file, f_path) + KERNEL_OFFSET(path, dentry));
	if (KERNEL_MEMBER(KERNEL_MEMBER(dentry, dentry, d_sb), super_block, s_magic) !=
	    SOCKFS_MAGIC)
		return 0;
	return KERNEL_MEMBER(socket, socket, sk);
}

/* Works as path_spell() does. Given the path in a file, it spells a socket by its addresses. */
INLINE const u8 *path_or_socket_spell(struct scratch *s, u64 path, bool is_in_file, u8 *status)
{
	struct climb c = { s };
	u64 sk = 0;

	if (is_in_file && KERNEL_HAS(inet_sock, inet_sport))
		sk = file_sock(path - KERNEL_OFFSET(file, f_path));
	if (!sk || !socket_put(&c, sk))
		return path_spell(s, path, status);
	*status = STATUS_SOCKET;
	return c.errors ? NULL : s->path;
}
