# An s probe on a few rare calls has kprobes on their functions, and must see what the tracepoints do.
# configurations: ringbuf module 6.1
# varies with: kernel processor
# shellcheck disable=SC2016
load helpers

# sees_alike CALLS: in programs of both sizes. The call "read" keeps a probe on the tracepoints.
sees_alike() {
	local program call programs=(calls)

	[ "$HOSTTYPE" != x86_64 ] || programs+=(calls32)
	ctl "s:few $1 if \$comm ~ \"calls*\"" "s:all $1,read if \$comm ~ \"calls*\" && \$func != \"read\""
	for call in ${1//,/ }; do holds "$K/kprobe_events" " ${SYS}_$call"; done
	for program in "${programs[@]}"; do
		ctl clear
		"$BIN/foreign/$program"
		same "$(records_of few)" "$(records_of all)"
		for call in ${1//,/ }; do holds "$T/probes/few/snapshot" " few $call "; done
	done
	ctl '-:*'
	file_lacks "$K/kprobe_events" tracefs
}

records_of() { cut -d' ' -f7- "$T/probes/$1/snapshot" | sed 's/ latency=.*//'; }

@test "kprobes give the records that the tracepoints give" {
	kernel_tracefs
	sees_alike execve,kill,fsync
}

# bats test_tags=soak
@test "so they do for other calls" {
	kernel_tracefs
	sees_alike tgkill,fdatasync,msync,unlinkat,renameat2
	sees_alike linkat,symlinkat,fchmod,chdir,fchdir
}

@test "a count of all calls has kprobes only for the returns of execs" {
	kernel_tracefs
	ctl "scope pid $BASHPID" 's:n * do count by $comm,$func'
	same "$(mawk '{ sub(/:.*/, "", $1); sub(/.*_/, "", $2); print $1, $2 }' "$K/kprobe_events" | sort -u)" \
		$'r4096 execve\nr4096 execveat'
	sleep 0
	rows n
	has "$REPLY"$'\n' $'1 sleep execve\n' $'1 sleep exit_group\n'
}
