# Tracepoints, by name and by glob.
# configurations: native ringbuf module 6.1
# varies with: kernel verifier
# shellcheck disable=SC2016
load helpers

@test "a tracepoint has all its fields, with paths as strings and states by name" {
	local pid

	ctl "t:open syscalls:sys_enter_openat if $SUBJECT" \
		't:exec sched_process_exec filename if filename ~ "*/workload"' \
		"t:switch sched:sched_switch prev_comm prev_state if $SUBJECT" \
		"t:signal signal:signal_* \$pid if $SUBJECT"
	"$BIN/workload" open '/no such'
	fields_are open '*dfd=* filename="/no\\x20such" flags=* mode=*'
	lacks "$REPLY" _val=
	fields_are exec 'filename="/*/workload"'
	has "$(<"$T/probes/open/snapshot")" ' subject open syscalls:sys_enter_openat '

	"$BIN/workload" sleep 20 20 20
	has "$(<"$T/probes/switch/snapshot")" 'prev_comm="subject" prev_state=S'

	spawn "$BIN/workload" signal && pid=$!
	finish "$pid"
	like "$(<"$T/probes/signal/snapshot")" "*signal:signal_generate pid=$pid*signal:signal_deliver pid=$pid"
	like "$(grep sched_switch "$T/events")" '*sched:sched_switch*prev_comm*next_pid*'
}

@test "pid= leaves out a process that is no descendant" {
	local outsider

	mkfifo gate
	# Its parent ends before the mount, so it belongs to init from then on.
	outsider=$(sh -c 'read -r _ <gate; exec "$1" -f 1 1' - "$BIN/seek" >/dev/null 2>&1 3>&- & echo $!)
	defer "gone $outsider || kill $outsider"
	if [ "$CONFIG" = native ]; then own_mount; else own_mount "pid=$$"; fi
	numbered n
	echo >gate
	eventually gone "$outsider"
	"$BIN/seek" -f 2 1
	fields_are n n=2
}

@test "a kind of probe works as --check says, or is refused with one that does" {
	local check

	check=$("$DAEMON" --check || :)
	if [[ $check =~ kprobes\ +yes ]]; then
		ctl 'check p:x vfs_read'
	else
		refused 'check p:x vfs_read' kprobe tracepoint
	fi
}
