# How full each listener's backlog is when a SYN arrives.
p:tcpsynbl tcp_conn_request do hist sk->sk_ack_backlog by port=(sock_common)sk->skc_num,limit=sk->sk_max_ack_backlog
