# Packets of any kind that the kernel drops, with the reason and the place.
# A buffer with no protocol is a message of a Unix or netlink socket, or was never sent.
t:drops skb:kfree_skb packet=skbaddr:packet reason location:symbol $container $cgroup if protocol != 0 do owner skbaddr
