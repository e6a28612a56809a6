# Outgoing TCP connections. IPv4 shows as ::ffff:A.B.C.D.
t:tcpconnect sock:inet_sock_set_state to=daddr_v6:ip6 port=dport if protocol == IPPROTO_TCP && newstate == TCP_SYN_SENT
