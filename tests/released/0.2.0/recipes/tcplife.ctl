# TCP connections as they close: whose, with whom, the bytes and the time.
# The counts of bytes include SYN and FIN. IPv4 shows as ::ffff:A.B.C.D.
t:tcplife_connected sock:inet_sock_set_state who=$comm pid=$pid if protocol == IPPROTO_TCP && newstate == TCP_SYN_SENT do begin connection by skaddr
r:tcplife_accepted inet_csk_accept who=$comm pid=$pid if (sock_common)$retval->skc_state != TCP_CLOSE do begin connection by $retval
t:tcplife sock:inet_sock_set_state connection.who connection.pid port=sport peer=daddr_v6:ip6 peer_port=dport sent=(tcp_sock)skaddr->bytes_acked received=(tcp_sock)skaddr->bytes_received $latency if protocol == IPPROTO_TCP && newstate == TCP_CLOSE do end connection by skaddr
