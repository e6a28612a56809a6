# Turns what "tcpdump -nntq" prints into the words of the type packet.
function end(text, port) {
	if (port == "" && split(text, parts, ".") == (text ~ /:/ ? 2 : 5)) {
		port = text
		sub(/.*\./, "", port)
		sub(/\.[0-9]+$/, "", text)
	}
	return (text ~ /:/ ? "[" text "]" : text) (port == "" ? "" : ":" port)
}

/who-has/ {
	sub(/.*who-has /, "")
	sub(/,.*/, "")
	print "arp:" $NF "->" $1
	next
}

{
	from = to = ""
	sub(/:$/, "", $4)
	# After an extension header, the ports come by themselves.
	for (i = 5; i < NF; i++)
		if ($i == ">") {
			from = $(i - 1)
			to = $(i + 1) + 0
		}
	if (/ICMP/)
		protocol = /ICMP6/ ? "icmp6" : "icmp"
	else if (/ tcp /)
		protocol = "tcp"
	else if (/UDP|ip-proto-17|frag/) # tcpdump does not say what a later fragment of IPv6 has.
		protocol = "udp"
	else if (/ip-proto-/)
		protocol = "ip-" substr($5, 10)
	else
		protocol = $0
	print protocol ":" end($2, from) "->" end($4, to)
}
