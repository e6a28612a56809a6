# Every recipe, with a workload that fires it; and three beside libbpf-tools.
# configurations: ringbuf module 6.1
# varies with: kernel verifier processor
# debug kernel: no
# shellcheck disable=SC2016
load helpers
load kernel-checks
load recipes

# A disk that takes 20 ms, in a timer's interrupt, and has a cache to flush.
slow_disk() {
	local disk=/sys/kernel/config/nullb/slow setting

	modprobe null_blk nr_devices=0
	defer 'rmmod null_blk'
	mount -t configfs none /sys/kernel/config
	defer 'umount /sys/kernel/config'
	mkdir $disk
	defer "rmdir $disk"
	for setting in irqmode=2 completion_nsec=20000000 memory_backed=1 cache_size=8 power=1; do
		echo "${setting#*=}" >"$disk/${setting%=*}"
	done
	DISK=slow
	[ -e /sys/block/slow ] || DISK=nullb0
	# With a scheduler, a kernel thread may issue what a process has asked for.
	echo mq-deadline >"/sys/block/$DISK/queue/scheduler"
}

ram_disks() {
	modprobe brd rd_nr=2 rd_size=327680
	defer 'eventually rmmod brd'
}

@test "every recipe says what it shows, is short, and has a test" {
	local file name tests line lines

	tests=$(cat "$HERE"/recipes*.bats)
	for file in "$RECIPES"/*; do
		name=${file##*/}
		mapfile -t lines <"$file"
		[[ ${lines[0]} == '# '[A-Z]*. && ${#lines[@]} -le 20 ]] || fail "$name"
		[[ $tests =~ cook(\ [a-z]+)*\ ${name%.ctl}[[:space:]] ]] || fail "no test of $name"
		# So that any can be used together.
		for line in "${lines[@]}"; do [[ $line == @('#'|?:"${name%.ctl}")* ]] || fail "$line"; done
	done
}

@test "recipes for system calls" {
	ctl "scope pid $BASHPID"
	cook opensnoop execsnoop killsnoop statsnoop syncsnoop naptime setuids syscount capable
	"$BIN/workload" open /no/file
	fails kill -CONT 4000000
	[ ! -e /no/stat ]
	sync .
	sleep 0.012
	"$BIN/provoke" setuid
	ctl stop
	shows opensnoop '*filename="/no/file" ret=ENOENT*'
	shows execsnoop "*ppid=$BASHPID"' filename="*/sleep" argv={"sleep","0.012"} ret=0*'
	fields_are killsnoop 'target=4000000 sig=SIGCONT ret=ESRCH'
	shows statsnoop '*filename="/no/stat" ret=ENOENT*'
	shows syncsnoop '* sync syncsnoop syscalls:sys_enter_fsync * fd=?'
	fields_are naptime ns=12000000
	fields_are setuids 'was=0 uid=7 euid=8 ret=0' 'was=7 uid=7 euid=8 ret=EPERM'
	shows capable '* uid=7 cap=7 ret=EPERM*'
	counts syscount "*"$'\n'"1 sync fsync"$'\n*'
}

@test "recipes for all system calls" {
	ctl "scope pid $BASHPID"
	cook strace failed slow
	"$BIN/workload" open /no/file
	sleep 0.012
	spawn bash -c 'exec cat </dev/udp/127.0.0.1/4661'
	eventually holds "/proc/$!/wchan" wait_for_more_packets
	nap 0.012
	kill $!
	eventually gone $!
	ctl stop
	shows strace '* cat strace read fd=0<udp:127.0.0.1:+([0-9])->127.0.0.1:4661> *'
	shows slow '* cat slow read fd=0<udp:127.0.0.1:+([0-9])->127.0.0.1:4661> *'
	shows strace '* sleep strace exit_group error_code=0*'
	shows slow '* sleep slow clock_nanosleep * rqtp=0.012000000 *'
	shows failed '* failed openat dfd=AT_FDCWD filename="/no/file" * ret=ENOENT *'
	same "$(grep -cv ' ret=E' <<<"$REPLY" || :)" 0
}

@test "recipes for files" {
	ctl "scope pid $BASHPID"
	cook vfscount vfsstat dcsnoop syscount pidpersec
	ctl clear
	dd if=/dev/zero of=file bs=1 count=300 status=none
	[ ! -e no-such-name ]
	ctl stop
	counts syscount $'*\n300 dd write\n*'
	counts pidpersec $'\n1\n'
	counts vfscount '*'$'\n''3?? vfs_read'$'\n*'
	same "$(mawk '$9 == "func=vfs_write" { n += substr($8, 7) } END { print int(n / 10) }' \
		"$T/probes/vfsstat/snapshot")" 30
	shows dcsnoop '* file="dev" hit=1*file="no-such-name" hit=0*'
}

# The kernel rounds them, and changes them every five seconds.
loads_agree() {
	fields loads
	mawk -v loads="$(</proc/loadavg)" 'END {
		split(loads, wanted); gsub(/[a-z]+=/, "")
		for (i = 1; i <= 3; i++) if (($i - 100 * wanted[i]) ^ 2 > 1.1) exit 1
		exit !$1 }' <<<"$REPLY"
}

@test "recipes for CPUs and processes" {
	cook cpuwalk runqlen loads pidpersec
	for _ in 1 2 3; do spawn taskset -c 1 dash -c 'while :; do :; done'; done
	eventually counts runqlen $'*\n2 2 [1-9][0-9]*'
	eventually counts cpuwalk $'*\n1 1 [1-9][0-9]*'
	eventually shows pidpersec '* - - - - pidpersec - count=[1-9]*'
	eventually loads_agree
}

@test "recipes for programs and libraries see each of their entrances once" {
	local thread calls

	cook bashreadline gethostlatency threadsnoop sslsnoop ssllatency
	HISTFILE=/dev/null bash --norc -i <<<': typed' >/dev/null 2>&1
	"$BIN/provoke" host
	"$BIN/provoke" thread
	"$BIN/provoke" ssl
	fields_are bashreadline 'line=":\\x20typed"'
	fields_are gethostlatency 'host="127.0.0.1" latency=[1-9]*'
	shows threadsnoop '* provoke threadsnoop * start=worker*'
	fields_are sslsnoop 'ret=-1 latency=[1-9]*'
	counts ssllatency $'\n* 1 SSL_do_handshake |*'

	ctl clear
	"$DETOURS" hosts
	fields_are gethostlatency 'host="'{one,two}'.invalid" latency=[1-9]*'
	fields_are gethostlatency_r 'host="'{three,four}'.invalid" latency=[1-9]*'
	fields_are gethostlatency_address 'host=127.0.0.1 latency=[1-9]*'
	thread=$("$DETOURS" threads)
	fields_are threadsnoop 'start=*'
	fields_are threadsnoop_clone "thread=$thread"
	calls=$("$DETOURS" tls)
	same "$(mawk '!/^#/ { n[$4] += $3 } END { print n["SSL_read_ex"], n["SSL_write_ex"] }' \
		"$T/probes/ssllatency/table")" "$calls $calls"
	same "$(mawk '{ sub(/.*:/, "", $7); print $7 }' "$T/probes/sslsnoop_implied/snapshot")" \
		$'SSL_write_ex\nSSL_read_ex'
}

# segments_resent: as the kernel counts them.
segments_resent() { mawk '$1 == "Tcp:" { count = $13 } END { print count }' /proc/net/snmp; }

@test "recipes for sockets" {
	local host probe resent

	ip link set lo up
	cook tcpconnect tcpaccept tcplife tcpretrans tcpdrop drops tcpsynbl undump
	resent=$(segments_resent)
	"$BIN/provoke" tcp
	value_is "$T/probes/tcpretrans/stats" recorded $(($(segments_resent) - resent))
	"$BIN/provoke" unix
	fields_are tcpconnect 'socket=tcp:127.0.0.1:[1-9]*->127.0.0.1:4661' 'socket=tcp:?::1?:[1-9]*->?::1?:4661'
	fields_are tcpaccept 'socket=tcp:127.0.0.1:4661->127.0.0.1:[1-9]*' 'socket=tcp:?::1?:4661->?::1?:[1-9]*'
	for host in 127.0.0.1 '?::1?'; do
		shows tcpretrans "* socket=tcp:$host:+([0-9])->$host:4661 state=TCP_ESTABLISHED container=- cgroup=1*"
		shows tcplife "*who=\"provoke\" pid=+([0-9]) socket=tcp:$host:+([0-9])->$host:4661 sent=1002 received=1 latency=*"
		shows tcplife "* socket=tcp:$host:4661->$host:+([0-9]) sent=1 received=1001 latency=*"
		for probe in tcpdrop drops; do
			shows $probe "* packet=tcp:$host:+([0-9])->$host:4661 reason=*SOCKET_FILTER *tcp_v[46]_rcv*"
		done
		counts tcpsynbl "*"$'\n'"0 0 1 tcp:$host:4661 7 |*"
	done
	fields_are undump 'socket=unix:*->* size=6 data="hello\\x20"' 'socket=unix:*->* size=6 data="world!"'
}

# bats test_tags=slow
@test "recipes for disks see every request of a process, flushes too" {
	local issued

	slow_disk
	ctl "scope pid $BASHPID"
	cook biolatency bitesize biostacks
	dd if=/dev/zero of="/dev/$DISK" iflag=fullblock bs=8k count=5 oflag=direct status=none
	same "$(total biolatency) $(total biostacks)" '5 5'
	counts bitesize $'\n8192 16383 5 dd |*'
	counts biostacks '*;blkdev_write_iter;*'
	(($(mawk '!/^#/ { print $2; exit }' "$T/probes/biolatency/table") > 20000000))

	ctl 'scope all' clear 't:issued block:block_rq_issue do count by rwbs'
	dd if=/dev/zero of="/dev/$DISK" bs=8k count=20 oflag=direct,sync conv=fsync status=none
	counts issued $'*\n* FF\n*'
	value "$T/probes/issued/stats" recorded issued
	same "$(total biolatency)" "$issued"
	value_is "$T/spans/io/stats" open 0

	ctl '-:*' "scope pid $BASHPID"
	cook biosnoop
	spawn dd if="/dev/$DISK" of=/dev/null iflag=direct bs=4k skip=3 count=1 status=none
	finish $!
	fields_are biosnoop "who=\"dd\" pid=$! disk=\"$DISK\" op=0 sector=24 bytes=4096 latency=[1-9]???????*"
}

# bats test_tags=slow
@test "stuck shows a task that waits for a frozen file system; and recipes for that and RAID" {
	local md=/sys/block/md0/md writer

	ram_disks
	modprobe -a xfs raid0
	mkfs.xfs -q /dev/ram0
	mkdir xfs
	mount /dev/ram0 xfs
	defer "umount $PWD/xfs"
	cook xfsdist writeback stuck
	dd if=/dev/zero of=xfs/file bs=4k count=9 status=none
	fsfreeze -f xfs
	spawn mkdir xfs/later && writer=$!
	eventually process_is "$writer" D
	eventually holds "$T/spans/tasks/open" " $writer $writer mkdir stuck_blocked " || :
	cp "$T/spans/tasks/open" open
	fsfreeze -u xfs
	finish "$writer"
	like "$(<open)" "* mkdir stuck_blocked sched:sched_switch key=$writer age=* kstack=*mnt_want_write*"
	file_lacks "$T/spans/tasks/open" ' mkdir '
	counts xfsdist '* xfs_file_write_iter |*'
	shows writeback '* device="1:0" reason=* pages=9 latency=*'

	echo md0 >/sys/module/md_mod/parameters/new_array
	defer "echo clear >$md/array_state"
	for setting in level=raid0 metadata_version=none chunk_size=65536 raid_disks=1 \
		new_dev="$(</sys/block/ram1/dev)" dev-ram1/size=65536 dev-ram1/slot=0 array_state=active; do
		echo "${setting#*=}" >"$md/${setting%=*}"
	done
	cook mdflush
	dd if=/dev/zero of=/dev/md0 bs=4k count=1 conv=fsync status=none
	shows mdflush '* dd mdflush md_flush_request disk="md0"*'
}

@test "recipes for want of memory" {
	local group=/sys/fs/cgroup/small hog before

	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir $group
	defer "eventually rmdir $group"
	echo 16M >$group/memory.max
	cook oomkill swapin
	# The kernel's report of this one kill must not count against the guest's log, nor hide another.
	log_is_clean
	fails dash -c 'echo $$ | tee "$1/cgroup.procs"; exec "$0" hog' "$BIN/provoke" $group
	hog=${REPLY%%$'\n'*}
	has "$(dmesg --read-clear)" "Killed process $hog (provoke)"
	shows oomkill "* victim=\"provoke\" target=$hog pages=4096*"

	ram_disks
	mkswap -q /dev/ram0
	swapon /dev/ram0
	defer 'swapoff /dev/ram0'
	value /proc/vmstat pswpin before
	taskset -c 0 "$BIN/provoke" swap
	value /proc/vmstat pswpin
	((REPLY > before))
	counts swapin $'\n'"$((REPLY - before)) provoke *"
}

@test "memleak names the one of two callers that leaks, with its bytes; kmemleak the kernel's" {
	local pid

	mkfifo gate
	spawn dash -c 'read -r _ <gate; exec "$0" leak 70' "$BIN/waits" && pid=$!
	ctl "scope pid $pid"
	cook memleak
	echo >gate
	finish "$pid"
	same "$(grep -E 'leaker|tidy' "$T/spans/memleak/folded" | sed 's/.*;main;/main;/')" \
		'main;verb_leak;leaker 7000'

	ctl '-:*' "scope pid $BASHPID"
	cook kmemleak
	for _ in {1..40}; do exec {pid}<>gate; done
	rm gate
	eventually holds "$T/spans/kmemleak/table" alloc_pipe_info
	like "$(<"$T/spans/kmemleak/table")" '#*sum caller*alloc*_file+0x*'
}

# bats test_tags=slow
@test "memleak has whole stacks of code without frame pointers, and the block of a realloc that fails" {
	ctl "preload $BIN/foreign/frameless" "preload $DETOURS" "scope pid $BASHPID"
	cook memleak
	"$BIN/foreign/frameless" callers
	"$DETOURS" heap
	ctl stop
	same "$(mawk '/;verb_heap/ { sum += $NF } END { print sum }' "$T/spans/memleak/folded")" 1234
	value_is "$T/spans/resizing/stats" open 0
	like "$(grep callers "$T/spans/memleak/folded")" '_start;*;main;callers;first 7001'
}

# peer TOOL ARGUMENT...: one of libbpf-tools, as $peer, once it is tracing.
peer() {
	spawn "$@" >peer 2>&1 && peer=$!
	eventually holds "/proc/$peer/wchan" nanosleep || fail "$(<peer)"
}

peer_ends() { kill -INT "$peer" && finish "$peer"; }

# histograms_agree PROBE [KEY]: in their totals, and in how many are below each power of two. The
# peer's bounds are in microseconds, 2.4% lower, and it reads the clock a moment apart.
histograms_agree() {
	mawk -v key="${2-}" '
		NR == FNR { if ($2 == "->") { theirs += $5; if ($5) below[$3 + 1] = theirs }; next }
		!/^#/ && (key == "" || $4 == key) { ours += $3; high[++n] = $2 + 1; upto[n] = ours }
		END {
			bad = !ours || (ours - theirs) ^ 2 > (ours * 0.01) ^ 2
			for (bound in below) {
				least = most = 0
				for (i = 1; i <= n; i++) {
					if (high[i] <= bound * 512) least = upto[i]
					if (high[i] <= bound * 2048) most = upto[i]
				}
				if (bound >= 512 && (below[bound] < least - ours * 0.01 || below[bound] > most + ours * 0.01))
					bad = 1
			}
			exit bad
		}' peer "$T/probes/$1/table" || fail "$(<peer)" "$(<"$T/probes/$1/table")"
}

# napper: as $napper. It shares a CPU with a busy process, and begins when $gate is killed.
napper() {
	mkfifo gate
	spawn taskset -c 1 dash -c 'while :; do :; done'
	spawn dash -c 'exec taskset -c 1 nice -n 10 "$0" naps <gate' "$BIN/provoke" && napper=$!
	spawn sleep infinity >gate && gate=$!
	eventually eval '[[ $(<"/proc/$napper/comm") == provoke ]] && holds "/proc/$napper/wchan" pipe_read'
}

# bats test_tags=slow
@test "runqlat agrees with libbpf-tools" {
	napper
	ctl "$(<"$RECIPES/runqlat.ctl") by next->pid"
	peer runqlat -p "$napper"
	kill "$gate"
	finish "$napper"
	peer_ends
	histograms_agree runqlat "$napper"
	(($(grep -c " $napper |" "$T/probes/runqlat/table") > 1))
	ctl '-:*'
	cook runqlat
	sleep 0.01
	(($(total runqlat) > 0))
}

# bats test_tags=slow
@test "offcputime agrees with libbpf-tools" {
	local ours theirs

	napper
	ctl "scope pid $napper"
	cook offcputime
	peer offcputime -p "$napper"
	kill "$gate"
	finish "$napper"
	peer_ends
	ours=$(mawk '/^provoke;.*do_nanosleep/ { ns += $NF } END { print int(ns / 1000) }' \
		"$T/probes/offcputime/folded")
	theirs=$(mawk '/do_nanosleep/ { asleep = 1 } /^ +[0-9]+$/ { us += asleep * $1; asleep = 0 }
		END { print us + 0 }' peer)
	((ours >= 400 * 1000 && (ours - theirs) ** 2 < (ours / 20) ** 2)) || fail "$ours and $theirs us" "$(<peer)"
}

# bats test_tags=slow
@test "biolatency agrees with libbpf-tools" {
	slow_disk
	cook biolatency
	peer biolatency
	dd if=/dev/zero of="/dev/$DISK" bs=8k count=40 oflag=direct status=none
	peer_ends
	histograms_agree biolatency
}
