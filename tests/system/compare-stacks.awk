# Its input is "perf script -F ip,sym,dso", and then "folded" for the same run. It fails unless 95%
# of our samples reach the root, and perf has every chain of callers that has 3% of them.

# The tools choose differently among a function's names in a library, and for what has none.
function plain(name) { return name in in_program ? name : "?" }

function chain_end() {
	if (depth)
		perfs[chain] = 1
	chain = ""
	depth = 0
}

NR == FNR && !NF { chain_end() }
NR == FNR && NF && $NF !~ /kernel/ && $1 !~ /^ffff/ {
	sub(/@.*/, "", $2)
	if ($NF !~ /\.so/ && $2 !~ /^\[/)
		in_program[$2] = 1
	if (depth++)
		chain = plain($2) ";" chain
}
NR == FNR { next }

{
	all += $NF
	count = split($1, frames, ";")
	if (frames[1] == "...")
		next
	whole += $NF
	chain = ""
	for (i = 1; i < count; i++)
		chain = chain plain(frames[i]) ";"
	ours[chain] += $NF
}

END {
	printf "%d of %d samples are whole\n", whole, all
	for (chain in ours) {
		if (chain in perfs)
			agreed += ours[chain]
		else if (ours[chain] >= all * 0.03)
			missing = missing "perf lacks " chain "\n"
	}
	printf "%d have a chain that perf has\n%s", agreed, missing
	exit all < 100 || whole < all * 0.95 || agreed < all / 2 || missing != ""
}
