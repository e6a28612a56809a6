# shellcheck shell=bash disable=SC2034,SC2154
cases='runqlat offcputime'

arm() {
	local asleep=230

	"${peer[@]}" "$cache/peers/usr/sbin/$1-libbpf" >"$out" 2>"$log" &
	tracer=$!
	await "$tracer" is_in_syscall "$tracer" "$asleep"
}

follow() { :; }

finish() {
	kill -INT "$tracer"
	wait "$tracer"
}

count_in_histogram() { awk '$2 == "->" { sum += $5 } END { print sum }' "$out"; }

disarm() { :; }
