# A function that looks as if it had ftrace's hook, and has none.
# configurations: module
# varies with: kernel processor
# debug kernel: no
# shellcheck disable=SC2016
load helpers

setup_file() { insmod "${DAEMON%/*}/tests/kmod/decoys.ko"; }

teardown_file() { eventually rmmod decoys; }

@test "a glob attaches the rest, through one link or through events" {
	local definition count

	for definition in '20 p:x decoy_*' '20 r4:x decoy_* $latency' '5 p:x decoy_[ah]*'; do
		own_mount
		ctl "${definition#* }"
		echo 1 >/sys/module/decoys/parameters/call
		count=${definition%% *}
		has "$(<"$T/probes/x/sites")" 'skipped decoys:decoy_hookless' notrace
		same "$(grep -c ^attached "$T/probes/x/sites")" "$count"
		same "$(grep -c ' x decoy_[a-d][0-4]' "$T/probes/x/snapshot")" "$count"
	done
}

@test "by name, or for an f probe, it is refused before the kernel is asked" {
	own_mount
	refused 'p decoy_hookless' 'is notrace'
	own_mount
	refused 'f decoy_h*' 'is notrace'
}
