# The types socket and packet, and the action "owner".
# configurations: ringbuf module 6.1
# varies with: kernel verifier processor
# shellcheck disable=SC2016,SC2030,SC2031
load helpers
load recipes

# network VERB: as $pid, stopped in its new namespace.
network() {
	spawn dash -c 'exec "$0" "$1" <"$2"' "$BIN/network" "$1" "${2-/dev/null}" && pid=$!
	eventually process_is "$pid" T
}

# proceed PID: until it stops itself again.
proceed() { kill -CONT "$1" && eventually process_is "$1" T; }

# words PROBE: the first field's values, sorted.
words() { mawk '{ sub(/[^=]*=/, "", $8); print $8 }' "$T/probes/$1/snapshot" | sort; }

agree() { diff <(echo "$1") <(echo "$2") >&2 && is_text "$1"; }

@test "socket agrees with ss, for a struct sock in any state, a struct socket and a descriptor" {
	local pid listed

	network sockets
	ctl "scope pid $BASHPID" 's:fd getsockname fd:socket' \
		'p:socket security_socket_getsockname sock:socket if $comm == "network"'
	proceed "$pid"
	ctl 'disable fd'
	listed=$(nsenter -n -t "$pid" ss -Hantuwx)
	has "$listed" SYN-RECV TIME-WAIT
	agree "$(words fd)" "$(grep -vE 'SYN-RECV|TIME-WAIT' <<<"$listed" | mawk -f "$HERE/ss-names.awk" | sort)"
	agree "$(words socket)" "$(words fd)"

	ctl 'p:sock tcp[46]_seq_show sock=$arg2:socket if $arg2 != 1'
	cat "/proc/$pid"/net/tcp{,6} >/dev/null
	agree "$(words sock)" "$(grep ^tcp <<<"$listed" | mawk -f "$HERE/ss-names.awk" | sort)"
}

@test "a socket is one word in records, keys, spans and JSON, and compares as it prints" {
	local pid odd='unix:a\\x20b\\x0a?*'

	network descriptors
	ctl "scope pid $pid" 's:closed close fd socket=fd:socket if fd == 99' \
		's:kept close fd:socket if fd:socket ~ "udp:*:53"' \
		't:fresh sys_enter_close fd:socket do count by fd,is=(fd == "udp:[::1]:53")' \
		't:begin sys_enter_getsockname fd:socket do begin asked by fd' \
		'p:end security_socket_getsockname asked.fd sock:socket do end asked by sock'
	kill -CONT "$pid"
	finish "$pid"
	fields_are closed 'fd=99<udp:?::1?:53> socket=udp:?::1?:53' "fd=99<$odd> socket=$odd" \
		'fd=99<socket:?[1-9]*> socket=99<socket:?[1-9]*>' 'fd=99</dev/null> socket=99</dev/null>' \
		'fd=99 socket=99'
	fields_are kept 'fd=udp:?::1?:53'{,}
	# Two descriptors of one socket have one row.
	counts fresh $'*\n2 udp:?::1?:53 1\n*'
	fields_are end 'fd=udp:?::1?:53 sock=udp:?::1?:53' "fd=$odd sock=$odd"
	same "$(jq -c .fields.sock "$T/probes/end/snapshot.json")" $'"udp:[::1]:53"\n"unix:a b\\n\\""'

	refused 'p vfs_read file:socket' 'needs a descriptor, or'
	refused 'p tcp_connect sk:packet' 'pointer to a struct sk_buff'
	refused 's write buf:packet' "the kernel's pointer"
	refused 'p tcp_connect sk:socket[2]' 'no arrays'
	refused 's close if fd:socket == 3' 'in quotes'
	refused 's close if 3 == fd:socket' 'a number is needed'
	refused 'p tcp_connect s=sk:socket if s:u16 == 2' 'no other type'
	refused 'p vfs_read do owner file' 'points to a socket'
	refused 'r tcp_connect do owner sk' 'a kprobe or a tracepoint'
	refused 'p tcp_connect do owner sk do for $task' 'not by both'
	refused 'p tcp_connect do owner sk do end asked by sk:socket' 'put "owner" there'
}

IP4='0000 4000 40 11 0000 0a090102 0a090001'
IP6='40 20010db8000000000001000000000001 fe800000000000000000000000000abc'
UDP='10be 1f90 0008 0000'

@test "packet agrees with tcpdump, on the way out and in" {
	local pid seen

	cat >frames <<-END
		8100 0005 0800 4500 001c $IP4 $UDP
		88a8 0005 8100 0006 86dd 60000000 0008 11 $IP6 $UDP
		0800 4600 0020 $IP4 01010100 $UDP
		0800 4500 001c ${IP4/11/fd} $UDP
		86dd 60000000 0028 2b $IP6 3c02040000000000 ${IP6: -32} 1100010400000000 $UDP
		0806 0001 0800 0604 0001 020000000001 0a090102 000000000000 0a090001
		0800 4500 001c $IP4 0001 0002 0008 0000
	END
	network packets frames
	spawn nsenter -n -t "$pid" tcpdump -i lo -Z root -nntql --immediate-mode -s 256 >dump 2>said
	ctl 't:out net_dev_start_xmit skbaddr:packet' 't:in netif_receive_skb skb:packet if skb:packet ~ "*:*"'
	eventually holds said listening
	proceed "$pid"
	eventually eval '(($(grep -c "10.9.1.2.1 >" dump) == 2))'
	has "$(<dump)" 'frag (' HBH DSTOPT RT6 ip-proto-17 ICMP6
	seen=$(mawk -f "$HERE/tcpdump-names.awk" dump | sort)
	agree "$(words in)" "$seen"
	agree "$(words out | uniq)" "$(uniq <<<"$seen")"
}

@test "a packet that is cut short or malformed is a fault" {
	local pid

	cat >frames <<-END
		88cc 0000
		0800 4500 001c $IP4 10be
		0800 4500 0014 $IP4 $UDP
		0800 4400 001c $IP4 $UDP
		0800 6500 001c $IP4 $UDP
		86dd 60000000 0010 00 $IP6 1101000000000000 $UDP
		86dd 60000000 0050 3c $IP6 $(printf '3c00010400000000 %.0s' {1..8}) 1100010400000000 $UDP
		8100 0005
	END
	network packets frames
	ctl 't:in netif_receive_skb do count by skb:packet' 't:all netif_receive_skb skb:packet'
	proceed "$pid"
	counts in $'\n14 (fault)\n*2 ether-0x88cc\n*'
	like "$(tail -1 "$T/probes/all/snapshot.json")" '*"skb":null*"fault":?"skb"?*'
}

resent() { mawk '$1 == "Tcp:" { count = $13 } END { print count }' "/proc/$sick/net/snmp"; }

# round SCOPE: the sick process loses packets. The number that it sent again is left in $again.
round() {
	ctl "scope $1" clear
	again=$(resent)
	proceed "$sick"
	again=$(($(resent) - again))
}

# blamed SCOPE: the recipes show all that the sick process lost, with its cgroup and with no task.
blamed() {
	round "$1"
	value_is "$T/probes/tcpretrans/stats" recorded "$again"
	shows tcpretrans "* 1 - - - tcpretrans *->?::1?:80 *->127.0.0.1:80 state=TCP_FIN_WAIT1 *"
	same "$(mawk '{ print $(NF - 1), $NF }' <<<"$REPLY" | uniq)" "container=sick cgroup=$id"
	shows drops "* packet=udp:10.9.0.1:+([0-9])->10.9.0.2:53 reason=*QDISC* cgroup=$id*"
	counts tcpsynbl $'\n0 0 1 tcp:?::?:80 5 |*'
	# The answer to a SYN belongs to a request, and so to its listener.
	counts answers $'\n'"1 $id"$'\n'
	if holds "$T/probes/receiver/sites" attached 2>/dev/null; then
		shows tcpdrop "*->127.0.0.1:80 reason=*SOCKET_FILTER container=sick cgroup=$id *"
	fi
}

# spared SCOPE
spared() {
	local probe

	round "$1"
	((again >= 2))
	for probe in tcpretrans tcpdrop drops tcpsynbl answers; do
		value_is "$T/probes/$probe/stats" hits 0
		value_is "$T/probes/$probe/stats" missed 0
	done
}

# bats test_tags=slow
@test "of two containers, the recipes blame the one that loses packets and never the one that is interrupted" {
	local groups=/sys/fs/cgroup/lxc.payload pid sick calm id again

	mkdir -p $groups.{sick/inner,calm}
	for id in calm sick sick/inner; do defer "eventually rmdir $groups.$id"; done
	id=$(stat -c %i $groups.sick/inner)
	modprobe dummy numdummies=0
	defer 'eventually rmmod dummy'
	# The kernel's own sockets of both namespaces are made in the bystander's cgroup.
	echo "$BASHPID" >$groups.calm/cgroup.procs
	network sick
	sick=$pid
	network burn
	calm=$pid
	echo "$BASHPID" >/sys/fs/cgroup/cgroup.procs
	taskset -pc 0 "$BASHPID"
	echo "$sick" >$groups.sick/inner/cgroup.procs
	proceed "$sick"
	kill -CONT "$calm"

	cook tcpretrans tcpdrop drops tcpsynbl
	ctl 't:answers net_dev_queue if skb->sk->__sk_common.skc_state == TCP_NEW_SYN_RECV do owner skb do count by $cgroup' \
		't:interrupted tcp_retransmit_skb do count by $pid'
	# The kernel names the socket that drops a packet from Linux 6.11.
	echo 't:receiver kfree_skb rx_sk if 0' 2>/dev/null >"$T/ctl" || [[ $RELEASE == 6.1.* ]]
	nsenter -n -t "$sick" dash -ec 'ip link add out type dummy; tc qdisc add dev out root pfifo limit 0
		ip address add 10.9.0.1/24 dev out; ip link set out up'
	eventually shows drops '* packet=icmp6:* cgroup=0*'
	lacks "$REPLY" "cgroup=$(stat -c %i $groups.calm)"

	blamed "cgroup $groups.sick"
	like "$(sed -n 2p "$T/probes/tcpretrans/snapshot.txt")" '* - -  * tcpretrans*socket=tcp:*'
	file_lacks "$T/snapshot.perfetto.json" "\"tid\":$calm"
	spared "cgroup $groups.calm"
	counts interrupted "* $calm"$'\n*'
	blamed 'container sick'
	spared 'container calm'
	spared "pid $calm"
	blamed "pid $sick"
}

# bats test_tags=soak
@test "an instance follows the sockets of the mount's process, and leaves no hook behind" {
	local pid

	network deaf
	own_mount "pid=$pid"
	T=$T/instances/inner
	mkdir "$T"
	cook tcpconnect
	# The programs that announce cgroups belong to the mount, from the first need.
	ctl "p:named $SEEKER \$container if fd == 777"
	objects_note
	cook tcpretrans
	has "$(<"$T/ctl")" ' $cgroup do owner skaddr'
	kill -CONT "$pid"
	finish "$pid"
	shows tcpretrans '* socket=tcp:?::1?:+([0-9])->?::1?:80 state=TCP_SYN_SENT *'
	shows tcpretrans_synack '* socket=tcp:?::1?:80->?::1?:+([0-9]) container=- cgroup=1*'
	ctl '-:tcpretrans*'
	eventually no_new_objects
}

# bats test_tags=soak
@test "the hits of sockets for which there is no room count as missed" {
	local pid missed

	network crowd
	ctl "scope pid $pid" 'p:named security_socket_getsockname do owner sock do count'
	kill -CONT "$pid"
	finish "$pid"
	value "$T/probes/named/stats" missed missed
	between $((66000 - 65536)) "$missed" 1000
	counts named $'\n'$((66000 - missed))$'\n'
}
