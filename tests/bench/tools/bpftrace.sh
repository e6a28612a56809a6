# shellcheck shell=bash disable=SC2034,SC2154
cases='kprobe string latency filter count plain hist fhist kstack stacks json jsonstring'
forms=table
bpftrace=("${peer[@]}" "$cache/peers/usr/bin/bpftrace")
# It finds one half of the guest's headers, and then insists on the other.
headers=()
[ -z "${TRACEFS_GUEST-}" ] || headers=("BPFTRACE_KERNEL_BUILD=$cache/6.12/headers"
	"BPFTRACE_KERNEL_SOURCE=$(echo "$cache"/6.12/usr/src/linux-headers-*-common)")

# print_line FORMAT VALUES: with the columns that the other tools print unasked.
print_line() {
	printf 'printf("%s\\n", %s);' "%llu %d %d %s $1" "nsecs, cpu, tid, comm, $2"
}

program() {
	local both='which=%u who=%u'

	case $1 in
	tracepoint)
		echo "tracepoint:syscalls:$tracepoint /pid == $subject/"
		echo "{ $(print_line "$both" 'args.which, args.who') }"
		;;
	kprobe | json) echo "kprobe:$symbol { $(print_line "$both" 'arg3, arg2') }" ;;
	*string) echo "kprobe:$symbol { $(print_line 'path=%s who=%u' 'str(uptr(arg1)), arg2') }" ;;
	filter) echo "kprobe:$symbol /arg2 == 1/ { $(print_line "$both" 'arg3, arg2') }" ;;
	count) echo "kprobe:$symbol { @[comm] = count(); }" ;;
	plain) echo "kprobe:$symbol { @ = count(); }" ;;
	kstack) echo "kprobe:$symbol { @[kstack] = count(); }" ;;
	stacks) echo "kprobe:$symbol { @[kstack, ustack] = count(); }" ;;
	hist | fhist)
		echo "kprobe:$symbol { @entry[tid] = nsecs; }"
		echo "kretprobe:$symbol { \$start = @entry[tid];"
		echo "if (\$start) { @ = hist(nsecs - \$start); delete(@entry, tid); } }"
		;;
	numbers) echo "kprobe:$symbol { @[(uint32)arg2] = count(); }" ;;
	stacked) echo "kprobe:$symbol { @[ustack] = count(); }" ;;
	latency)
		echo "kprobe:$symbol { @entry[tid] = (nsecs, arg2); }"
		echo "kretprobe:$symbol { \$e = @entry[tid]; delete(@entry, tid);"
		echo "$(print_line 'who=%u latency=%llu' "\$e.1, nsecs - \$e.0") }"
		;;
	esac
}

await_idle() {
	local epoll_waits='232 281'

	await "$tracer" is_in_syscall "$tracer" "$epoll_waits"
}

# tracer_start WORD...
tracer_start() {
	# A string would take a kilobyte of its buffer.
	env "${headers[@]}" BPFTRACE_MAX_STRLEN=64 \
		${buffer_mb:+BPFTRACE_PERF_RB_PAGES=$((buffer_mb * 256))} \
		"${bpftrace[@]}" -B "${buffering:-full}" "$@" >"$out" 2>"$log" &
	tracer=$!
}

arm() {
	tracer_start -f "$([[ $1 = json* ]] && echo json || echo text)" -e "$(program "$1")"
	# It says "Attaching" before it has.
	await_idle
}

follow() { :; }

finish() {
	# It drops what it has not printed when the signal comes.
	await_idle
	kill -INT "$tracer"
	wait "$tracer"
}

count_in_table() { awk '/^(@.*|.*\]): [0-9]+$/ { sum += $NF } END { print sum }' "$out"; }

count_in_histogram() { sed -n 's/.* \([0-9]\+\) |.*/\1/p' "$out" | awk '{ sum += $1 } END { print sum }'; }

disarm() { :; }

print_first_record() {
	local text

	text=$(program "$1")
	"${bpftrace[@]}" -B line -e "${text%\}} exit(); }"
}

add_and_remove() {
	"${bpftrace[@]}" -e "kprobe:$1 { @ = count(); } interval:ms:1 { exit(); }"
}

table_arm() { arm "$1"; }

table_read() { finish; }

count_rows() { grep -c ']: 1$' "$out"; }

recipe_exists() { [[ -e $cache/peers/usr/sbin/$1.bt || -e $top/tests/bench/lines/$1.bt ]]; }

recipe_start() {
	if [ -e "$top/tests/bench/lines/$1.bt" ]; then
		tracer_start -e "$(sed "s|LOADS|$loads|" "$top/tests/bench/lines/$1.bt")"
	else
		tracer_start "$cache/peers/usr/sbin/$1.bt"
	fi
	(await_idle) 2>/dev/null
}

recipe_end() {
	finish
	peer_lost_nothing "$1"
}

run_whole() { env "${headers[@]}" "${bpftrace[@]}" -q "$cache/peers/usr/sbin/$1.bt" -c /bin/true; }
