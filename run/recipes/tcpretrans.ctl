# TCP segments that are sent again.
t:tcpretrans tcp:tcp_retransmit_skb socket=skaddr:socket state $cgroup do owner skaddr
t:tcpretrans_synack tcp:tcp_retransmit_synack socket=req:socket $cgroup do owner skaddr
