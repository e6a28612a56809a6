# TCP connections as they are accepted. Family 2 is IPv4, and 10 IPv6.
# This hook also sees an accept() that was waiting already. A reset clears skc_num, but not inet_sport.
p:tcpaccept security_sock_graft from=(sock_common)sk->skc_daddr:ip4 port=(inet_sock)sk->inet_sport:be16 if (sock_common)sk->skc_family == 2 && (sk->sk_protocol == IPPROTO_TCP || sk->sk_protocol == IPPROTO_MPTCP)
p:tcpaccept6 security_sock_graft from=(sock_common)sk->skc_v6_daddr:ip6 port=(inet_sock)sk->inet_sport:be16 if (sock_common)sk->skc_family == 10 && (sk->sk_protocol == IPPROTO_TCP || sk->sk_protocol == IPPROTO_MPTCP)
