/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Spells the ends of a socket or a packet in the scratch, as in "tcp:10.0.0.1:4312->[::1]:80".
 *
 * The text is made in the kernel so that filters can match it. The kernel's own formats cannot
 * shorten an IPv6 address for a program. Digits are chosen by arithmetic and not by branches, which
 * the verifier would follow in every combination.
 */
#pragma once

#include <linux/in.h>
#include <linux/in6.h>
#include <linux/if_ether.h>

#include "runtime/path.h"

#define IP4_BYTES 4
#define IP6_BYTES 16
#define IP6_GROUPS 8
#define EACH_BYTE 0x0101010101010101

/* This lies in the scratch behind the text, where the verifier does not track its values. */
struct ends {
	u8 hosts[2][IP6_BYTES];
	u64 ports[2];
	u64 protocol; /* of IP, or ETH_P_ARP */
	u64 host_bytes, has_ports, has_peer;
	union {
		u8 bytes[128];
		u64 words[16];
	} read; /* a header or a name */
};

INLINE struct ends *ends_of(struct scratch *s)
{
	_Static_assert(LIMIT_STRING + 1 + sizeof(struct ends) <= sizeof(s->path), "it fits");
	return (struct ends *)(s->path + LIMIT_STRING + 1);
}

INLINE u64 big_endian_16(const u8 *at)
{
	return at[0] << 8 | at[1];
}

/* Returns 0 or 1, for a value below 2^63. */
INLINE u64 is_nonzero(u64 value)
{
	value = -value;
	opaque(value);
	return value >> 63;
}

/* Returns the end of the text, and then moves that on. No text is longer than a key. */
INLINE u8 *text_extend(struct scratch *s, u64 length)
{
	u64 at = VOLATILE(s->path_at);

	opaque(at);
	at &= LIMIT_KEY_STRING;
	VOLATILE(s->path_at) = at + length;
	return s->path + at;
}

/* Puts the first bytes of a word, the lowest first. */
INLINE void word_put(struct scratch *s, u64 word, u64 length)
{
	*(u64 *)text_extend(s, length) = word;
}

/* The text has at most 8 bytes, and clang makes a constant of it. */
INLINE void literal_put(struct scratch *s, const char *text)
{
	u64 word = 0;

	__builtin_memcpy(&word, text, __builtin_strlen(text));
	word_put(s, word, __builtin_strlen(text));
}

INLINE const u8 *text_finish(struct scratch *s)
{
	*text_extend(s, 0) = '\0';
	return s->path;
}

/* Puts a number of up to 16 bits and so many digits, with no leading zeros. 0 needs shows_zero. */
INLINE void number_put(struct scratch *s, u64 number, u64 base, u64 digits, u64 shows_zero)
{
	u64 word = 0, length = is_nonzero(number) | shows_zero;

	UNROLLED
	for (u64 i = 1; i < digits; i++) {
		/* A product is quicker than a division, and for 16 bits it is exact. */
		u64 rest = number * (~0U / base + 1) >> 32;

		word = (word | (number - rest * base)) << 8;
		length += is_nonzero(rest);
		number = rest;
	}
	word |= number;
	if (base > 10)
		word += ((word + 6 * EACH_BYTE) >> 4 & EACH_BYTE) * ('a' - '9' - 1);
	word_put(s, (word + '0' * EACH_BYTE) >> 8 * (digits - length), length);
}

INLINE void ip4_put(struct scratch *s, const u8 *host)
{
	ROLLED
	for (u64 i = 0; i < IP4_BYTES; i++) {
		*text_extend(s, is_nonzero(i)) = '.';
		number_put(s, host[i], 10, 3, true);
	}
}

/* Returns a bit for each group of the first longest run of zeros, if that has at least two. */
INLINE u64 ip6_gap(const u8 *host)
{
	u64 starts = 0, length = 2;

	ROLLED
	for (u64 i = 0; i < IP6_GROUPS; i++)
		starts |= (is_nonzero(big_endian_16(host + 2 * i)) ^ 1) << i;
	starts &= starts >> 1;
	ROLLED
	for (u64 i = 2; i < IP6_GROUPS; i++) {
		u64 has_longer = is_nonzero(starts & starts >> 1);

		starts &= starts >> has_longer;
		length += has_longer;
	}
	starts &= -starts;
	return (starts << length) - starts;
}

INLINE void ip6_put(struct scratch *s, const u8 *host)
{
	/* A colon comes before the gap, and before each group that is shown except the first. */
	u64 gap = ip6_gap(host), colons = (gap | 0xfe) & ~(gap & gap << 1);

	ROLLED
	for (u64 i = 0; i < IP6_GROUPS; i++) {
		*text_extend(s, colons >> i & 1) = ':';
		number_put(s, big_endian_16(host + 2 * i), 16, 4, ~gap >> i & 1);
	}
	*text_extend(s, gap >> (IP6_GROUPS - 1)) = ':';
}

/* As with inet_ntop(), an IPv6 address that stands for one of IPv4 ends in that form. */
INLINE void host_put(struct scratch *s, const u8 *host)
{
	const u32 *quarters = (const u32 *)host;

	if (VOLATILE(ends_of(s)->host_bytes) == IP4_BYTES)
		return ip4_put(s, host);
	literal_put(s, "[");
	if (quarters[0] | quarters[1] ||
	    (quarters[2] ? quarters[2] != __builtin_bswap32(0xffff) : !(u16)quarters[3])) {
		ip6_put(s, host);
	} else {
		literal_put(s, "::");
		if (quarters[2])
			literal_put(s, "ffff:");
		ip4_put(s, host + IP6_BYTES - IP4_BYTES);
	}
	literal_put(s, "]");
}

INLINE void protocol_put(struct scratch *s, u64 protocol)
{
	switch (protocol) {
	case IPPROTO_TCP:
		return literal_put(s, "tcp");
	case IPPROTO_UDP:
		return literal_put(s, "udp");
	case IPPROTO_ICMP:
		return literal_put(s, "icmp");
	case IPPROTO_ICMPV6:
		return literal_put(s, "icmp6");
	case IPPROTO_SCTP:
		return literal_put(s, "sctp");
	case IPPROTO_MPTCP:
		return literal_put(s, "mptcp");
	case IPPROTO_RAW:
		return literal_put(s, "raw");
	case ETH_P_ARP:
		return literal_put(s, "arp");
	}
	literal_put(s, "ip-");
	number_put(s, protocol, 10, 3, true);
}

INLINE void ends_put(struct scratch *s)
{
	struct ends *ends = ends_of(s);

	protocol_put(s, VOLATILE(ends->protocol));
	literal_put(s, ":");
	ROLLED
	for (u64 i = 0; i < 2; i++) {
		word_put(s, '-' | '>' << 8, 2 * i);
		host_put(s, ends->hosts[i]);
		if (VOLATILE(ends->has_ports)) {
			literal_put(s, ":");
			number_put(s, ends->ports[i], 10, 5, true);
		}
		if (!VOLATILE(ends->has_peer))
			break;
	}
}

INLINE void hosts_read(struct climb *c, u64 own, u64 peer, u64 size)
{
	struct ends *ends = ends_of(c->scratch);

	ends->host_bytes = size;
	c->errors |= bpf_probe_read_kernel(ends->hosts[0], size, (void *)own);
	c->errors |= bpf_probe_read_kernel(ends->hosts[1], size, (void *)peer);
}
