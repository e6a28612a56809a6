# TCP connections as they are accepted. Family 2 is IPv4, and 10 IPv6.
r:tcpaccept inet_csk_accept from=(sock_common)$retval->skc_daddr:ip4 port=(sock_common)$retval->skc_num if (sock_common)$retval->skc_family == 2
r:tcpaccept6 inet_csk_accept from=(sock_common)$retval->skc_v6_daddr:ip6 port=(sock_common)$retval->skc_num if (sock_common)$retval->skc_family == 10
