# Reads tracepoints.tsv, the kernel's "trace", our snapshot and our profile. Each
# of our records must match a line of its own among the kernel's for that event.
# The order may differ: an interrupt can come between the two tracers' handlers.
# The kernel skips a BPF program that interrupts another, so it may have more
# lines, but no more than we count as missed.

function shown(text, hex) {
	gsub(/"/, "", text)
	if (hex && !sub(/^0x/, "", text))
		text = sprintf("%x", text)
	return text
}

function expand(text,    i, at, value, name, hex, out) {
	for (i = 8; i <= NF; i++) {
		at = index($i, "=")
		value[substr($i, 1, at - 1)] = substr($i, at + 1)
	}
	while (match(text, /[{][^}]*[}]/)) {
		name = substr(text, RSTART + 1, RLENGTH - 2)
		out = out substr(text, 1, RSTART - 1)
		text = substr(text, RSTART + RLENGTH)
		hex = sub(/:x$/, "", name)
		out = out (name in value ? shown(value[name], hex) : "(no " name ")")
	}
	return out text
}

FNR == 1 { file++ }
/^#/ { next }
file == 1 {
	split($0, column, "\t")
	sub(/.*\//, "", column[1])
	template[column[1]] = column[2]
}
file == 2 {
	event = $5
	sub(/[:(].*/, "", event)
	if (sub(/^sys_/, "", event))
		event = ($6 == "->" ? "sys_exit_" : "sys_enter_") event
	# Newer kernels mark a system call's arguments as hexadecimal.
	if (event ~ /^sys_enter_/)
		gsub(/: 0x/, ": ")
	theirs[event, ++their_count[event]] = sample[event] = $0
}
file == 3 && $6 in template {
	wanted = expand(template[$6])
	for (at = 1; at <= their_count[$6]; at++)
		if (index(theirs[$6, at], wanted))
			break
	if (at > their_count[$6]) {
		print $6 ": no \"" wanted "\" in lines such as: " sample[$6]
	} else {
		theirs[$6, at] = ""
		our_count[$6]++
	}
}
file == 4 { missed[$1] = $8 }
END {
	for (event in template)
		if (!our_count[event] || our_count[event] + missed[event] < their_count[event])
			print event ": " our_count[event] + 0 " hits and " missed[event] + 0 \
				" missed, of " their_count[event] + 0
		else
			agreed++
	print agreed + 0 " tracepoints agree"
}
