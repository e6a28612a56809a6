# Samples by perf's events. Those are counted on whole CPUs, so this runs only in a guest.
# configurations: ringbuf module 6.1
# varies with: transport kernel verifier processor
# shellcheck disable=SC2016
load helpers

# total NAME: the figure in a table of one row, into $REPLY.
total() { rows "$1" && is_text "$REPLY"; }

@test "page faults and context switches are sampled, with their weights" {
	local own='if $comm == "counter"' faults

	ctl "c:faults page-faults/1 $own do count" "c:tenth page-faults/10 $own do sum \$period" \
		"c:switches cs/1 $own do count" 'c:clock cpu-clock/1000hz $period $context do limit 1'
	has "$(<"$T/ctl")" 'c:tenth page-faults/10 '
	taskset 1 "$BIN/counter" 1000
	ctl stop
	total faults
	faults=$REPLY
	between 1000 "$faults" 1300
	total tenth
	between $((faults - 300)) "$REPLY" $((faults + 300))
	same $((REPLY % 10)) 0
	total switches
	((REPLY >= 500))
	fields_are clock 'period=1000000 context=[ts]*'
}

# The kernel tunes the period to the whole CPU, so a thousand faults may fall between two samples.
faults_until_weighty() {
	taskset 1 "$BIN/counter" 1000
	total rate && ((REPLY > 0))
}

@test "an event can be sampled at a rate, and a sample then stands for many" {
	ctl 'c:rate faults/100hz if $comm == "counter" && $period > 1 do sum $period'
	has "$(<"$T/ctl")" 'c:rate faults/100hz '
	eventually faults_until_weighty
}

# bats test_tags=soak
@test "their counts are perf's on the same run" {
	local pid counted

	mkfifo go
	spawn sh -c 'read -r _ <go; exec "$0" 500 stop' "$BIN/counter" && pid=$!
	eventually process_is "$pid" S
	ctl "c:faults page-faults/1 if \$pid == $pid do count" "c:switches cs/1 if \$pid == $pid do count"
	perf stat -x, -o counts -e page-faults,context-switches -p "$pid" -- \
		sh -c 'echo >go; until grep -q stopped /proc/$0/status; do sleep 0.2; done' "$pid"
	mapfile -t counted < <(grep -o '^[0-9]\+' counts)
	total faults
	same "$REPLY" "${counted[0]}"
	total switches
	same "$REPLY" "${counted[1]}"
}

@test "an event that is unknown is refused, and cycles are sampled if the machine counts them" {
	refused 'c cylces/1000' 'no event "cylces"' page-faults
	refused 'c page-faults/0' 'a rate or a count'
	refused 'c 100' 'a rate'
	refused 't sched_switch $period' 'only in a c probe'
	if compgen -G '/sys/bus/event_source/devices/*/events/cpu[-_]cycles' >/dev/null; then
		ctl 'c:cycles cycles/10000000 $period do limit 1'
		eventually holds "$T/probes/cycles/snapshot" period=10000000
	else
		refused 'c cycles/99hz' 'no counter that can sample cycles'
	fi
}
