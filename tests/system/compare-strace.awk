# usage: gawk -f compare-strace.awk RECORDS TRACE.TID...
# Compares the records of an s probe with what "strace -ff -xx -y" wrote of the same run. Prints
# each difference, and then "CALLS calls NAMES names VALUES values".

BEGIN {
	for (i = 0; i < 256; i++)
		hex[sprintf("%c", i)] = sprintf("\\x%02x", i)
	# What a 32-bit process calls them.
	split("mmap2 mmap ugetrlimit getrlimit send sendto recv recvfrom fstatat64 newfstatat " \
	      "fadvise64_64 fadvise64 waitpid wait4", words)
	for (i = 1; i in words; i += 2)
		native[words[i]] = words[i + 1]
}

# In strace's spelling, where every byte is \xNN.
function bytes(text,    out, n) {
	for (; text != ""; text = substr(text, n + 1)) {
		n = text ~ /^\\x/ ? 4 : 1
		out = out (n == 4 ? substr(text, 1, 4) : hex[substr(text, 1, 1)])
	}
	return out
}

function arguments_split(text, out,    i, c, depth, n) {
	delete out
	n = 1
	gsub(/ \/\* [^*]* \*\//, "", text)
	for (i = 1; i <= length(text); i++) {
		c = substr(text, i, 1)
		depth += (c ~ /[[({]/) - (c ~ /[])}]/)
		if (c == "," && !depth) {
			n++
			i++
		} else {
			out[n] = out[n] c
		}
	}
}

function is_number(word) { return word ~ /^(-?[0-9]+|0x[0-9a-f]+|NULL)$/ }

function number(word) { return word ~ /^-/ ? word + 0 : strtonum(word "") }

# One of the two may take an int for unsigned.
function numbers_agree(a, b) {
	a = number(a)
	b = number(b)
	return a == b || (a < 0 && (a + 2 ^ 32 == b || a + 2 ^ 64 == b)) ||
	       (b < 0 && (b + 2 ^ 32 == a || b + 2 ^ 64 == a))
}

# strace cuts some texts at 32 bytes that tracefs shows whole.
function strings_agree(ours, theirs,    is_cut, is_cut_too) {
	is_cut = sub(/\.\.\.$/, "", ours)
	is_cut_too = sub(/\.\.\.$/, "", theirs)
	ours = bytes(substr(ours, 2, length(ours) - 2))
	theirs = substr(theirs, 2, length(theirs) - 2)
	if (is_cut_too && !is_cut)
		return length(ours) > length(theirs) && index(ours, theirs) == 1
	return is_cut == is_cut_too && ours == theirs
}

# Words in a page that the process has not touched are left out, and the vector says so.
function vectors_agree(ours, theirs,    a, b, n, i, is_cut) {
	is_cut = sub(/\.\.\.$/, "", ours)
	n = patsplit(ours, a, /"[^"]*"/)
	if (patsplit(theirs, b, /"[^"]*"(\.\.\.)?/) != n && !is_cut)
		return 0
	for (i = 1; i <= n; i++)
		if (!strings_agree(a[i], b[i]))
			return 0
	return 1
}

function descriptors_agree(ours, theirs,    at) {
	sub(/>\(deleted\)$/, bytes(" (deleted)") ">", theirs)
	at = index(ours, "<")
	# strace -y gives a socket by its inode, which is all that one with no name has here.
	if (match(ours, /^[0-9]+<unix:\[[0-9]+\]/))
		ours = gensub(/unix(:[^]]*]).*/, "socket\\1>", 1, ours)
	else if (ours ~ /^[0-9]+<(tcp|udp|raw|unix):/)
		return index(theirs, substr(ours, 1, at) bytes("socket:[")) == 1
	return substr(ours, 1, at) bytes(substr(ours, at + 1, length(ours) - at - 1)) ">" == theirs
}

# A few have two spellings.
function flags_sorted(text,    names, i, n, out) {
	text = gensub(/^(FUTEX_[A-Z_]+)_PRIVATE\>/, "\\1|FUTEX_PRIVATE_FLAG", 1, text)
	sub(/^SIGIO$/, "SIGPOLL", text)
	text = gensub(/^SOL_(TCP|UDP|IP|IPV6)$/, "IPPROTO_\\1", 1, text)
	n = split(text, names, "|")
	asort(names)
	for (i = 1; i <= n; i++)
		if (names[i] != "AT_STATX_SYNC_AS_STAT")
			out = out "|" names[i]
	return out == "" ? "|0" : out
}

function addresses_agree(ours, theirs,    m, port) {
	if (match(theirs, /sun_path=("[^"]*")/, m))
		return strings_agree("\"" ours "\"", m[1])
	if (!match(theirs, /port=htons\(([0-9]+)\)/, port))
		return theirs ~ "^{sa_family=" ours "[,}]"
	match(theirs, /"([^"]*)"/, m)
	return bytes(ours) == (theirs ~ /AF_INET6/ ? bytes("[") m[1] bytes("]:" port[1]) \
						   : m[1] bytes(":" port[1]))
}

# 1 or 0; or -1 where only strace decodes it.
function values_agree(ours, theirs,    m) {
	if (theirs ~ /^AT_FDCWD/)
		return ours == "AT_FDCWD"
	if (ours ~ /^[0-9]+</ || theirs ~ /^[0-9]+</)
		return descriptors_agree(ours, theirs)
	if (ours ~ /^"/ || theirs ~ /^"/)
		return ours ~ /^0x/ ? -1 : strings_agree(ours, theirs)
	if (ours ~ /^{/)
		return vectors_agree(ours, theirs)
	if (ours == "(null)")
		return theirs == "NULL"
	if (ours == "(unset)")
		return is_number(theirs)
	if (theirs ~ /^{sa_family/)
		return addresses_agree(ours, theirs)
	if (ours ~ /^[0-9]+\.[0-9]+$/ && match(theirs, /^{tv_sec=([0-9]+), tv_[nu]sec=([0-9]+)}$/, m))
		return ours == m[1] "." sprintf(theirs ~ /nsec/ ? "%09d" : "%06d", m[2])
	if (is_number(ours))
		return is_number(theirs) ? numbers_agree(ours, theirs) : -1
	return flags_sorted(ours) == flags_sorted(theirs)
}

function differ(what) {
	print what ":\n  " record "\n  " $0
}

function judge(verdict, name) {
	if (!verdict)
		differ(name)
	values += verdict > 0
}

function result_compare(ours, theirs,    m) {
	if (match(theirs, /^(-1|\?) (E[A-Z0-9_]+)/, m))
		return judge(ours == m[2], "ret")
	match(theirs, /^[-0-9a-fx]+/, m)
	judge(is_number(ours) && numbers_agree(ours, m[0]), "ret")
}

# strace prints these by name, in an order of its own.
function clone_arrange(given,    all, i) {
	for (i in given)
		if (given[i] ~ /^flags=/)
			all = substr(given[i], 7)
	delete given
	given[1] = all
}

FNR == 1 { tid = gensub(/.*\./, "", 1, FILENAME) }

FILENAME == ARGV[1] {
	records[$4, ++made[$4]] = $0
	next
}

/^(\+\+\+|---)/ {
	if (/^\+\+\+/ && FNR - signals[tid] - 1 != made[tid])
		print "thread " tid " has " made[tid] " records"
	signals[tid] += /^---/
	next
}

{
	record = records[tid, FNR - signals[tid]]
	count = split(record, fields, " ")
	match($0, /^([a-z0-9_]+)\((.*)\) += (.*)$/, call)
	name = call[1] in native ? native[call[1]] : call[1]
	if (name ~ /^syscall_/)
		name = "unknown"
	if (fields[7] != name && fields[7] "64" != name && fields[7] "32" != name) {
		differ("another call")
		nextfile
	}
	calls++
	names[name]

	arguments_split(call[2], given)
	if (name == "clone")
		clone_arrange(given)
	if (name ~ /statfs64$/)
		delete given[2]
	for (i = 8; i <= count; i++) {
		key = gensub(/=.*/, "", 1, fields[i])
		value = substr(fields[i], length(key) + 2)
		if (key == "ret")
			result_compare(value, call[3])
		else if (key !~ /^(latency|nr)$/ && name != "_llseek" && (i - 7) in given)
			judge(values_agree(value, given[i - 7]), key)
	}
}

END { print calls + 0 " calls " length(names) " names " values + 0 " values" }
