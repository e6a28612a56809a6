# How full each listener's backlog is when a SYN arrives.
p:tcpsynbl tcp_conn_request do owner sk do hist sk->sk_ack_backlog by socket=sk:socket,limit=sk->sk_max_ack_backlog
