# shellcheck shell=bash disable=SC2016,SC2154
# What the stress does to the mounts. Each fault_ function checks its own outcome.

hazards=(_raw_spin_lock_irqsave _raw_spin_unlock_irqrestore kmem_cache_alloc_noprof kfree
	schedule try_to_wake_up handle_mm_fault irq_work_queue irq_work_single hrtimer_interrupt
	perf_aux_output_end perf_event_wakeup fuse_dev_read fuse_request_end htab_map_update_elem
	bpf_ringbuf_output bpf_probe_read_kernel copy_from_kernel_nofault irq_enter_rcu)
nests=(_raw_spin_lock_irqsave _raw_spin_unlock_irqrestore _raw_spin_trylock kmem_cache_free kfree
	__bpf_ringbuf_reserve bpf_ringbuf_commit irq_work_queue htab_map_update_elem alloc_htab_elem
	__pcpu_freelist_pop __pcpu_freelist_push bpf_get_stack perf_event_wakeup)
shapes=('p:h %s a=$stack' 'r:h %s $latency' 'p:h %s do count by $comm' 'f:h %s $comm'
	'p:h %s $kstack do rate 100' 'f:h %s%%return $latency do every 7'
	'p:h %s $ustack do rate 100' 'p:h %s $comm do begin open by $tid'
	'p:h %s do count by $container,$context,$caller' 'f:h %s $task->se do rate 100')
# Probes that have more in the kernel than a program, or a process to look into.
heavy=('s:h *' 's:h * $ustack do rate 100' "u:h $marked:*" 'r:h libc:malloc $ustack do rate 100'
	'c:h 99hz do count by $ustack,$kstack do interval 100ms'
	't:h sched_switch $ustack do begin off by prev_pid'
	'c:h page-faults/1 $ustack:lines do rate 100' 'c:h cs/1 do count by $kstack,$unit'
	't:h skb:kfree_skb skbaddr:packet')
[ -z "$has_trees" ] || heavy+=('g:h vfs_read via fuse_*,_raw_spin_*,kfree')
victim_pid=''

broke() {
	echo "BROKEN: $*" >&2
	# shellcheck disable=SC2046
	kill -KILL $(jobs -p) 2>/dev/null
	: >"$work/calm"
	exit 1
}

nap() { read -r -t "$1" -u "$nap_fd" _ || :; }

await() {
	local deadline=$((SECONDS + 600))

	until "$@" 2>/dev/null; do
		((SECONDS < deadline)) || broke "never came true: $*"
		nap 0.1
	done
}

gone() { [ ! -e "/proc/$1" ] || [[ $(<"/proc/$1/status") == *$'State:\tZ'*$'Threads:\t1\n'* ]]; }

# bash takes a failed read for the end of the file, so the result is checked too.
daemon_of() {
	REPLY=$(<"$1/status") && REPLY=${REPLY#*$'\npid '} && REPLY=${REPLY%%$'\n'*} && [ "$REPLY" ]
}

mount_on() { "$daemon" -o "transport=$transport,${2-}" none "$1" || broke "cannot mount on $1"; }

unmount() {
	await daemon_of "$1"
	await umount "$1"
	await gone "$REPLY"
}

victim_need() {
	[ -z "$victim_pid" ] || return 0
	mount_on "$victim" bufsize=4k,history=64k
	daemon_of "$victim"
	victim_pid=$REPLY
}

# It is unmounted, or dead; in which case the next mount has to recover.
victim_lost() {
	await gone "$victim_pid"
	victim_pid=''
}

# A last mount sweeps what a killed daemon has left.
victim_end() {
	victim_need
	unmount "$victim"
}

victim_busy() {
	victim_need
	echo 't:busy syscalls:sys_enter_lseek' >"$victim/ctl" || broke "$(<"$victim/error")"
	exec 5<"$victim/bpf"
	cat <&5 >/dev/null 2>&1 &
	reader=$!
	exec 5<&-
}

fault_hazard() {
	local line

	victim_need
	# shellcheck disable=SC2059
	printf -v line "${shapes[RANDOM % ${#shapes[@]}]}" "${hazards[RANDOM % ${#hazards[@]}]}"
	if ! echo "$line" 2>/dev/null >"$victim/ctl"; then
		[[ $(<"$victim/error") != *verifier* ]] || broke "$(<"$victim/error")"
		echo "  refused: $line"
		return
	fi
	echo "  $line"
	nap 0.3
	echo -:h >"$victim/ctl" || broke "$(<"$victim/error")"
}

# Several kinds at once, on the functions that each other's programs call.
fault_nesting() {
	local lines=() shape

	victim_need
	for shape in 'p:n%d %s $ustack do rate 100' 'f:n%d %s do count by $ustack' \
		'f:n%d %s do count by $kstack' 'p:n%d %s do count by $comm,$ustack' \
		'f:n%d %s $comm do begin nested by $tid' 'r:n%d %s $latency do every 7'; do
		# shellcheck disable=SC2059
		printf -v "lines[${#lines[@]}]" "$shape" "${#lines[@]}" "${nests[RANDOM % ${#nests[@]}]}"
	done
	for shape in "${lines[@]}" 's:ns read,write $ustack do rate 100' \
		'r:nu libc:malloc $ustack do begin heap by $pid,$retval'; do
		echo "  $shape"
		echo "$shape" 2>/dev/null >"$victim/ctl" && continue
		[[ $(<"$victim/error") != *verifier* ]] || broke "$(<"$victim/error")"
		echo '  was refused'
	done
	"$bin/awkward" threads 2 || broke 'a program failed under nested probes'
	echo '-:*' >"$victim/ctl" || broke "$(<"$victim/error")"
}

# heavy_add DIR
heavy_add() {
	local line=${heavy[RANDOM % ${#heavy[@]}]}

	echo "  $line"
	echo "$line" >"$1/ctl" || broke "$(<"$1/error")"
}

# Beside the probes that must stay exact, an instance goes from under its reader.
fault_instance() {
	local passing=$witness/instances/passing

	mkdir "$passing" || broke "$(<"$witness/error")"
	heavy_add "$passing"
	exec 5<"$passing/bpf"
	cat <&5 >/dev/null &
	exec 5<&-
	nap "0.$((RANDOM % 5))"
	rmdir "$passing" || broke 'an instance does not go'
	wait "$!" || broke 'the reader of a removed instance failed'
}

fault_kill_with_instance() {
	victim_need
	mkdir "$victim/instances/doomed" || broke "$(<"$victim/error")"
	heavy_add "$victim/instances/doomed"
	nap "0.$((RANDOM % 5))"
	kill -KILL "$victim_pid"
	victim_lost
}

fault_kill() {
	local signal=(KILL TERM) writer

	victim_busy
	echo 'r:late vfs_write $latency' 2>/dev/null >"$victim/ctl" &
	writer=$!
	nap "0.$((RANDOM % 10))"
	kill -"${signal[RANDOM % 2]}" "$victim_pid"
	victim_lost
	# Both are released, or this hangs.
	wait "$reader" "$writer" || :
}

fault_kill_while_mounting() {
	local signal=(KILL TERM) pid

	mkdir -p "$work/third"
	"$daemon" -f -o "transport=$transport,bufsize=4k" none "$work/third" &
	pid=$!
	# A forked bash can swallow a SIGTERM that comes before its exec.
	await test "/proc/$pid/exe" -ef "$daemon"
	nap "0.$((RANDOM % 10))"
	kill -"${signal[RANDOM % 2]}" "$pid"
	await gone "$pid"
	wait "$pid" 2>/dev/null
	[[ $(</proc/mounts) != *"$work/third"* ]] || umount -l "$work/third"
}

fault_forced_umount() {
	victim_busy
	# It cuts the connection, and may still find the mount busy.
	umount -f "$victim" 2>/dev/null
	victim_lost
	wait "$reader" || :
}

fault_stale_daemon() {
	local stale

	victim_busy
	umount -l "$victim"
	stale=$victim_pid victim_pid=''
	victim_need
	kill -TERM "$stale"
	await gone "$stale"
	wait "$reader" || :
	daemon_of "$victim" || broke 'a stale daemon unmounted its successor'
}

fault_mount_over_live() {
	[[ $("$daemon" none "$witness" 2>&1) == *'already mounted'* ]] || broke 'a mount over a live one'
}

fault_reader() {
	local signal=(KILL INT STOP) pid

	cat "$witness/cpu$((RANDOM % 2))/bpf.json" >/dev/null &
	pid=$!
	nap 0.2
	kill -"${signal[RANDOM % 3]}" "$pid"
	head -c 1000 "$witness/snapshot" >/dev/null || broke 'no snapshot'
	kill -KILL "$pid" 2>/dev/null
	wait "$pid" 2>/dev/null || :
}

fault_hotplug() {
	local switch=/sys/devices/system/cpu/cpu2/online

	echo 1 >$switch || broke 'CPU 2 does not start'
	nap "0.$((RANDOM % 5))"
	echo 0 >$switch || broke 'CPU 2 does not stop'
}

# victim_ctl LINE...
victim_ctl() { printf '%s\n' "$@" >"$victim/ctl" || broke "$(<"$victim/error")"; }

# victim_saw N: the probe h has had that many hits, and is removed.
victim_saw() {
	local stats

	stats=$(<"$victim/probes/h/stats")
	[[ $stats == *"recorded $1"$'\n'* ]] || broke "h should have $1 hits: $stats"
	victim_ctl -:h
}

fault_module() {
	victim_need
	victim_ctl 'p:h dummy:dummy_dev_init dev->mtu'
	modprobe dummy numdummies=0 || broke 'the module does not load'
	await grep -q ^attached "$victim/probes/h/sites"
	{ ip link add passing type dummy && ip link del passing && rmmod dummy; } ||
		broke 'a probed module does not go'
	victim_saw 1
}

fault_lines() {
	local ledger=$bin/foreign/ledger-gcc2 sum

	victim_need
	sum=$("$ledger")
	victim_ctl "p:lines $ledger:fee:* \$line \$vars" "p:h $ledger:main do count"
	[ "$("$ledger")" = "$sum" ] || broke 'a program with probes on its lines has another result'
	victim_saw 1
	victim_ctl -:lines
}

fault_python() {
	victim_need
	victim_ctl 'c:samples 499hz if $comm == "python3" do count by $ustack' \
		't:h sys_enter_getpriority if $comm == "python3" do count by $ustack:lines'
	/usr/bin/python3 -IS -c 'import posix
for n in range(200): eval("posix.getpriority(0, 0)")' || broke 'a sampled Python program failed'
	cat "$victim"/probes/{samples,h}/table >/dev/null || broke "$(<"$victim/error")"
	victim_saw 200
	victim_ctl -:samples
}

# Only in a guest whose files survive it, which tests/vm/run --suspendable gives.
if [ -d /sys/bus/pci/devices/0000:01:00.0 ]; then
	fault_suspend() {
		local pid

		# A task that waits for FUSE cannot be frozen.
		kill -STOP "${cats[@]}"
		for pid in "${cats[@]}"; do await grep -q 'T (stopped)' "/proc/$pid/status"; done
		echo processors >/sys/power/pm_test
		echo mem >/sys/power/state || broke 'no suspend'
		kill -CONT "${cats[@]}"
	}
fi

fault_clear() {
	local sum

	victim_need
	echo 'p:keys write_null do count by k=($time % 1000)' >"$victim/ctl" ||
		broke "$(<"$victim/error")"
	dd if=/dev/zero of=/dev/null bs=1 &
	nap "0.$((RANDOM % 5))"
	echo clear >"$victim/ctl"
	nap 0.2
	echo stop >"$victim/ctl"
	kill -KILL "$!"
	wait "$!" 2>/dev/null
	sum=$(mawk '!/^#/ { sum += $1 } END { print sum + 0 }' "$victim/probes/keys/table")
	grep -qx "recorded $sum" "$victim/probes/keys/stats" ||
		broke "the table has $sum after clear: $(<"$victim/probes/keys/stats")"
	printf '%s\n' -:keys start >"$victim/ctl"
}

fault_crowd_after_kill() {
	local crowd=() i

	victim_busy
	kill -KILL "$victim_pid"
	victim_lost
	wait "$reader" || :
	victim_need
	for ((i = 0; i < 64; i++)); do
		cat "$victim/bpf" >/dev/null &
		crowd+=($!)
	done
	printf '%s\n' 'p:late write_null' -:late stop >"$victim/ctl" || broke "$(<"$victim/error")"
	for i in "${crowd[@]}"; do wait "$i" || broke 'one of 64 readers failed'; done
	echo start >"$victim/ctl"
}

# An arm64 kernel's memory cannot be watched, and QEMU sends such a guest no NMI.
if [ "$HOSTTYPE" = x86_64 ]; then
	fault_watchpoint() {
		local limit

		victim_need
		read -r limit </proc/sys/fs/nr_open
		victim_ctl 'w:h sysctl_nr_open do count by $value,$kstack'
		echo "$limit" >/proc/sys/fs/nr_open
		fault_hotplug
		echo "$limit" >/proc/sys/fs/nr_open
		victim_saw 2
	}

	fault_nmi() {
		local i

		for ((i = 0; i < 5; i++)); do
			echo nmi >/dev/ttyS2
			nap 0.05
		done
	}
fi

fault_ring_abuse() {
	[ "$transport" != module ] || "$bin/ring-abuse" misbehave || broke 'the misused ring'
}

# try_mount COMMAND...: a mount under some hardship either works or says why not.
try_mount() {
	local said

	mkdir -p "$work/third"
	# Never a sanitizer's build, which cannot live under such limits.
	if said=$("$@" "$bin/tracefs-failing" -o "transport=$transport,bufsize=4k" none "$work/third" 2>&1); then
		unmount "$work/third"
	else
		[[ $said == *tracefs:* || $said == *'shared libraries'* ]] || broke "a silent failure: $said"
		[[ $(</proc/mounts) != *"$work/third"* ]] || broke 'a failed mount is still there'
	fi
}

fault_few_descriptors() { try_mount prlimit --nofile=$((4 + RANDOM % 22)); }

fault_failed_allocation() {
	try_mount env FAIL_AT=$((1 + RANDOM % 40))
}

fault_little_memory() { try_mount prlimit --data=$(((1 + RANDOM % 40) << 20)); }
