# Turns what "ss -Hantuwx" prints into the words of the type socket.
function host(text) {
	sub(/^\*:/, "[::]:", text)
	return text
}

$1 ~ /^u_/ {
	name[$6] = $5 == "*" ? "" : $5
	peer[$6] = $8
	next
}

{ print ($1 == "icmp" || $1 == "???" ? "raw" : $1) ":" host($5) ($6 ~ /:\*$/ ? "" : "->" host($6)) }

END {
	for (inode in peer) {
		own = name[inode]
		other = peer[inode] ? name[peer[inode]] : ""
		if (own other == "")
			print "unix:[" inode "]" (peer[inode] ? "->[" peer[inode] "]" : "")
		else
			print "unix:" own (own != "" && other != "" ? "->" : "") other
	}
}
