# What users other than root can do.
# configurations: module
# varies with: kernel
# shellcheck disable=SC2016
load helpers

setup_file() { :; }

GROUP=4242

# as GID COMMAND...: in the test's directory, whose parents they cannot enter.
as() { setpriv --reuid 65534 --regid "$1" --clear-groups "${@:2}"; }

@test "with no gid= others get nothing, and the module's PMU needs privilege" {
	own_mount
	chmod 755 .
	fails as $GROUP ls "${T##*/}"
	has "$REPLY" 'Permission denied'
	fails as 0 cat "${T##*/}/status"
	has "$REPLY" 'Permission denied'

	defer "echo $(</proc/sys/kernel/perf_event_paranoid) >/proc/sys/kernel/perf_event_paranoid"
	echo -1 >/proc/sys/kernel/perf_event_paranoid
	"$BIN/ring-abuse" open
	fails as $GROUP /proc/self/fd/8 open 8<"$BIN/ring-abuse"
	has "$REPLY" 'Permission denied'
}

@test "the group reads, but cannot write, hide, take root's records or use up its files" {
	local dir file

	own_mount gid=$GROUP
	dir=${T##*/}
	chmod 755 .
	numbered n
	ctl 'p:r vfs_write if $uid == 65534'
	"$BIN/seek" 3
	for file in ctl cpu0/ctl status; do
		fails as $GROUP sh -c 'echo stop >"$1"' - "$dir/$file"
		has "$REPLY" 'Permission denied'
	done
	fails as $GROUP cat "$dir/ctl"
	fails as $((GROUP + 1)) cat "$dir/status"

	same "$(as $GROUP head -n 3 "$dir/probes/n/bpf" | grep -c ' n=')" 3
	holds "$T/probes/r/snapshot" ' head r '
	as $GROUP cat "$dir/capture.tar" >capture.tar
	has "$(tar -xOf capture.tar manifest)" 'absent ctl Permission denied'
	fails tar -xOf capture.tar ctl
	fails as $GROUP rmdir "$dir/probes/n"

	spawn as $GROUP bash -c 'ulimit -n 2048; while exec {fd}<"$1"; do :; done; echo "full $$"; exec sleep 600' \
		- "$dir/cpu0/bpf" >out 2>&1
	PATIENCE=$((3 * PATIENCE)) eventually holds out full
	has "$(<out)" 'Too many open files'
	ctl stop
	same "$(grep -c ' n=' "$T/probes/n/bpf")" 3
	kill "$(sed -n "s/^full //p" out)"
}
