# A kernel that preempts everywhere, and a machine that suspends.
# configurations: harsh
# varies with: nothing
# shellcheck disable=SC2016,SC2034
load helpers

setup_file() { :; }

@test "after a suspend every CPU is traced, on either transport" {
	for TRANSPORT in module ringbuf; do
		own_mount
		numbered n
		ctl 'c:tick 20hz do cpu 1'
		echo processors >/sys/power/pm_test
		echo mem >/sys/power/state
		eventually holds "$T/cpu1/snapshot" state=online
		ctl clear
		"$BIN/seek" -c 1 1
		fields_are n n=1
		eventually holds "$T/probes/tick/snapshot" ' tick '
	done
}

@test "processes that preempt one another in a uprobe lose nothing" {
	local pids

	has "$(</proc/cmdline)" preempt=full
	for TRANSPORT in module ringbuf; do
		own_mount bufsize=16m
		ctl "p:step $BIN/awkward:step n=\$arg1 \$ustack"
		pids=()
		for _ in 1 2 3 4 5 6; do
			spawn taskset -c 1 "$BIN/awkward" steps 4000
			pids+=("$!")
		done
		finish "${pids[@]}"
		value_is "$T/probes/step/stats" lost 0
		value_is "$T/probes/step/stats" recorded 24000
		unmount "$T"
	done
}

# bats test_tags=soak
@test "the stress holds with suspends among its faults, on either transport" {
	for TRANSPORT in module ringbuf; do
		stress_holds
		has "$REPLY" fault_suspend
	done
}
