# The recipes see the less usual ways to do a thing, are right under a scope, and count what is
# unfinished. Each is held to a count of the workload's or the kernel's.
# configurations: ringbuf module 6.1
# varies with: kernel
# debug kernel: no
# shellcheck disable=SC2016,SC2030,SC2031
load helpers
load kernel-checks
load recipes

traced() { "$TRACEFS_BUILD/run/tracefs-run" -o "transport=$TRANSPORT" "$@" 3>&- 4>&-; }

# matching PROBE PATTERN: the fields of its records that match, a line each.
matching() { fields "$1" && grep -E "$2" <<<"$REPLY"; }

@test "recipes for files see io_uring, handles and vectors, and each miss once" {
	local made again handle

	mkdir own
	mount -t tmpfs none own
	defer "umount -l $PWD/own"
	cd own
	ctl "scope pid $BASHPID"
	cook opensnoop statsnoop syncsnoop vfsstat dcsnoop
	read -r made again handle < <("$DETOURS" files)
	"$DETOURS" names
	ctl stop
	fields_are opensnoop_uring "filename=\"ring-made\" ret=$made" "filename=\"ring-made\" ret=$again" \
		'filename="ring-none" ret=ENOENT'
	fields_are opensnoop_handle "filename=\"$PWD/ring-made\" ret=$handle"
	same "$(matching statsnoop ring-)" $'filename="ring-made" ret=0\nfilename="ring-none" ret=ENOENT'
	fields_are syncsnoop_uring "file=\"$PWD/ring-made\""
	counts vfsstat $'*\n3 vfs_writev\n*'
	same "$(matching dcsnoop once-)" "$(printf 'file="once-%s" hit=0\n' opened asked made folder)"$'\nfile="once-made" hit=1'
}

@test "recipes for system calls see 32-bit programs, every kind of signal, and untouched arguments" {
	local program pid programs=("$DETOURS")

	[ "$HOSTTYPE" != x86_64 ] || programs+=("${DETOURS}32")
	ctl "scope pid $BASHPID"
	cook statsnoop syncsnoop naptime setuids killsnoop execsnoop
	for program in "${programs[@]}"; do
		ctl clear
		"$program" plain
		pid=$("$program" signals)
		"$program" exec
		same "$(matching statsnoop plain-)" $'filename="plain-none" ret=ENOENT\nfilename="plain-none" ret=ENOENT'
		same "$(grep -c ' syncsnoop.* fd=77' "$T/snapshot")" 1
		fields_are naptime ns=1234000
		fields_are setuids 'was=0 uid=9 euid=9 ret=0'
		fields_are killsnoop "target=$pid sig=SIGURG ret=0"{,,}
		fields_are killsnoop_pidfd "target=$pid sig=SIGURG ret=0"
		like "$(matching execsnoop /bin/true)" '* argv={"first","","untouched"} ret=0'
	done
	/bin/true {1..200}
	like "$(matching execsnoop '"200"')" "* argv={\"/bin/true\",$(printf '"%s",' {1..199})\"200\"} ret=0"
}

@test "execsnoop sees the helper that the kernel starts" {
	cook execsnoop
	fails mount -t absent-kind none .
	shows execsnoop_kernel '*modprobe" cmdline="*fs-absent-kind\\x00" ret=0*'
}

@test "tcpaccept sees an accept that was waiting, and the port of a connection that was reset" {
	local server gate

	ip link set lo up
	mkfifo gate
	spawn dash -c 'exec "$0" accept <gate' "$DETOURS" && server=$!
	spawn sleep infinity >gate && gate=$!
	eventually holds "/proc/$server/wchan" accept
	cook tcpaccept
	kill "$gate"
	finish "$server"
	fields_are tcpaccept 'socket=tcp:127.0.0.1:4662->127.0.0.1:[1-9]*'{,}
}

@test "recipes for disks count zram's requests as its own statistics do, and a stack's once" {
	local disk=/sys/block/zram0 before after probe

	modprobe -a zram dm-mod
	defer 'eventually rmmod zram'
	echo 8M >$disk/disksize
	dmsetup create --noudevsync upper --table '0 8192 linear /dev/zram0 0'
	defer 'dmsetup remove --noudevsync upper'
	cook biolatency biosnoop biostacks bitesize stuck
	read -r -a before <$disk/stat
	dd if=/dev/zero of=/dev/zram0 bs=8k count=20 oflag=direct status=none
	dd if=/dev/dm-0 of=/dev/null bs=8k count=5 iflag=direct status=none
	read -r -a after <$disk/stat
	same "$((after[0] - before[0])) $((after[4] - before[4]))" '5 20'
	for probe in biolatency biostacks bitesize; do same "$probe $(total $probe)" "$probe 25"; done
	counts bitesize $'\n8192 16383 25 dd |*'
	same "$(matching biosnoop 'who="dd" .* disk="zram0" op=1 .* bytes=8192 ' | wc -l)" 20
	value_is "$T/spans/requests/stats" begun 25
	value_is "$T/spans/requests/stats" open 0
}

@test "oomkill names every victim of a group" {
	local group=/sys/fs/cgroup/together victims=() pid

	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir $group
	defer "eventually rmdir $group"
	echo 16M >$group/memory.max
	echo 1 >$group/memory.oom.group
	for _ in 1 2; do
		spawn sleep infinity
		disown $!
		echo $! >$group/cgroup.procs
		victims+=($!)
	done
	ctl "scope cgroup $group"
	cook oomkill
	log_is_clean
	fails dash -c 'echo $$ >"$1/cgroup.procs"; echo $$; exec "$0" hog' "$BIN/provoke" $group
	victims+=("${REPLY%%$'\n'*}")
	for pid in "${victims[@]}"; do eventually gone "$pid"; done
	same "$(dmesg --read-clear | grep -o 'Killed process [0-9]*' | sort -u | wc -l)" 3
	same "$(matching oomkill pages=4096 | cut -d' ' -f2 | sort)" "$(printf 'target=%s\n' "${victims[@]}" | sort)"
}

# waits_agree PID: once it sleeps, runqlat has as many waits as the kernel has counted since $before.
waits_agree() {
	local after

	process_is "$1" S && read -r _ _ after <"/proc/$1/schedstat" || return
	same "$(total runqlat)" $((after - before))
}

@test "runqlat under a scope has the waits that another process begins" {
	local group=/sys/fs/cgroup/waiting sleeper scope before ask answer

	mkdir -p $group/inner
	defer "eventually rmdir $group/inner $group"
	mkfifo ask answer
	spawn dash -c 'while read -r _; do echo; done <ask >answer' && sleeper=$!
	exec {ask}>ask {answer}<answer
	echo "$sleeper" >$group/inner/cgroup.procs
	cook runqlat
	for scope in "pid $sleeper" "cgroup $group"; do
		eventually holds "/proc/$sleeper/wchan" pipe_read
		ctl "scope $scope" clear
		read -r _ _ before <"/proc/$sleeper/schedstat"
		for _ in {1..40}; do
			echo >&"$ask"
			read -r -u "$answer" _
			eventually process_is "$sleeper" S
		done
		eventually waits_agree "$sleeper"
		(($(total runqlat) >= 40))
	done
}

# asleep: the nanoseconds that offcputime has for sleep(1).
asleep() { mawk '/^sleep;.*do_nanosleep/ { print $NF }' "$T/probes/offcputime/folded"; }

@test "offcputime counts a wait that is still open, up to the stop and only once" {
	local began seen stopping ns

	ctl "scope pid $BASHPID"
	cook offcputime
	began=${EPOCHREALTIME/.}
	spawn sleep 3600
	eventually holds "/proc/$!/wchan" nanosleep
	seen=${EPOCHREALTIME/.}
	eventually eval '(($(asleep) > 300000000))'
	stopping=${EPOCHREALTIME/.}
	ctl stop
	ns=$(asleep)
	between $((stopping - seen)) $((ns / 1000)) $((${EPOCHREALTIME/.} - began))
	kill $!
	eventually gone $!
	same "$(asleep)" "$ns"
	# Its end came while the instance was stopped, so it must not go on growing.
	ctl start
	silent asleep
}

@test "tracefs-run shows what its command has left unfinished, and refuses a scope that blinds a recipe" {
	traced -d 2 offcputime slow -- sleep 3600 >out || :
	grep -Eq '^ *[0-9]{8,} sleep .*do_nanosleep' out || fail "$(<out)"
	grep -q ' sleep slow clock_nanosleep age=' out || fail "$(<out)"
	fails traced writeback -- touch ran
	has "$REPLY" 'own threads write the pages'
	[ ! -e ran ]
}

@test "for, outside and unfinished are refused where they would mislead" {
	ctl 't:b sched:sched_switch comm=$comm do begin s by prev_pid'
	refused 't sched_wakeup do for p->pid' 'points to a task_struct'
	refused 't sched_wakeup do for p do end s by p' 'judged where the span began'
	refused 'r wake_up_process do for p' 'a kprobe or a tracepoint'
	refused 't sched_switch do outside s by next_pid do begin s by next_pid' 'that it is outside'
	refused 't sched_switch $latency do outside s by next_pid' 'only in a return probe'
	refused 't sched_switch do end s by next_pid do sum $latency by $cpu do unfinished' SPAN.FIELD
	refused 't sched_switch do end s by next_pid do count do unfinished' 'do sum $latency'
	refused 't sched_switch if next_pid do end s by next_pid do sum $latency do unfinished' 'no hit to filter'
}
