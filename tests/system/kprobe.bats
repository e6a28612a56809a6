# A kprobe written to ctl streams from the CPUs' files.
# configurations: module ringbuf 6.1
# varies with: transport kernel verifier processor
# shellcheck disable=SC2016
load helpers

@test "100,000 calls on CPU 1 are 100,000 lines of cpu1/bpf, through a small ring" {
	local cats=()

	own_mount bufsize=256k
	numbered n
	spawn cat "$T/cpu0/bpf" >zero && cats+=("$!")
	spawn cat "$T/cpu1/bpf" >one && cats+=("$!")
	readers 2
	"$BIN/seek" -c 1 -w one 100000
	ctl stop
	finish "${cats[@]}"
	same "$(tally one)" '100000 1..100000 lost 0+0'
	same "$(mawk '!seen[$2, $3, $4, $5, $6, $7]++ { print $2, $3 == $4, $5, $6, $7 }' one)" \
		"1 1 seek n $SEEKER"
	is_empty zero
	value_is "$T/cpu1/stats" recorded 100000
	value_is "$T/cpu0/stats" recorded 0
	accounted n 100000
}

@test "records made before cat starts are there, once" {
	ctl "p:open do_sys_openat2 file=+0(\$arg2):ustring if $SUBJECT"
	"$BIN/workload" open /etc/passwd
	ctl stop
	timeout "$PATIENCE" cat "$T/bpf" >first
	[[ $(<first) =~ ^[0-9]+\.[0-9]{9}\ [01]\ [0-9]+\ [0-9]+\ subject\ open\ do_sys_openat2\ file=\"/etc/passwd\"$ ]] ||
		fail "$(<first)"
	silent timeout "$PATIENCE" cat "$T/bpf"
	same "$(<"$T/snapshot")" "$(<first)"
	like "$(mawk 'NR <= 2 { $1 = $1; print }' "$T/profile")" \
		$'*probe hits recorded filtered excluded skipped lost missed\nopen * 1 *'
}

@test "a return probe gives the value, the entry's arguments and the caller" {
	ctl 'r:fail do_sys_openat2 filename err=$retval:errno if $retval < 0'
	"$BIN/workload" open /etc/passwd '/no such' /etc/passwd/x
	ctl stop
	same "$(mawk '$5 == "subject" { sub(/\+0x[0-9a-f]+$/, "", $7); print $6, $7, $8, $9, NF }' "$T/snapshot")" \
		"fail do_sys_openat2<-${SYS}_openat filename=\"/no\\x20such\" err=ENOENT 9
fail do_sys_openat2<-${SYS}_openat filename=\"/etc/passwd/x\" err=ENOTDIR 9"
}

@test "the kernel's stack ends in the caller and the function, whichever unwinder it has" {
	ctl "p:open do_sys_openat2 \$kstack if $SUBJECT"
	"$BIN/workload" open /etc/passwd
	fields_are open "kstack=*;${SYS}_openat;do_sys_openat2"
}

@test "a probe written to cpu0/ctl records only there" {
	echo "p:n $SEEKER n=offset if fd == 777" >"$T/cpu0/ctl"
	"$BIN/seek" -c 0 -c 1 200
	same "$(tally "$T/snapshot")" '100 1..100 lost 0+0'
	is_empty "$T/cpu1/snapshot"
	has "$(<"$T/ctl")" 'do cpu 0'
}

@test "a lone event reaches a blocked cat, an idle daemon sleeps, and signals end the read" {
	local cat status=0

	numbered n
	spawn env --default-signal=INT cat "$T/bpf" >out && cat=$!
	readers 1
	eventually process_is "$cat" S
	"$BIN/seek" -f 42 1
	eventually holds out n=42
	value "$T/status" pid
	eventually sleeps_through "$REPLY" nap 3
	kill -INT "$cat"
	finish "$cat" || status=$?
	same "$status" 130
	timeout -k "$PATIENCE" 1 cat "$T/cpu0/bpf" || status=$?
	same "$status" 124
}

# bats test_tags=needs:spinlock-functions
@test "a kprobe and an fentry on the unlocking of spinlocks do not hang the machine" {
	local name most

	kernel_tracefs
	ctl 'p:k _raw_spin_unlock_irqrestore $arg1' 'f:f _raw_spin_unlock_irqrestore $arg1'
	spawn "$BIN/workload" block 50
	"$BIN/seek" -c 0 -c 1 5000
	finish $!
	ctl stop
	kernel_hits k
	most=$REPLY
	for name in k f; do
		value "$T/probes/$name/stats" recorded
		# Each thread has taken such a lock at least once, to wait.
		between 50 "$REPLY" "$most"
	done
}
