# shellcheck shell=bash disable=SC2034,SC2154
cases='kprobe syscall'

# It has no --control, but sleeps in poll() once it is ready.
trace_calls() {
	perf trace -e fchownat -p "$subject" -m "${buffer_mb}M" -o "$out" 2>"$log" &
	recorder=$!
	await "$recorder" is_in_syscall "$recorder" 7
}

arm() {
	local scope=(-a)

	armed=$1
	[ "$1" != syscall ] || { trace_calls && return; }
	define_event "$1"
	[ "$1" != tracepoint ] || scope=(-p "$subject")
	rm -f "$work"/perf.*
	mkfifo "$work/perf.ctl" "$work/perf.ack"
	exec {perf_ctl}<>"$work/perf.ctl" {perf_ack}<>"$work/perf.ack"
	perf record -q -e "${event/\//:}" "${scope[@]}" ${buffer_mb:+-m "${buffer_mb}M"} \
		--no-buildid --no-buildid-cache --no-bpf-event -o "$work/perf.data" \
		--delay -1 --control "fd:$perf_ctl,$perf_ack" 2>"$log" &
	recorder=$!
	echo enable >&"$perf_ctl"
	await "$recorder" read -r -t 0 -u "$perf_ack"
	exec {perf_ctl}>&- {perf_ack}>&-
}

follow() { :; }

finish() {
	[ "$armed" != syscall ] || { wait "$recorder" && return; }
	# With -p it may have ended with the workload; else it dies of the signal.
	kill -INT "$recorder" 2>/dev/null || true
	wait "$recorder" || true
	perf script -i "$work/perf.data" -F comm,tid,cpu,time,event,trace >"$out" 2>>"$log"
}

disarm() { undefine_event; }

# Inlined functions would have it start addr2line, and tracefs shows none.
sample() {
	perf record -q -e cpu-clock -c $((1000000000 / $1)) --call-graph dwarf -m 32M \
		--no-buildid --no-buildid-cache --no-bpf-event -o "$work/perf.data" "${@:2}" 2>"$log"
	perf script -i "$work/perf.data" --no-inline -F ip,sym >"$out" 2>>"$log"
}

count_samples() { grep -c ' _start$' "$out"; }
