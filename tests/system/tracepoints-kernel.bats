# Our tracepoints beside the kernel's own view of them, on Debian's kernel.
# configurations: module
# varies with: kernel processor
# debug kernel: no
# shellcheck disable=SC2016
load helpers

# bats test_tags=soak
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
		"$K/trace" "$T/snapshot" "$T/profile")" '18 tracepoints agree'
}

mixed_workload() {
	taskset -c 1 "$BIN/workload" mixed /dev/ram0
	taskset -c 1 "$BIN/workload" tcp
	ln -sf "$(command -v dd)" subject
	taskset -c 1 ./subject if=/dev/zero of="disk/$1" bs=4k count=3 conv=fsync status=none
}

# Leaves in "events" all that it fires.
events_learn() {
	# Without this the kernel warns of the events that need it.
	echo 1 >/proc/sys/kernel/sched_schedstats
	echo 1 >"$K/options/event-fork"
	(
		echo "$BASHPID" >"$K/set_event_pid"
		echo 1 >"$K/events/enable"
		: >"$K/trace"
		mixed_workload first
		echo 0 >"$K/tracing_on"
	)
	mapfile -t events < <(mawk '$1 ~ /^subject-/ { print $5 }' "$K/trace" | sort -u | tr -d : |
		sed 's/^/:/; s/$/$/' | grep -f - /sys/kernel/tracing/available_events)
	: >"$K/set_event_pid"
}

# bats test_tags=soak
@test "every tracepoint that a mixed workload fires has the kernel's values and names" {
	local events event

	kernel_tracefs
	own_mount
	modprobe brd rd_nr=2 rd_size=8192
	mkdir disk
	mke2fs -q -t ext4 /dev/ram1
	mount /dev/ram1 disk
	defer 'umount disk; rmmod brd'
	# An instance of the kernel's tracer takes its settings with it.
	mkdir "$K/instances/own"
	defer "rmdir $K/instances/own"
	K+=/instances/own
	echo 8192 >"$K/buffer_size_kb"
	echo 0 >"$K/options/hash-ptr"
	echo 1 >"$K/options/fields"
	events_learn

	printf '%s\n' "${events[@]}" >"$K/set_event"
	for event in "${events[@]}"; do
		echo 'COMM == "subject"' >"$K/events/${event/://}/filter"
		echo "t:of_${event#*:} $event if $SUBJECT"
	done >lines
	cat lines >"$T/ctl" || fail "$(<"$T/error")"
	: >"$K/trace"
	echo 1 >"$K/tracing_on"
	mixed_workload second
	ctl stop
	echo 0 >"$K/tracing_on"

	cat "$K/trace" >fields
	echo 0 >"$K/options/fields"
	REPLY=$(gawk -M -v events="$K/events" -f "$HERE/compare-fields.awk" fields "$K/trace" "$T/snapshot")
	echo "# $REPLY" >&3
	[[ $REPLY =~ ^[1-9][0-9][0-9]\ events$ ]]
}
