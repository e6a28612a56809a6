# TCP connections as they are accepted.
# This hook also sees an accept() that was waiting already.
p:tcpaccept security_sock_graft socket=sk:socket if sk->sk_protocol == IPPROTO_TCP || sk->sk_protocol == IPPROTO_MPTCP
