/* SPDX-License-Identifier: GPL-2.0-only */
/* Spells a struct sk_buff in the scratch, from the headers in its linear part. */
#pragma once

#include <linux/ip.h>
#include <linux/ipv6.h>

#include "runtime/ends.h"

#define VLAN_TAGS_MAX 4
#define VLAN_TAG_BYTES 4
#define EXTENSIONS_MAX 8
#define IP4_FRAGMENT_OFFSET 0x1fff
#define IP6_FRAGMENT_OFFSET 0xfff8
/* An ARP message for IPv4 has these bytes after the kind of its hardware, and these offsets. */
#define ARP_FOR_IP4 (ETH_P_IP << 16 | ETH_ALEN << 8 | IP4_BYTES)
#define ARP_SENDER 14
#define ARP_TARGET 24

struct packet {
	struct climb c;
	u64 at, end; /* the addresses of the next header, and of the end of what may be read */
};

/* Returns the first bytes of the next header. One that is cut short counts as an error. */
INLINE const u8 *header_read(struct packet *p, u64 size)
{
	u8 *to = ends_of(p->c.scratch)->read.bytes;

	p->c.errors |= (p->end - p->at - size) >> 63 |
		       bpf_probe_read_kernel(to, size, (void *)p->at);
	return to;
}

/* What follows the datagram is the link's padding. A length of 0 stands for a very large one. */
INLINE void length_apply(struct packet *p, u64 header_bytes, u64 length)
{
	if (length && p->at + header_bytes + length < p->end)
		p->end = p->at + header_bytes + length;
}

INLINE void ip4_read(struct packet *p, struct ends *ends)
{
	const struct iphdr *ip = (const void *)header_read(p, sizeof(*ip));

	p->c.errors |= (ip->version ^ 4) | (ip->ihl * 4 - sizeof(*ip)) >> 63;
	hosts_read(&p->c, (u64)&ip->saddr, (u64)&ip->daddr, IP4_BYTES);
	ends->protocol = ip->protocol;
	ends->has_ports = !(__builtin_bswap16(ip->frag_off) & IP4_FRAGMENT_OFFSET);
	length_apply(p, 0, __builtin_bswap16(ip->tot_len));
	p->at += ip->ihl * 4ULL;
}

INLINE void ip6_read(struct packet *p, struct ends *ends)
{
	const struct ipv6hdr *ip = (const void *)header_read(p, sizeof(*ip));

	p->c.errors |= ip->version ^ 6;
	hosts_read(&p->c, (u64)&ip->saddr, (u64)&ip->daddr, IP6_BYTES);
	ends->protocol = ip->nexthdr;
	length_apply(p, sizeof(*ip), __builtin_bswap16(ip->payload_len));
	p->at += sizeof(*ip);
	ROLLED
	for (int i = 0; i <= EXTENSIONS_MAX; i++) {
		u64 kind = VOLATILE(ends->protocol);
		const u8 *header;

		if (kind != IPPROTO_HOPOPTS && kind != IPPROTO_ROUTING && kind != IPPROTO_DSTOPTS &&
		    kind != IPPROTO_FRAGMENT) {
			ends->has_ports = true;
			return;
		}
		header = header_read(p, 8);
		ends->protocol = header[0];
		if (kind == IPPROTO_FRAGMENT && (big_endian_16(header + 2) & IP6_FRAGMENT_OFFSET))
			return;
		p->at += 8 + 8 * is_nonzero(kind ^ IPPROTO_FRAGMENT) * header[1];
	}
	p->c.errors = -1;
}

INLINE void arp_read(struct packet *p, struct ends *ends)
{
	const u8 *arp = header_read(p, ARP_TARGET + IP4_BYTES);

	p->c.errors |= (big_endian_16(arp + 2) << 16 | big_endian_16(arp + 4)) ^ ARP_FOR_IP4;
	hosts_read(&p->c, (u64)arp + ARP_SENDER, (u64)arp + ARP_TARGET, IP4_BYTES);
	ends->protocol = ETH_P_ARP;
}

INLINE void ports_read(struct packet *p, struct ends *ends)
{
	u64 protocol = VOLATILE(ends->protocol);
	const u8 *ports;

	if (protocol != IPPROTO_TCP && protocol != IPPROTO_UDP && protocol != IPPROTO_SCTP)
		ends->has_ports = false;
	if (!VOLATILE(ends->has_ports))
		return;
	ports = header_read(p, 2 * sizeof(u16));
	ends->ports[0] = big_endian_16(ports);
	ends->ports[1] = big_endian_16(ports + sizeof(u16));
}

INLINE bool is_vlan(u64 type)
{
	return type == ETH_P_8021Q || type == ETH_P_8021AD;
}

/* Finds the network's header, and returns its Ethernet type. */
INLINE u64 network_find(struct packet *p, u64 skb)
{
	u64 head = FOLLOW(&p->c, skb, sk_buff, head), data = FOLLOW(&p->c, skb, sk_buff, data);
	u64 link = head + (u16)FOLLOW(&p->c, skb, sk_buff, mac_header);
	u64 type = __builtin_bswap16(FOLLOW(&p->c, skb, sk_buff, protocol));

	p->end = head + (u32)FOLLOW(&p->c, skb, sk_buff, tail);
	p->at = head + (u16)FOLLOW(&p->c, skb, sk_buff, network_header);
	/* A packet that has just been received has only its link's header marked. */
	if (link <= data && (p->at < link || p->at == head))
		p->at = data;
	if (!is_vlan(type))
		return type;
	/* The kernel's mark is before the tags on the way in, and after them on the way out. */
	p->at = link + ETH_HLEN - sizeof(u16);
	p->c.errors |= big_endian_16(header_read(p, sizeof(u16))) ^ type;
	ROLLED
	for (int i = 0; i < VLAN_TAGS_MAX && is_vlan(type); i++) {
		p->at += VLAN_TAG_BYTES;
		type = big_endian_16(header_read(p, sizeof(u16)));
	}
	p->at += sizeof(u16);
	return type;
}

/* Returns the text, or NULL if the headers are not there yet, are cut short, or are malformed. */
INLINE const u8 *packet_spell(struct scratch *s, u64 skb)
{
	struct ends *ends = ends_of(s);
	struct packet p = { { s } };
	u64 type = network_find(&p, skb);

	s->path_at = 0;
	ends->has_peer = true;
	ends->has_ports = false;
	if (type == ETH_P_IP) {
		ip4_read(&p, ends);
	} else if (type == ETH_P_IPV6) {
		ip6_read(&p, ends);
	} else if (type == ETH_P_ARP) {
		arp_read(&p, ends);
	} else {
		literal_put(s, "ether-0x");
		number_put(s, type, 16, 4, true);
		return p.c.errors || !type ? NULL : text_finish(s);
	}
	ports_read(&p, ends);
	if (p.c.errors)
		return NULL;
	ends_put(s);
	return text_finish(s);
}
