# Our tracepoints beside the kernel's own view of them, on Debian's kernel.
# configurations: module
# debug kernel: no
# shellcheck disable=SC2016
load helpers

@test "every tracepoint passes check, or is refused with a reason that holds" {
	local events event passed=0 refusals=0

	kernel_tracefs
	mapfile -t events <<<"$(<"$K/available_events")"
	exec 8>"$T/ctl"
	for event in "${events[@]}"; do
		if echo "check t:x $event" 2>/dev/null >&8; then
			passed=$((passed + 1))
			continue
		fi
		refusals=$((refusals + 1))
		refused "check t:x $event"
		echo "# $event: $REPLY" >&3
		# These would be our faults and not reasons.
		lacks "$REPLY" verifier
		lacks "$REPLY" 'did you mean'
	done
	exec 8>&-
	echo "# $passed tracepoints pass, $refusals are refused" >&3
	((passed > 1000 && refusals * 100 < passed))
}

@test "18 tracepoints have the values that the kernel's trace shows" {
	local event

	kernel_tracefs
	modprobe brd rd_nr=1 rd_size=1024
	defer 'echo 0 >$K/events/enable; echo 1 >$K/options/hash-ptr; : >$K/trace; rmmod brd'
	echo 0 >"$K/options/hash-ptr"
	while read -r -u 8 event _; do
		[[ $event != '#'* ]] || continue
		ctl "t:${event#*/} ${event/\//:} if $SUBJECT"
		echo 'COMM == "subject"' >"$K/events/$event/filter"
		defer "echo 0 >$K/events/$event/filter"
		echo 1 >"$K/events/$event/enable"
	done 8<"$HERE/tracepoints.tsv"
	# On one CPU, the child finishes exiting while its parent sleeps.
	taskset -c 1 "$BIN/workload" mixed /dev/ram0
	same "$(mawk -f "$HERE/compare-tracepoints.awk" "$HERE/tracepoints.tsv" \
		"$K/trace" "$T/snapshot" "$T/profile")" ''
}
