# shellcheck shell=bash
# Checks that a guest's kernel is as it was. Each prints a line in the manner
# of bats, starting "ok" or "not ok". They keep descriptor 7 to themselves.
checks_dir=$(dirname "${BASH_SOURCE[0]}")
objects=${TRACEFS_BUILD:-$checks_dir/../../build}/tests/programs/bpf-objects

kernel_checks_begin() {
	local tracing=/sys/kernel/tracing

	# Opened now, since the tests must find no tracefs mounted and may end in lockdown.
	mount -t tracefs none $tracing
	exec 7<$tracing/dynamic_events
	umount -l $tracing
	before=$("$objects")
	dmesg --clear
}

no_events() { ! grep . <&7; }

no_objects() {
	for _ in {1..60}; do
		[ "$("$objects")" != "$before" ] || return 0
		sleep 0.5
	done
	printf '%s\n' "$("$objects")" "at first:" "$before"
	return 1
}

module_unloads() { [ ! -d /sys/module/tracefs_bpf ] || rmmod tracefs_bpf; }

no_leaks() {
	local leaks=/sys/kernel/debug/kmemleak

	[ -e $leaks ] || mount -t debugfs none /sys/kernel/debug || return
	# An object is reported once it is 5 s old and two scans have missed it.
	sleep 6
	echo scan >$leaks && echo scan >$leaks || return
	# perf itself loses its list of AUX pages if it cannot allocate the first of them.
	mawk -v RS='unreferenced object' '
		NF && (!/rb_alloc_aux/ || /tracefs_bpf/) { print; found = 1 }
		END { exit found }' $leaks
}

log_is_clean() {
	! dmesg --color=never --level=emerg,alert,crit,err,warn |
		grep -v -f "$checks_dir/harmless-messages.txt"
}

check() {
	local output

	if output=$("$1" 2>&1); then
		echo "ok - $2"
	else
		printf 'not ok - %s\n# %s\n' "$2" "${output//$'\n'/$'\n# '}"
		unclean=1
	fi
}

kernel_checks_end() {
	local unclean=0

	check no_events 'no probe event is left'
	check no_objects 'no BPF object is left'
	check module_unloads 'no module is left in use'
	[ -z "${TRACEFS_KMEMLEAK-}" ] || check no_leaks 'kmemleak finds nothing'
	check log_is_clean 'the kernel log is clean'
	return $unclean
}
