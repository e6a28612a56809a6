# Its input is the stacks that service.py has seen, and then "folded" for the same run. It fails
# unless 95% of the samples are whole and have the Python frames of one of those stacks.

NR == FNR {
	seen[$0] = 1
	if (sub(/;py:burn$/, ""))
		in_way[$0] = 0
	next
}

{
	all += $NF
	count = split($1, frames, ";")
	stack = ""
	for (i = 1; i <= count; i++)
		if (frames[i] ~ /^(py:|\.\.\.)/)
			stack = stack (stack ? ";" : "") frames[i]
	if (stack in seen)
		agreed += $NF
	else
		print "never seen: " $0
	if (sub(/;py:burn(;py:step)?$/, "", stack) && stack in in_way)
		in_way[stack] += $NF
}

END {
	for (way in in_way)
		ways += in_way[way] >= all / 100
	printf "%d of %d samples agree, in %d ways\n", agreed, all, ways
	exit all < 200 || agreed < all * 0.95 || ways != 6
}
