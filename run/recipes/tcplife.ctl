# TCP connections as they close: whose, with whom, the bytes and the time.
# The counts of bytes include SYN and FIN.
p:tcplife_connected tcp_connect socket=sk:socket who=$comm pid=$pid do begin connection by sk
p:tcplife_accepted security_sock_graft socket=sk:socket who=$comm pid=$pid if sk->sk_protocol == IPPROTO_TCP && (sock_common)sk->skc_state != TCP_CLOSE do begin connection by sk
t:tcplife sock:inet_sock_set_state connection.who connection.pid connection.socket sent=(tcp_sock)skaddr->bytes_acked received=(tcp_sock)skaddr->bytes_received $latency if protocol == IPPROTO_TCP && newstate == TCP_CLOSE do end connection by skaddr
