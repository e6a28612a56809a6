# Values that are easy to get plausibly wrong.
# configurations: 6.1 module ringbuf
# shellcheck disable=SC2016,SC2030,SC2031
load helpers

@test "only an error pointer is below 0" {
	local mine='name ~ "/[en]*"'

	ctl "r:typed do_fil[ep]_open name=pathname->name e=\$retval:errno if e < 0 && $mine" \
		"r:plain do_fil[ep]_open name=pathname->name if \$retval < 0 && $mine"
	: </etc/passwd
	fails eval ': </none'
	fields_are typed 'name="/none" e=ENOENT'
	fields_are plain 'name="/none"'
}

@test "a filter means the same at every site, and any name that is printed can be compared" {
	ctl 'r:e path_[ol]*at if $retval == ENOENT' \
		't:restart raw_syscalls:sys_exit e=ret:errno if e == ERESTARTSYS'
	has "$(<"$T/probes/e/sites")" 'attached path_openat'
	fails eval ': </none'
	has "$(<"$T/probes/e/snapshot")" ' path_openat<-'
}

@test "a descriptor of -1 matches, though the kernel calls it unsigned long" {
	ctl 't:anonymous sys_enter_mmap len if fd == -1 && len == 12345'
	"$BIN/awkward" map 12345
	fields_are anonymous len=12345
}

@test "a 32-bit register is only the low half, as an address too" {
	ctl "p:text do_sys_openat2 whole=+0($ARG2):ustring half=+0($HALF2):ustring if whole == \"/none\""
	fails eval ': </none'
	fields_are text 'whole="/none" half=(fault)'
}

@test "no argument's name is trusted where functions share a name" {
	refused 'p type_show buf' 'several functions are named type_show'
}

@test "a path is what /proc shows, for any kind of file" {
	local wanted

	ctl "p:name $SEEKER path=\$task->files->fdt->fd[777]:path if fd == 777" \
		"p:null $SEEKER path=\$task->files->fdt->fd[776]:path if fd == 777 do limit 1"
	wanted=$("$BIN/awkward" files | sed 's/ /\\x20/; s/.*/path="&"/')
	fields name
	same "$REPLY" "$wanted"
	fields_are null 'path=(null)'
}

@test "a stack that is cut says so" {
	ctl "preload $BIN/awkward" "p:deep $SEEKER \$ustack if fd == 777" \
		"p:keys $SEEKER if fd == 777 do count by \$ustack"
	"$BIN/awkward" recurse 200
	"$BIN/awkward" recurse 2
	fields_are deep 'ustack=...;recurse;*' 'ustack=[!.]*main;recurse;*'
	has "$(<"$T/probes/keys/folded")" '...;recurse;'
}

# bats test_tags=needs:traceable-dispatcher
@test "calls that never return leave nothing behind" {
	local every_call='x64_sys_call%return $latency if nr == 230'

	[ "$HOSTTYPE" != aarch64 ] || every_call='do_el0_svc%return $latency if regs->syscallno == 115'
	ctl "f:slow $every_call && $SUBJECT"
	"$BIN/awkward" threads 9500
	ctl clear
	"$BIN/workload" sleep 1 >/dev/null
	value_is "$T/probes/slow/stats" missed 0
	fields_are slow 'latency=[1-9]*'
}

@test "a call that execs from a second thread returns to its probe" {
	ctl "r:exec ${SYS}_execve"' ret=$retval $latency if $comm == "true"'
	"$BIN/awkward" exec
	fields_are exec 'ret=0 latency=[1-9]*'
}

@test "a table has no row (other) until it is full" {
	ctl 't:timers timer:hrtimer_expire_* do count by $func'
	eventually eval 'value "$T/probes/timers/stats" recorded && ((REPLY > 500))'
	rows timers
	like "$REPLY" $'[1-9]* *hrtimer_expire_e*\n[1-9]* *hrtimer_expire_e*'
	lacks "$REPLY" other
	value_is "$T/probes/timers/stats" lost 0
}

@test "after clear in a flood, a table and its counters agree" {
	local sum

	ctl "p:n $SEEKER if fd == 777 do count by k=(offset % 50)"
	spawn "$BIN/seek" 0
	for _ in 1 2 3; do
		ctl start clear
		eventually holds "$T/probes/n/table" ' 49'
		ctl stop
		sum=$(mawk '!/^#/ { sum += $1 } END { print sum }' "$T/probes/n/table")
		value_is "$T/probes/n/stats" recorded "$sum"
		accounted n
	done
}

@test "slices nest in Perfetto's file" {
	ctl 'r:a vfs_write $latency file:path $kstack if count == 1234' \
		'r:b rw_verify_area $latency if count == 1234'
	dd if=/dev/zero of=/dev/null bs=1234 count=50 status=none
	jq -e '[.traceEvents[] | select(.ph == "X")] |
		[range(length) as $i | select(.[$i].name == "a") | [.[$i], .[$i - 1]]] |
		length == 50 and all(.[0].ts <= .[1].ts and .[0].ts + .[0].dur >= .[1].ts + .[1].dur)' \
		"$T/snapshot.perfetto.json"
}

@test "a snapshot reads like a file: backwards, and in full blocks" {
	numbered n
	"$BIN/seek" 6000
	ctl stop
	cat "$T/snapshot" >whole
	tac "$T/snapshot" | tac | cmp - whole
	tac "$T/events" | tac | cmp - "$T/events"
	same "$(tail -n 2 "$T/snapshot")" "$(tail -n 2 whole)"
	dd if="$T/snapshot" bs=100000 skip=1 count=2 status=none |
		cmp - <(tail -c +100001 whole | head -c 200000)
}

@test "in a time namespace, records come and wall is right" {
	local offset before

	for offset in 86400 -5; do
		T=$PWD/trace$offset
		mkdir "$T"
		mounted+=("$T")
		unshare -T --monotonic "$offset" -f "$DAEMON" -o "transport=$TRANSPORT" none "$T" 3>&- 4>&-
		numbered n
		before=$EPOCHSECONDS
		"$BIN/seek" 1
		REPLY=$(date +%s -d "$(head -n 1 "$T/bpf.json" | jq -r .wall)")
		((before <= REPLY && REPLY <= EPOCHSECONDS))
	done
}

@test "the forms of dynamic_events that 6.12 takes work" {
	ctl "p:two $SEEKER" 'p:two kernel_clone' '-:two kernel_clone'
	same "$(<"$T/ctl")" "p:two $SEEKER"
	ctl "!p:two $SEEKER" 'f write_null $retval' 'f4 vfs_open%return' 'f read_null'
	ctl -:write_null__exit -:vfs_open__exit -:read_null__entry
	same "$(<"$T/ctl")" ''
	ctl "p:cpus $SEEKER \$cpu if fd == 777 && cpu & CPUS{1,3-5}"
	"$BIN/seek" -c 0 1
	"$BIN/seek" -c 1 1
	fields_are cpus cpu=1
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

@test "a near miss is answered with the form that was meant" {
	refused 'p:/bin/bash:readline' 'write "p /bin/bash:readline"'
	refused 'p write_null ip=+0(buf):ip4 if ip == 127.0.0.1' '"127.0.0.1"'
}

@test "the limit of programs on a tracepoint is named" {
	printf 't:n%d sys_enter_umask\n' {1..64} | cat >"$T/ctl"
	refused 't:more sys_enter_umask' 'limit of 64 programs'
	has "$(<"$T/probes/n1/sites")" 'skips 32-bit processes'
}
