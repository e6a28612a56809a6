# perf and trace-cmd see the same hits as the streams.
# configurations: module
# varies with: kernel
# shellcheck disable=SC2016
load helpers

# watch_opens: adds the probe, and a cat of it whose pid is $cat.
watch_opens() {
	kernel_tracefs
	ctl "p:open do_sys_openat2 file=+0(\$arg2):ustring if $SUBJECT"
	spawn cat "$T/bpf" >out && cat=$!
	readers 1
}

cat_saw_both() {
	ctl stop
	finish "$cat"
	like "$(<out)" '*file="/no/one"*file="/no/two"'
}

@test "perf lists and records ftrace:bpf and the kprobe's event while cat reads" {
	watch_opens
	has "$(perf list --raw-dump tracepoint)" ftrace:bpf tracefs:open
	perf record -q --no-buildid --no-bpf-event -o perf.data -e ftrace:bpf -e tracefs:open \
		"$BIN/workload" open /no/one /no/two
	perf script -i perf.data -F comm,event,trace >hits
	same "$(grep -cE 'ftrace:bpf: +[0-9]+: \([0-9a-f]+, \.\.\.\)' hits)" 2
	# The probe's filter does not hide the dynamic linker's calls from perf.
	like "$(<hits)" '*tracefs:open:*ld.so.cache*tracefs:open:*"/no/one"*tracefs:open:*"/no/two"*'
	cat_saw_both
}

@test "trace-cmd records ftrace:bpf while cat reads" {
	watch_opens
	defer 'echo 0 >$K/events/enable; : >$K/trace; echo 1 >$K/tracing_on'
	trace-cmd start -e ftrace:bpf
	"$BIN/workload" open /no/one /no/two
	trace-cmd extract -o trace.dat
	same "$(trace-cmd report -i trace.dat | grep -cE ' bpf: +[0-9]+: \(')" 2
	cat_saw_both
}

@test "perf stat counts a tracepoint the same with our probe on it" {
	local count=(perf stat '-x,' -e syscalls:sys_enter_lseek "$BIN/seek" 1000)

	kernel_tracefs
	"${count[@]}" 2>without
	ctl 't:seek syscalls:sys_enter_lseek if fd == 777 && offset <= 10'
	"${count[@]}" 2>with
	like "$(<without)" '1000,*'
	like "$(<with)" '1000,*'
	value_is "$T/probes/seek/stats" recorded 10
}
