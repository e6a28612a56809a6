# TCP segments that are sent again.
t:tcpretrans tcp:tcp_retransmit_skb socket=skaddr:socket state $container $cgroup do owner skaddr
t:tcpretrans_synack tcp:tcp_retransmit_synack socket=req:socket $container $cgroup do owner skaddr
