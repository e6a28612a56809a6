# Each counter beside the workload's own number of calls, in a scope that holds nothing else.
# configurations: module ringbuf 6.1
# varies with: transport kernel verifier processor
# shellcheck disable=SC2016
load helpers

# alone COMMAND...: runs it as the only process in the scope.
alone() {
	mkfifo gate
	spawn "$BIN/reader" gate gate "$@"
	ctl "scope pid $!"
	echo >gate
	finish "$!"
	rm gate
}

# counters_are NAME HITS RECORDED FILTERED EXCLUDED SKIPPED LOST MISSED
counters_are() { same "$1 $(cut -d' ' -f2 "$T/probes/$1/stats" | xargs)" "$*"; }

@test "each hit of each kind of probe is in the one counter that says what became of it" {
	local head

	for head in "p:%s $SEEKER" "r:%s $SEEKER" "f:%s $SEEKER" 't:%s sys_enter_lseek' 's:%s lseek'; do
		ctl "${head/\%s/all} n=offset" "${head/\%s/some} offset if offset > 300 do every 7" \
			"${head/\%s/few} offset do limit 9" "${head/\%s/table} if offset & 1 do count by offset"
		alone "$BIN/seek" -c 0 -c 1 1000
		counters_are all 1000 1000 0 0 0 0 0
		counters_are some 1000 100 300 0 600 0 0
		counters_are few 1000 9 0 0 991 0 0
		counters_are table 1000 500 500 0 0 0 0
		same "$(tally "$T/probes/all/snapshot" 2>&1)" '1000 1..1000 lost 0+0'
		ctl '-:*' clear
	done
}

@test "a reader's hits are excluded, and those that find the ring full are lost" {
	local recorded

	own_mount bufsize=4k
	numbered n
	ctl 'mark something to read'
	alone "$BIN/reader" seeking "$T/bpf"
	counters_are n 100 0 0 100 0 0 0
	ctl clear "scope pid $BASHPID"
	unseen "$BIN/seek" -c 0 1000
	recorded=$(grep -c " n $SEEKER " "$T/snapshot")
	between 1 "$recorded" 100
	value_is "$T/probes/n/stats" recorded "$recorded"
	value_is "$T/probes/n/stats" lost $((1000 - recorded))
}
