# Clock samples, as folded stacks and as a flame graph.
# configurations: native ringbuf module 6.1
# varies with: kernel verifier processor
# shellcheck disable=SC2016
load helpers

# three_to_one: its input has lines that end in a count.
three_to_one() {
	mawk '/heavy/ { heavy += $NF } /light/ { light += $NF } END {
		share = heavy / (heavy + light + 0.001)
		print (heavy + light > 200 && share > 0.65 && share < 0.85 ? "3:1" : heavy ":" light)
	}'
}

@test "a program that spends 3:1 in two functions shows so, as it does to perf" {
	local perf=()

	ctl 'c:cpu 499hz if $comm == "callee" do count by $comm,$ustack,$kstack'
	# perf is slow under emulation, and its answer is the same in every guest.
	[[ $CONFIG != @(module|native) ]] ||
		perf=(perf record -q --no-buildid --no-bpf-event -e cpu-clock:u -F 397 -g -o perf.data)
	"${perf[@]}" "$BIN/callee" burn
	ctl stop
	cat "$T/probes/cpu/folded" >folded
	same "$(three_to_one <folded)" 3:1
	grep -qE '^callee;.*main;burn;heavy;spin [0-9]+$' folded || fail "$(<folded)"
	silent mawk 'NF != 2 || seen[$1]++ || /\+0x|bpf_prog|tracefs_/' folded
	if [ ${#perf[@]} != 0 ]; then
		same "$(perf script -i perf.data -F ip,sym | sed 's/$/ 1/' | three_to_one)" 3:1
	fi

	xmllint --noout "$T/probes/cpu/flame.svg"
	like "$(<"$T/probes/cpu/flame.svg")" '*<svg*<title>heavy*'
}
