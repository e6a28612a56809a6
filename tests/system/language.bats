# Fields, filters and actions, on a workload with known values.
# configurations: ringbuf module 6.1
# varies with: transport verifier
# shellcheck disable=SC2016
load helpers

@test "a filter on \$latency finds exactly the slow reads, with their names" {
	ctl 'r:slow vfs_read name=file->f_path.dentry->d_name.name count ret=$retval $latency if $latency > 1ms'
	"$BIN/workload" reads >timed
	ctl stop
	# An emulated read of /dev/zero can be slow too: the workload's clock decides.
	same "$(mawk '
		NR == FNR { took["name=\"" $1 "\"", "count=" $2] = $3; next }
		$5 != "subject" { next }
		{ ns = substr($11, 9) + 0 }
		ns <= 1e6 || ns > took[$8, $9] + 0 { print "wrong:", $0 }
		$8 == "name=\"slow\"" { print $9, $10, (ns >= 5e6) }' timed "$T/snapshot")" \
		"$(printf 'count=%d ret=3 1\n' 21 42 63 84 105)"
}

@test "the extra variables and types have the workload's values" {
	local pid

	ctl "p:who vfs_read \$pid \$tid \$ppid \$uid \$gid \$cpu \$func p=\$task->tgid if $SUBJECT" \
		"p:what vfs_read f=file:path ino=file->f_inode->i_ino n=$ARG3:u32 if $SUBJECT" \
		"p:stack vfs_read \$kstack if $SUBJECT" \
		'p:net inet_dgram_connect to=+4($arg2):ip4 port=+2($arg2):be16 raw=+4($arg2):be32' \
		"p:kill security_task_kill s=sig:signal if $SUBJECT" \
		"p:kind hrtimer_nanosleep mode if $SUBJECT"
	spawn taskset -c 1 "$BIN/workload" file && pid=$!
	finish "$pid"
	"$BIN/workload" udp
	"$BIN/workload" signal
	"$BIN/workload" sleep 1
	fields_are who "pid=$pid tid=$pid ppid=$BASHPID uid=0 gid=0 cpu=1 func=*vfs_read* p=$pid"
	fields_are what "f=\"/etc/passwd\" ino=$(inode_of /etc/passwd) n=10"
	if [ "$HOSTTYPE" = aarch64 ]; then
		fields_are stack 'kstack=el0t_64_sync;*;do_el0_svc;*;__arm64_sys_read;ksys_read;vfs_read'
	else
		fields_are stack 'kstack=entry_SYSCALL_64*;do_syscall_64;*sys_read;vfs_read'
	fi
	fields_are net 'to=127.0.0.1 port=4660 raw=2130706433'
	fields_are kill s=SIGUSR1
	fields_are kind mode=HRTIMER_MODE_REL
	has "$(<"$T/probes/what/format")" 'name: what' 'field:' ' ino;' 'print fmt:'
}

@test "every, rate, limit, disable and enable keep the sums" {
	local began=$SECONDS

	numbered tenth 'do every 10'
	numbered few 'do rate 5'
	numbered three 'do limit 3'
	numbered paused
	ctl 'disable paused'
	"$BIN/seek" -c 0 1000
	ctl 'enable paused'
	"$BIN/seek" -c 0 -f 1001 10
	value_is "$T/probes/tenth/stats" recorded 101
	value_is "$T/probes/tenth/stats" skipped 909
	value "$T/probes/few/stats" recorded
	between 5 "$REPLY" $((5 * (SECONDS - began + 2)))
	same "$(timeout "$PATIENCE" cat "$T/probes/three/bpf" | tally -)" '3 1..3 lost 0+0'
	same "$(tally "$T/probes/paused/snapshot")" '10 1001..1010 lost 0+0'
	ctl stop
	accounted tenth 1010
	accounted few 1010
	accounted three 1010
	accounted paused 10
}

@test "r and f return probes see all of 1,000 calls that block at once" {
	local count

	ctl "r:r vfs_read count \$retval if $SUBJECT && count == 1" \
		"f:f vfs_read%return count ret=\$retval if $SUBJECT && count == 1"
	"$BIN/workload" block 1000
	value_is "$T/probes/r/stats" recorded 1000
	count=$(grep -c ' count=1 ret=1$' "$T/probes/f/snapshot")
	value "$T/probes/f/stats" missed
	# Later kernels always preempt, and skip an f program while a preempted task is in it.
	[[ $RELEASE != 6.* ]] || same "$count" 1000
	((count <= 1000 && count + REPLY >= 1000)) || fail "$count records, and $REPLY missed"
}

@test "a call that began before the probe has no made-up arguments" {
	local pid

	mkfifo fifo
	spawn dd if=fifo of=/dev/null bs=777 count=1 status=none && pid=$!
	exec 8>fifo
	eventually holds "/proc/$pid/stack" pipe_read
	ctl "r:r vfs_read count \$latency if \$pid == $pid" \
		"f:f vfs_read%return count \$latency if \$pid == $pid"
	echo >&8
	exec 8>&-
	finish "$pid"
	silent mawk '$6 !~ /^@/' "$T/snapshot"
	has "$(<"$T/ctl")" r:r f:f
}

# The guest's root is an overlay, whose permission check calls itself for the layer below.
@test "each return of a recursive function has its own entry's arguments" {
	ctl "p:in inode_permission inode if $SUBJECT" "r:out inode_permission inode if $SUBJECT"
	"$BIN/workload" open /etc/passwd
	same "$(mawk '
		$6 == "in" { stack[++depth] = $8; nested += depth > 1 }
		$6 == "out" && stack[depth--] != $8 { print "wrong:", $0 }
		END { print depth, (nested > 0) }' "$T/snapshot")" '0 1'
}

@test "scope pid covers later descendants, and scope cgroup a subtree" {
	local group=/sys/fs/cgroup/scope-test pid

	numbered n
	mkfifo gate
	spawn sh -c 'read -r _ <gate; "$1" -f 2 1; sh -c "$1 -f 3 1; :"' - "$BIN/seek" && pid=$!
	ctl "scope pid $pid"
	"$BIN/seek" 1
	echo >gate
	finish "$pid"

	mkdir -p "$group/below"
	defer "eventually rmdir $group/below && rmdir $group"
	ctl "scope cgroup $group"
	"$BIN/seek" -f 4 1
	sh -c 'echo $$ >"$1/below/cgroup.procs"; exec "$2" -f 5 1' - "$group" "$BIN/seek"
	ctl 'scope all'
	"$BIN/seek" -f 6 1
	fields_are n n=2 n=3 n=5 n=6
}

@test "one event ends a span and begins the next, in one probe or in two of any order" {
	local head first second

	for head in "p:%s $BIN/awkward:step" {"t:%s syscalls:sys_enter_lseek",{p,f}":%s $SEEKER"}' if fd == 777'; do
		first=${head/\%s/b} second=${head/\%s/e}
		ctl "$first do begin s by \$tid" "$second do end s by \$tid do count" \
			"${first/:b/:both} do end gap by \$tid do begin gap by \$tid do count"
		"$BIN/awkward" steps 5
		same "$head $(xargs <"$T/spans/s/stats")" "$head begun 5 ended 4 replaced 0 open 1 unmatched 1"
		ctl -:b clear "$first do begin s by \$tid"
		"$BIN/awkward" steps 5
		same "$(xargs <"$T/spans/s/stats")" 'begun 5 ended 4 replaced 0 open 1 unmatched 1'
		rows both
		same "$REPLY" 4
		ctl '-:*'
	done
}
