# Watchpoints. tests/kmod/overrun.c and tests/programs/counter.c make the accesses.
# configurations: module ringbuf
# varies with: transport kernel processor
# debug kernel: no
# shellcheck disable=SC2016
load helpers

OVERRUN=/sys/module/overrun/parameters

plug() {
	insmod "${DAEMON%/*}/tests/kmod/overrun.ko"
	defer '[ ! -d /sys/module/overrun ] || rmmod overrun'
}

# Only x86-64 traps after the access.
if [ "$HOSTTYPE" = aarch64 ]; then VALUE=; else VALUE='$value:s32'; fi

# is_refused_here: on arm64, checks that the kernel's memory cannot be watched.
is_refused_here() { [ -z "$VALUE" ] && refused 'w sysctl_nr_open' 'reports an access twice'; }

# address_of SYMBOL: into $REPLY.
address_of() { REPLY=0x$(grep -m1 -w "$1" /proc/kallsyms | cut -d' ' -f1); }

# bats test_tags=soak
@test "a watchpoint names what overruns a buffer, and outlasts the module" {
	! is_refused_here || return 0
	plug
	ctl 'w:who overrun_limit $func $value:s32 $kstack'
	echo 12345678 >$OVERRUN/label
	echo 12345678Z >$OVERRUN/label
	same "$(<$OVERRUN/limit)" 90
	fields_are who "func=label_copy value=90 kstack=*;param_attr_store;*label_copy"
	has "$(<"$T/probes/who/sites")" 'attached overrun:overrun_limit' 'watches 4 bytes'

	rmmod overrun
	eventually holds "$T/probes/who/sites" skipped
	plug
	eventually holds "$T/probes/who/sites" attached
	echo 12345678A >$OVERRUN/label
	value_is "$T/probes/who/stats" recorded 2
	value_is "$T/probes/who/stats" missed 0
}

@test "a watchpoint knows the context of the writer" {
	! is_refused_here || return 0
	plug
	ctl 'w:w overrun_limit $value:s32 $context'
	echo >$OVERRUN/poke
	# The kernel switches the watchpoints off in an NMI.
	fields_are w 'value=0 context=task' 'value=1 context=softirq' 'value=2 context=irq'
}

# bats test_tags=soak
@test "what cannot be watched is refused with the cause" {
	local n

	! is_refused_here || return 0
	plug
	refused 'w overrun_limit+2/4' 'not aligned'
	refused 'w overrun_limit/3' '1, 2, 4 or 8'
	refused 'w vfs_read' 'is a function'
	refused 'w no_such_thing' 'no variable'
	refused 'w 0x601040' 'no address of the kernel'
	refused 'w bpf_prog_active' per-CPU
	# This is where CPU 0 keeps its own bpf_prog_active.
	ctl 'p:base write_null @__per_cpu_offset:x64 do limit 1'
	echo >/dev/null
	fields base
	n=${REPLY#*=}
	address_of bpf_prog_active
	printf -v n 0x%x $((n + REPLY))
	refused "w $n" per-CPU
	refused "w $BIN/counter:tally" 'no process in the scope runs'
	refused "w $BIN/counter:bump" 'no variable "bump"'
	refused 'p vfs_read $value' 'only in a w probe'
	refused 'w __per_cpu_offset:rw' 'the trap itself uses'
	refused 'w x86_spec_ctrl_base:rw' 'the trap itself uses'
	for n in 0 1 2 3; do ctl "w:w$n overrun:overrun_label+$n/1:rw"; done
	refused 'w overrun_limit' 'all in use'
	has "$(<"$T/ctl")" 'w:w3 overrun:overrun_label+0x3/1:rw'
}

@test "a program's variable is watched in its threads and children, and nowhere else" {
	local pid

	mkfifo in
	exec {held}<>in
	spawn sh -c 'exec "$0" <in >out' "$BIN/counter" && pid=$!
	eventually holds out ready
	ctl "scope pid $pid" "w:tally $BIN/counter:tally $VALUE \$ustack"
	[ "$VALUE" ] || refused "w $BIN/counter:tally \$value" 'traps before'
	echo | "$BIN/counter" >/dev/null
	echo >&"$held"
	eventually holds out 2
	fields_are tally "${VALUE:+value=1 }ustack=*bump" "${VALUE:+value=2 }ustack=*bump" \
		"${VALUE:+value=3 }ustack=*bump"
	ctl 'scope all' clear
	echo >&"$held"
	eventually holds out 4
	value_is "$T/probes/tally/stats" recorded 3
}

# bats test_tags=soak
@test "a watchpoint counts as perf does, also on a CPU that has gone and come back" {
	local cpu=/sys/devices/system/cpu/cpu1/online

	! is_refused_here || return 0
	plug
	address_of overrun_limit
	# The emulator reports only one watchpoint for an access, so perf has the byte beside ours.
	ctl 'w:writes overrun_limit+1/1 do count' 'w:all overrun_limit+2/1:rw do count'
	echo 0 >$cpu
	echo 1 >$cpu
	eventually holds "$T/snapshot" state=online
	perf stat -a -x, -o counts -e "mem:$REPLY/1:w" taskset 2 bash -c \
		'for i in {1..20}; do echo 12345678ABC >$0/label; read -r <$0/limit; done' $OVERRUN
	rows writes
	same "$REPLY $(grep -o '^[0-9]\+' counts)" '20 20'
	rows all
	same "$REPLY" 40
}

@test "a hit that the kernel drops, since a program is running, counts as missed" {
	! is_refused_here || return 0
	ctl 'w:open sysctl_nr_open:rw if 0' "p:reader $SEEKER @sysctl_nr_open if fd == 777"
	"$BIN/seek" 7
	ctl stop
	eventually value_is "$T/probes/open/stats" missed 7
}
