# For gawk -M. Reads the kernel's "trace" with the option "fields", the same without it, and our
# snapshot. Each of our records needs a line of its own there, with the same fields and values;
# and the names in it must be those that the event's print format shows. "events" is their folder.

function unescaped(text) {
	text = substr(text, 2, length(text) - 2)
	gsub(/\\x20/, " ", text)
	return text
}

function same_number(ours, theirs,    part) {
	if (match(theirs, /^0x([0-9a-f]+) \((-?[0-9]+)\)$/, part))
		return ours == "0x" part[1] || ours + 0 == part[2] + 0 && ours !~ /^0x/ ||
		    ours + 0 == strtonum("0x" part[1]) && ours !~ /^0x/ || ours + 2 ^ 16 == part[2] + 0 ||
		    ours + 2 ^ 32 == part[2] + 0
	# Newer kernels show an address in their own image as a symbol.
	if (match(theirs, /\+0x[0-9a-f\/x]+( \[.*\])? \((-[0-9]+)\)$/, part))
		return strtonum(ours) == part[2] + 2 ^ 64
	if (match(theirs, /^\((0x[0-9a-f]+)\)$/, part))
		return strtonum(ours) == strtonum(part[1])
	if (match(theirs, /\(([0-9]+)\)$/, part))
		return strtonum(ours) == part[1] + 0 || ours + 2 ^ 8 == part[1] + 0
	return 0
}

function same_names(ours, shown,    name, i) {
	for (i = split(ours, name, "|"); i; i--) {
		gsub(/\\x20/, " ", name[i])
		sub(/\[/, " [", name[i])
		if (!index(shown, name[i]))
			return 0
	}
	return 1
}

function same_value(ours, theirs, shown) {
	# For a system call's char pointer, newer kernels have an address of their own among the fields.
	if ($7 ~ /^syscalls:/ && theirs ~ /^\(0xffff/)
		return index(shown, ours)
	if (ours ~ /^(-?[0-9]+|0x[0-9a-f]+)$/)
		return same_number(ours, theirs)
	# The kernel has only the address of a system call's string, and cannot show an array.
	if (ours ~ /^[{(]/ || ours ~ /^"/ && theirs ~ /^(0x[0-9a-f]+ |\(0x0000)/)
		return 1
	if (ours ~ /^"/)
		return theirs == unescaped(ours) || index(theirs, ":" unescaped(ours) ")")
	return same_names(ours, shown)
}

# What is wrong with the current record, if it is that line; or "".
function difference(fields, shown,    i, name, ours, theirs, end) {
	fields = substr(fields, index(fields, ":") + 1)
	for (i = 8; i <= NF; i++) {
		agreeing = i
		name = substr($i, 1, index($i, "="))
		ours = substr($i, length(name) + 1)
		if (index(fields, " " name) != 1)
			return "the kernel's next field is not " name
		fields = substr(fields, length(name) + 2)
		end = match(fields, / [a-zA-Z_][a-zA-Z_0-9]*=/) ? RSTART : length(fields) + 1
		theirs = substr(fields, 1, end - 1)
		fields = substr(fields, end)
		if (($7 " " name) !~ UNSETTLED && !same_value(ours, theirs, shown))
			return $i " is " theirs
	}
	# No program is given the kernel's copies of what a system call points to.
	return fields ~ /=/ && fields !~ /^ __[a-z_]+_val=/ ? "we lack" fields : ""
}

function table_names_read(event,    path, line, part) {
	path = events "/" event "/format"
	sub(/:/, "/", path)
	table_names[event][""]
	while ((getline line <path) > 0)
		for (; match(line, /, "([A-Za-z_][A-Za-z_0-9]+)" ?}/, part); line = substr(line, RSTART + RLENGTH))
			table_names[event][part[1]]
	close(path)
}

function name_missing(shown,    word, i) {
	# Only the newest kernels name a system call's flags. Scripts get a number on all of them.
	if ($7 ~ /^syscalls:/)
		return ""
	if (!($7 in table_names))
		table_names_read($7)
	for (i = split(shown, word, /[^A-Za-z_0-9]+/); i > 1; i--)
		if (word[i] != "" && word[i] in table_names[$7] && !index($0, word[i]))
			return "we lack the name " word[i]
	return ""
}

BEGIN {
	RECORDS_COMPARED = 20
	# The kernel leaves these unset, or reads its clock for each tracer anew.
	UNSETTLED = "^(x86_fpu:.* x(features|comp_bv)|fib:.* gw6|timer:timer_.* now)=$"
}
FNR == 1 { file++ }
/^#/ { next }
# Some events print several lines, so the two traces are joined by CPU and time.
file < 3 && match($0, /(\[[0-9]+\]) .* ([0-9]+\.[0-9]{6}): (.*)/, part) {
	at = part[1] part[2] " " (++at_that_time[file, part[1] part[2]])
	event = substr(part[3], 1, index(part[3], ":") - 1)
	if (file == 1) {
		line_of[event, ++their_count[event]] = at
		with_fields[at] = part[3]
	} else {
		printed[at] = part[3]
	}
}
file == 2 && !/ [0-9]+\.[0-9]{6}: / { printed[at] = printed[at] " " $0 }
file == 3 && $6 !~ /^@/ && compared[$7]++ < RECORDS_COMPARED {
	event = substr($7, index($7, ":") + 1)
	wrong = nearest = "the kernel has no such record"
	best = 0
	for (n = 1; n <= their_count[event] && wrong; n++) {
		at = line_of[event, n]
		if (at in taken)
			continue
		wrong = difference(with_fields[at], printed[at])
		if (agreeing > best) {
			best = agreeing
			nearest = wrong "\n  " printed[at]
		}
	}
	if (!wrong) {
		taken[at]
		wrong = nearest = name_missing(printed[at])
	}
	if (wrong && !($7 in faulted))
		print $7 ": " nearest "\n  " $0
	if (wrong)
		faulted[$7]
}
END { print length(compared) " events" }
