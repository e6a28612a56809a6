# TCP packets that the kernel drops, with the reason and the stack.
t:tcpdrop skb:kfree_skb packet=skbaddr:packet reason $container $cgroup $kstack if packet ~ "tcp:*" do owner skbaddr
