# TCP segments that are sent again. IPv4 shows as ::ffff:A.B.C.D.
t:tcpretrans tcp:tcp_retransmit_skb port=sport peer=daddr_v6:ip6 peer_port=dport state
