# shellcheck shell=bash disable=SC2034,SC2154
cases='kprobe string latency filter count plain hist fhist kstack stacks runqlat offcputime'
bpftrace=("${peer[@]}" "$cache/peers/usr/bin/bpftrace")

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
	kprobe) echo "kprobe:$symbol { $(print_line "$both" 'arg3, arg2') }" ;;
	string) echo "kprobe:$symbol { $(print_line 'path=%s who=%u' 'str(uptr(arg1)), arg2') }" ;;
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
	runqlat)
		echo 'tracepoint:sched:sched_wakeup, tracepoint:sched:sched_wakeup_new'
		echo '{ @woken[args.pid] = nsecs; } tracepoint:sched:sched_switch {'
		echo 'if (args.prev_pid && !(args.prev_state & 0xff)) { @woken[args.prev_pid] = nsecs; }'
		echo "\$woken = @woken[args.next_pid];"
		echo "if (\$woken) { @ = hist(nsecs - \$woken); delete(@woken, args.next_pid); } }"
		echo 'END { clear(@woken); }'
		;;
	offcputime)
		echo 'tracepoint:sched:sched_switch {'
		echo 'if (args.prev_pid) { @off[args.prev_pid] = (nsecs, comm, ustack, kstack); }'
		echo "\$off = @off[args.next_pid];"
		echo "if (\$off.0) { @[\$off.1, \$off.2, \$off.3] = sum(nsecs - \$off.0);"
		echo 'delete(@off, args.next_pid); } } END { clear(@off); }'
		;;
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

arm() {
	local headers=()

	# It finds one half of the guest's headers, and then insists on the other.
	! among "$1" 'runqlat offcputime' || headers=("BPFTRACE_KERNEL_BUILD=$cache/6.12/headers"
		"BPFTRACE_KERNEL_SOURCE=$(echo "$cache"/6.12/usr/src/linux-headers-*-common)")
	# A string would take a kilobyte of its buffer.
	env "${headers[@]}" BPFTRACE_MAX_STRLEN=64 ${buffer_mb:+BPFTRACE_PERF_RB_PAGES=$((buffer_mb * 256))} \
		"${bpftrace[@]}" -B "${buffering:-full}" -e "$(program "$1")" >"$out" 2>"$log" &
	tracer=$!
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
