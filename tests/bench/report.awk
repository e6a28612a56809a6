# awk -v tools='tracefs PEER...' -f report.awk RESULTS ROWS...
# Prints the rows for which something was measured.

function figure(x) {
	return sprintf(x >= 100 ? "%.0f" : "%.1f", x)
}

# Only costs are compared with "best", so it is the lowest.
function baseline(metric, against,    word, i, key, best) {
	split(against, word, " ")
	for (i = 1; i <= ntools; i++) {
		key = metric SUBSEP word[1] SUBSEP tool[i]
		if (!(key in value) || (word[2] == "best" ? i == 1 : word[2] != tool[i]))
			continue
		if (best == "" || value[key] < best)
			best = value[key]
	}
	return best
}

function verdict(x, target,    word) {
	if (x == "" || !split(target, word, " "))
		return ""
	return (word[1] == "<=" ? x <= word[2] + 0 : x >= word[2] + 0) ? "met" : "MISSED"
}

function print_line(label, cells, ratio, target, outcome,    line) {
	line = sprintf("%-28s%s %7s  %-10s%s", label, cells, ratio, target, outcome)
	sub(/ +$/, "", line)
	print line
}

BEGIN {
	NOISE = 20
	ntools = split(tools, tool, " ")
	for (i = 1; i <= ntools; i++)
		names = names sprintf("%11s", tool[i])
}

FILENAME == ARGV[1] {
	value[$2, $3, $4] = $5 + 0
	measured[$2, $3] = 1
	next
}

/^#/ || !NF { next }

!/\|/ {
	heading = $0
	next
}

{
	split($0, column, / *\| */)
	row = column[1] SUBSEP column[2]
	if (!(row in measured))
		next
	if (heading != "") {
		print "\n" heading
		print_line("", names, "ratio", "target", "")
		heading = ""
	}

	cells = ""
	for (i = 1; i <= ntools; i++)
		cells = cells sprintf("%11s", (row, tool[i]) in value ? figure(value[row, tool[i]]) : "-")
	judged = (row, tool[1]) in value ? value[row, tool[1]] : ""
	ratio = ""
	if (column[4] != "") {
		base = baseline(column[1], column[4])
		# What a tool adds to a bystander may be nothing, give or take a few instructions.
		if (column[1] == "turn" && base != "" && judged != "" && base < NOISE) {
			base = NOISE
			judged = judged < NOISE ? 0 : judged
		}
		judged = judged != "" && base ? judged / base : ""
		ratio = judged == "" ? "-" : sprintf("%.3f", judged)
	}
	print_line(column[3], cells, ratio, column[5], verdict(judged, column[5]))
}
