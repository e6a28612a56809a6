# How a target becomes sites in Debian's kernels, and why some cannot.
# configurations: 6.1 module
# varies with: kernel processor
# debug kernel: no
# shellcheck disable=SC2016
load helpers

sites() { REPLY=$(<"$T/probes/$1/sites"); }

@test "absent, inlined, notrace and blacklisted functions each have their message" {
	refused 'p:x vfs_raed' 'no function' 'did you mean "vfs_read"?'
	refused 'p:x trace_clock_local' notrace
	refused 'p:x notify_die' blacklist
	refused 'p:x fsnotify_access' inlined
	refused 'p *' limit 2048
	[[ $REPLY =~ [0-9]{5} ]] || fail "no count in: $REPLY"
}

@test "clones, shared names, system calls and globs say in sites what was attached" {
	ctl 'p:clone do_execveat_common' 'p:shared type_show' \
		"p:call ${SYS}_execve f=+0(\$arg1):ustring" 'p:mixed notify_[cd]*'
	/bin/true
	sites clone
	has "$REPLY" 'attached do_execveat_common.isra.0' note argument
	lacks "$(grep ^attached <<<"$REPLY")" .cold
	has "$(<"$T/probes/clone/snapshot")" ' do_execveat_common.isra.0'
	(($(grep -c '^attached .*type_show' "$T/probes/shared/sites") > 10))
	sites call
	has "$REPLY" syscalls:sys_enter_execve
	sites mixed
	has "$REPLY" 'attached ' 'skipped notify_die ' blacklist
}

@test "each of a few functions that share a name is hit, at entry and at return" {
	local file hits=0

	ctl 'p:in c_start' 'r:out c_start $latency'
	lacks "$(cat "$T"/probes/{in,out}/sites)" skipped
	# Each has a c_start of its own.
	for file in cpuinfo consoles crypto; do
		read -r _ </proc/$file
		value "$T/probes/in/stats" recorded
		((REPLY > hits))
		hits=$REPLY
	done
	same "$(grep -c ' in c_start$' "$T/probes/in/snapshot")" "$hits"
	same "$(grep -c ' out c_start<-.* latency=' "$T/probes/out/snapshot")" "$hits"
}

@test "a glob's records name the function that was hit" {
	ctl "p:many vfs_[rs]* \$func if $SUBJECT"
	"$BIN/workload" file
	has "$(<"$T/probes/many/sites")" 'attached vfs_read' 'attached vfs_statx'
	like "$(<"$T/probes/many/snapshot")" '* subject many vfs_read func=*vfs_read*'
	like "$(grep -E '^vfs_read\b' "$T/functions")" 'vfs_read*struct file*count*'
}

@test "a probe on an installed module waits for it to load" {
	ctl 'p:late dummy:dummy_setup'
	has "$(<"$T/probes/late/sites")" 'waiting '
	defer 'eventually rmmod dummy'
	modprobe dummy numdummies=0
	eventually holds "$T/probes/late/sites" 'attached '
	busybox ip link add test0 type dummy
	has "$(<"$T/probes/late/snapshot")" ' late ' dummy_setup
}

@test "an f probe takes a system call by the name of any alias" {
	ctl "f:x ${SYS}_getppid"' if $comm == "sh"'
	sh -c :
	value_is "$T/probes/x/stats" recorded 1
}

@test "an f probe skips the way into f probes" {
	refused 'f:x __bpf_prog_enter_recur'
	refused 'f:x migrate_disable' 'call itself'
}
