# The kernel's stacks by cached rules, held to what its own unwinder gives for the same hits.
# configurations: module ringbuf 6.1
# varies with: kernel verifier
# debug kernel: no
# shellcheck disable=SC2016
load helpers

# Both mounts see the same hits, since these tasks run only while both are recording.
GROUP=4242
OURS="\$gid == $GROUP && \$task->exit_state == 0"
COUNT='do count by $kstack:offsets'
# The first passes through a module, and the second is in interrupts. The return probe puts its
# trampoline in the stacks of the others.
PROBES=(
	"p:inode new_inode if $OURS $COUNT"
	"p:tick update_process_times if $OURS $COUNT"
	"t:free kmem:kfree if $OURS $COUNT"
	"r:back vfs_read if $OURS $COUNT"
)
declare -gA FILLERS=([configfs]=configfs_fill_super [binfmt_misc]=bm_fill_super)
NAMES=(inode tick free back)

# A daemon that is told that there is no JIT leaves every stack to the kernel. Its mount is $PLAIN.
plain_mount() {
	local setting=/proc/sys/net/core/bpf_jit_enable ours=$T

	echo 0 >no-jit
	mount --bind no-jit $setting
	defer "! mountpoint -q $setting || umount $setting"
	own_mount
	ctl "${PROBES[@]}" "f:unwinds perf_callchain_kernel if $OURS do count"
	umount $setting
	PLAIN=$T T=$ours
}

as_group() { setpriv --regid $GROUP --clear-groups "$@"; }

# stacks MOUNT: the sorted rows of all probes. The two daemons have no names for each other's code.
# Some kernels give the first frame of a tracepoint twice.
stacks() {
	local name files=()

	for name in "${NAMES[@]}"; do files+=("$1/probes/$name/folded"); done
	mawk '{
		n = split(FILENAME, path, "/")
		gsub(/0xffff[0-9a-f]*;/, "")
		depth = split($1, frames, ";")
		if (frames[depth] == frames[depth - 1])
			sub(/;[^;]*$/, "", $1)
		hits[path[n - 1] " " $1] += $2
	} END { for (stack in hits) print stack, hits[stack] }' "${files[@]}" | sort
}

# has_named MOUNT MODULE: the daemon has read the module's symbols, which its stacks pass through.
has_named() { [[ $(<"$1/probes/inode/folded") == *";${FILLERS[$2]}+"* ]]; }

# round MODULE PASSES: works on that module's file system, and on others.
# It adds the kernel's stacks to the file "all", and the calls of its unwinder to $unwinds.
round() {
	mkdir -p "$1"
	as_group sh -ec 'for pass in $(seq $2); do
		mount -t $1 none $1
		ls -lR $1 /proc/sys/vm /usr/share/dpkg | gzip | wc
		umount $1
	done' - "$@" >/dev/null
	eventually has_named "$T" "$1"
	eventually has_named "$PLAIN" "$1"
	stacks "$T" >ours
	stacks "$PLAIN" >kernels
	diff kernels ours >differences || fail "$(head -c 6000 differences)"
	cat kernels >>all
	T=$PLAIN rows unwinds
	unwinds=$((unwinds + REPLY))
	ctl clear
	T=$PLAIN ctl clear
}

# agree_on STACKS PASSES: compares at least so many stacks, with another module for each round.
agree_on() {
	local hits unwinds=0 modules=(configfs binfmt_misc) name

	modprobe configfs
	defer 'eventually modprobe -r configfs binfmt_misc'
	plain_mount
	ctl "${PROBES[@]}"
	while :; do
		round "${modules[0]}" "$2"
		hits=$(mawk '{ hits += $NF } END { print hits }' all)
		((hits < $1)) || break
		eventually rmmod "${modules[0]}"
		modules=("${modules[1]}" "${modules[0]}")
		modprobe "${modules[0]}"
	done
	for name in "${NAMES[@]}"; do grep -q "^$name " all || fail "$name had no hit"; done
	has "$(<all)" ';asm_sysvec_apic_timer_interrupt+'
	# The other mount needs the unwinder once for each hit. Most of ours must have done without.
	echo "# $hits stacks, $((unwinds - hits)) of them by the kernel's unwinder" >&3
	between "$hits" "$unwinds" $((hits * 3 / 2))
}

# bats test_tags=needs:orc
@test "the walk agrees with the kernel's unwinder" {
	agree_on 2000 7
}

# bats test_tags=soak,needs:orc
@test "it agrees on 100,000 stacks, with interrupts, return probes and modules that come and go" {
	# The f probe runs with interrupts off. If preempted, it would miss hits in one mount alone.
	PROBES+=(
		"p:put dput if $OURS $COUNT"
		"p:soft rcu_core if $OURS $COUNT"
		"t:raw sched:sched_switch if \$arg2 != 0 && $OURS $COUNT"
		"f:wake enqueue_task_fair if $OURS $COUNT"
	)
	NAMES+=(put soft raw wake)
	agree_on 100000 15
}

# bats test_tags=needs:orc
@test "each kind of probe needs the kernel's unwinder only until it knows the frames" {
	local site

	ctl 'f:unwinds perf_callchain_kernel do count'
	for site in "p:s $SEEKER if fd == 777" "r:s $SEEKER if fd == 777" \
		"f:s $SEEKER if fd == 777" \
		't:s raw_syscalls:sys_enter if id == 8 && $comm == "seek"' \
		't:s raw_syscalls:sys_enter if $arg2 == 8 && $comm == "seek"'; do
		ctl clear "$site do count by \$kstack"
		"$BIN/seek" 1000
		rows s
		like "$REPLY" '1000 entry_SYSCALL_64_after_hwframe;do_syscall_64*'
		rows unwinds
		between 0 "${REPLY:-0}" 10
		ctl -:s
	done
}
