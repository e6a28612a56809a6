# What a probe must go on seeing, and control that must go on answering.
# configurations: ringbuf module 6.1
# varies with: kernel
# shellcheck disable=SC2016
load helpers

seek_in() { sh -c 'echo $$ >"$1/cgroup.procs" && exec "$2" 1' - "$1" "$BIN/seek"; }

@test "a scope follows its cgroup's path when the service restarts" {
	local group=/sys/fs/cgroup/service

	mkdir $group
	defer "rmdir $group"
	ctl "scope cgroup $group"
	numbered n
	seek_in $group
	eventually rmdir $group
	eventually value_is "$T/status" watched gone
	mkdir $group
	eventually value_is "$T/status" watched present
	seek_in $group
	"$BIN/seek" 1
	value_is "$T/probes/n/stats" recorded 2
}

@test "a record that is too large for the ring does not hold up the next" {
	own_mount bufsize=4k
	ctl 'p:open do_sys_openat2 filename if filename ~ "/zz*"'
	spawn cat "$T/bpf" >out
	readers 1
	fails eval ": </zz$(printf '%04087d' 0)"
	fails eval ': </zz'
	eventually holds out 'filename="/zz"'
}

@test "a process that gets a former reader's pid is traced" {
	numbered n
	"$BIN/seek" 1
	exec 8<"$T/bpf"
	echo 19999 >/proc/sys/kernel/ns_last_pid
	head -n 1 <&8 >/dev/null
	ctl 'mark the exit has been seen'
	echo 19999 >/proc/sys/kernel/ns_last_pid
	"$BIN/seek" -f 5 1
	like "$(<"$T/probes/n/snapshot")" "* 20000 20000 seek n $SEEKER n=5"
}

@test "an interrupt that merely lands on a reader is counted" {
	ctl 't:timers timer:hrtimer_expire_entry do count'
	numbered n
	spawn "$BIN/seek" 0
	spawn sh -c 'exec cat "$1" >/dev/null' - "$T/probes/n/bpf.json"
	eventually eval 'value "$T/probes/timers/stats" hits && ((REPLY > 1000))'
	value_is "$T/probes/timers/stats" excluded 0
}

# Its removal takes a grace period for each of over a hundred tracepoints.
slow_removal_begin() {
	echo 1 >/sys/kernel/rcu_normal
	defer 'echo 0 >/sys/kernel/rcu_normal'
	own_mount
	ctl 't:wide syscalls:sys_enter_[a-m]* if $pid == 1' 't:last sys_enter_umask'
	spawn sh -c 'printf "%s\n" -:wide -:last >"$1"' - "$T/ctl" 2>/dev/null
	eventually eval '[[ $(</proc/$!/syscall) == "$NR_WRITE "* ]]'
}

@test "stop, mark and other instances do not wait behind a slow removal" {
	slow_removal_begin
	ctl 'mark here' stop
	value_is "$T/status" state stopped
	has "$(<"$T/snapshot")" 'text="here"'
	mkdir "$T/instances/other"
	echo clear >"$T/instances/other/ctl"
	[ -d "$T/probes/last" ]
}

@test "the writer of a slow removal can be killed, after a harmless signal too" {
	slow_removal_begin
	kill -CHLD "$!"
	kill -WINCH "$!"
	kill -TERM "$!"
	eventually gone "$!"
	[ -d "$T/probes/last" ]
}

@test "a stream with user stacks does not wait for a listing" {
	own_mount
	ctl "p:n $SEEKER \$ustack if fd == 777"
	"$BIN/awkward" steps 1
	spawn cat "$T/functions" >listing
	eventually eval '[[ $(</proc/$!/wchan) == request_wait_answer ]]'
	has "$(head -n 1 "$T/bpf")" verb_steps
	[ ! -s listing ]
}
