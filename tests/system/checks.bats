# The tests' own checks and comparisons object to what is wrong.
# configurations: native
# varies with: nothing
# shellcheck disable=SC2016
load helpers

setup_file() { :; }

@test "no check passes on the empty output of a command that failed" {
	fails same "$(false)" ''
	fails lacks "$(false)" word
	fails silent false
	fails silent echo word
	fails is_empty absent
	fails file_lacks absent word
	echo 'other 1' >present
	fails value present key variable
}

@test "a transcript that differs is noticed" {
	echo 'n=1 latency=5' >wanted
	echo 'n=1 latency=6' >like
	echo 'n=2 latency=5' >unlike
	mawk -f "$HERE/manual-compare.awk" wanted like
	fails mawk -f "$HERE/manual-compare.awk" wanted unlike
}

@test "a chain of callers that perf lacks is noticed" {
	printf '\t1 leaf (/app)\n\t2 main (/app)\n\n\t3 other (/app)\n\n' >perf.txt
	echo 'main;leaf 100' >like
	echo 'other;leaf 100' >unlike
	mawk -f "$HERE/compare-stacks.awk" perf.txt like
	fails mawk -f "$HERE/compare-stacks.awk" perf.txt unlike
}

@test "a value that differs from strace's or the kernel's is noticed" {
	echo 'close(3) = 0' >strace.7
	echo '1.0 0 7 7 cat sys close fd=4 ret=0 latency=1' >snapshot
	like "$(gawk -f "$HERE/compare-strace.awk" snapshot strace.7)" '*fd*1 calls 1 names 1 values'

	printf 'sched/sched_process_exit\tpid={pid}\n' >table
	echo 'cat-7 [000] ..... 1.0: sched_process_exit: pid=7' >trace
	echo '1.0 0 7 7 cat sched_process_exit - pid=8' >snapshot
	echo 'sched_process_exit 1 1 0 0 0 0 0' >profile
	like "$(mawk -f "$HERE/compare-tracepoints.awk" table trace snapshot profile)" \
		'*no "pid=8"*0 tracepoints agree'
}

@test "a record that is torn or out of order is noticed" {
	printf '1.0 0 7 7 seek n - n=%s\n' 2 1 >backwards
	fails tally backwards
	echo '1.0 0 7 7 seek kprobe - a=1 b=2' >torn
	fails mawk -f "$HERE/../stress/verify.awk" torn
}
