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

mixed_workload() {
	taskset -c 1 "$BIN/workload" mixed /dev/ram0
	taskset -c 1 "$BIN/workload" tcp 7001
	ln -sf "$(command -v dd)" subject
	taskset -c 1 ./subject if=/dev/zero of="disk/$1" bs=4k count=3 conv=fsync status=none
}

@test "every tracepoint that a mixed workload fires has the kernel's values and names" {
	local events

	kernel_tracefs
	own_mount
	modprobe brd rd_nr=2 rd_size=8192
	defer 'echo 0 >$K/events/enable; echo 1 >$K/options/hash-ptr; : >$K/trace; rmmod brd'
	mkdir disk
	mke2fs -q -t ext4 /dev/ram1
	mount /dev/ram1 disk
	defer 'umount disk; : >$K/set_event_pid; echo 0 >$K/options/event-fork; echo 0 >$K/options/fields'
	defer 'echo 1 >$K/tracing_on; echo 1408 >$K/buffer_size_kb'
	echo 16384 >"$K/buffer_size_kb"
	echo 0 >"$K/options/hash-ptr"
	echo 1 >"$K/options/event-fork"
	echo 1 >"$K/options/fields"
	echo 1 >"$K/events/enable"

	# Once to learn which events fire, and once more beside our probes.
	(echo "$BASHPID" >"$K/set_event_pid" && : >"$K/trace" && mixed_workload first)
	echo 0 >"$K/tracing_on"
	mapfile -t events < <(mawk '$1 ~ /^subject-/ && !seen[$5]++ { print $5 }' "$K/trace" | tr -d :)
	printf "t:all %s if $SUBJECT\n" "${events[@]}" | mawk '{ $1 = $1 NR } 1' >lines
	cat lines >"$T/ctl" || fail "$(<"$T/error")"
	(echo "$BASHPID" >"$K/set_event_pid" && : >"$K/trace" && echo 1 >"$K/tracing_on" &&
		mixed_workload second)
	ctl stop
	echo 0 >"$K/tracing_on"

	grep '^ *subject-' "$K/trace" >fields
	echo 0 >"$K/options/fields"
	grep '^ *subject-' "$K/trace" >printed
	cp fields printed "$T/snapshot" /run/share/
	REPLY=$(gawk -M -v events="$K/events" -f "$HERE/compare-fields.awk" fields printed "$T/snapshot")
	echo "# $REPLY" >&3
	[[ $REPLY =~ ^[1-9][0-9][0-9]\ events$ ]]
}
