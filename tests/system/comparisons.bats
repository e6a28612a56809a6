# A value compares as it prints.
# configurations: module 6.1
# varies with: verifier
# shellcheck disable=SC2016
load helpers

# send: one datagram to port 4660, through a device that drops it.
send() { echo hello >/dev/udp/192.0.2.2/4660; }

dummy_up() {
	modprobe dummy numdummies=0
	defer 'ctl "-:*"; eventually rmmod dummy'
	ip link add d0 type dummy
	ip address add 192.0.2.1/24 dev d0
	ip link set d0 up
}

@test "a module's symbol equals and matches the text that it is shown as" {
	local op=dev-\>netdev_ops-\>ndo_start_xmit udp='skb->protocol:be16 == 0x0800' shown

	dummy_up
	ctl "p:shown dummy_xmit \$func op=$op:symbol if \$func == \"dummy_xmit\" && $udp"
	send
	fields_are shown 'func=dummy_xmit op=dummy_xmit+0x0/0x*\[dummy\]'
	shown=${REPLY##*op=}
	ctl "p:yes dummy_xmit a=(\$func ~ \"*_xmit\") b=($op:symbol == \"$shown\") \
		c=($op:symstr ~ \"*[0-9a-f]?dummy?\") d=(\$func == \"dummy_xmit [dummy]\") if $udp" \
		"p:no dummy_xmit a=(\$func != \"dummy_xmit\") b=(\$func == \"dummy_xmi\") \
		c=(\$func ~ \"*dummy?\") d=($op:symbol == \"${shown%[*}\") if $udp"
	send
	fields_are yes 'a=1 b=1 c=1 d=1'
	fields_are no 'a=0 b=0 c=0 d=0'
}

@test "what is declared big-endian is read so, and a type reads it as it always did" {
	local port=skb-\>sk-\>__sk_common.skc_dport to=skb-\>sk-\>__sk_common.skc_daddr

	dummy_up
	ctl "p:now dummy_xmit port=$port typed=$port:be16 raw=$port:x16 to=$to:ip4 n=$to \
		if skb->protocol == 0x0800 && port == 4660 && port:be16 == 4660 && to == n" \
		"p:keep dummy_xmit port=$port to=$to typed=$port:be16 if skb->protocol == 0x0800 do begin s by \$tid" \
		't:kept sys_enter_umask s.port again=s.port:be16 s.to:ip4 s.typed:x16 do end s by $tid'
	send
	umask 022
	fields_are now 'port=4660 typed=4660 raw=0x3412 to=192.0.2.2 n=3221225986'
	fields_are kept 'port=4660 again=4660 to=192.0.2.2 typed=0x1234'
}

@test "an IPv6 address and big-endian arrays compare as they are shown" {
	local words='(in6_addr)buf->in6_u.u6_addr16'

	ctl "p:x write_null at=+0(buf):ip6 words=$words wide=+8(buf):be64 \
		if count == 16 && at == \"2001:db8::102\" && at != \"2001:db8::103\" && words[1] == 3512"
	printf '\x20\x01\x0d\xb8\0\0\0\0\0\0\0\0\0\0\x01%b' '\x02' >right
	printf '\x20\x01\x0d\xb8\0\0\0\0\0\0\0\0\0\0\x01%b' '\x03' >wrong
	dd if=right of=/dev/null status=none
	dd if=wrong of=/dev/null status=none
	fields_are x 'at=2001:db8::102 words={8193,3512,0,0,0,0,0,258} wide=258'
	refused 'p:y write_null if +0(buf):ip6 == "10.0.0.1"' 'not an IPv6 address'
}

@test "flags compare as they are shown" {
	ctl 's:s openat flags if flags == "O_WRONLY|O_CREAT|O_APPEND" && filename == "note"' \
		't:t sys_enter_openat flags:oflags if flags == "O_WRONLY|O_CREAT|O_APPEND" && filename == "note"'
	: >note
	: >>note
	fields_are s 'flags=O_WRONLY|O_CREAT|O_APPEND'
	fields_are t "$REPLY"
}

@test "the suffix of a size is refused on a time" {
	local clause

	for clause in 'if $latency > 5m' 'if 2 * 1k < $latency' 't=$latency:u32 if t / 1000 > 5M' \
		'ms=($latency / 1m)' 'do hist $latency step 1m' 'if $time - 1 > 1g'; do
		refused "r:x write_null $clause" 'powers of 1,024'
	done
	refused 's:x read if latency > 5m' 'powers of 1,024'
	ctl 't:in sys_enter_umask at=$time do begin s by $tid'
	refused 't:x sys_exit_umask do end s by $tid if s.at > 5m' 'powers of 1,024'
	ctl 'check r:x write_null if $latency > 5min && count > 5m && count * 1s / $latency > 5m'
}
