# shellcheck shell=bash disable=SC2034,SC2154
cases='kprobe string latency filter count'

# print_line FORMAT VALUES: with the columns that the other tools print unasked.
print_line() {
	printf 'printf("%s\\n", %s);' "%llu %d %d %s $1" "nsecs, cpu, tid, comm, $2"
}

program() {
	local both='which=%u who=%u'

	case $1 in
	tracepoint)
		echo "tracepoint:syscalls:$tracepoint /pid == $subject/"
		echo "{ $(print_line "$both" 'args->which, args->who') }"
		;;
	kprobe) echo "kprobe:$symbol { $(print_line "$both" 'arg3, arg2') }" ;;
	string) echo "kprobe:$symbol { $(print_line 'path=%s who=%u' 'str(uptr(arg1)), arg2') }" ;;
	filter) echo "kprobe:$symbol /arg2 == 1/ { $(print_line "$both" 'arg3, arg2') }" ;;
	count) echo "kprobe:$symbol { @[comm] = count(); }" ;;
	latency)
		echo "kprobe:$symbol { @entry[tid] = (nsecs, arg2); }"
		echo "kretprobe:$symbol { \$e = @entry[tid]; delete(@entry[tid]);"
		echo "$(print_line 'who=%u latency=%llu' "\$e.1, nsecs - \$e.0") }"
		;;
	esac
}

await_idle() {
	local epoll_waits='232 281'

	await "$tracer" is_in_syscall "$tracer" "$epoll_waits"
}

arm() {
	env ${buffer_mb:+BPFTRACE_PERF_RB_PAGES=$((buffer_mb * 256))} \
		bpftrace -B "${buffering:-full}" -e "$(program "$1")" >"$out" 2>"$log" &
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

disarm() { :; }

print_first_record() {
	local text

	text=$(program "$1")
	bpftrace -B line -e "${text%\}} exit(); }"
}

add_and_remove() {
	bpftrace -e "kprobe:$1 { @ = count(); } interval:ms:1 { exit(); }"
}
