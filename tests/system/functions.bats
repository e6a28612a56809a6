# The quick way to the kernel's functions gives what the kernel's long lists would.
# configurations: module 6.1
# varies with: kernel verifier processor
# debug kernel: no
# shellcheck disable=SC2016
load helpers

setup_file() { :; }

# bytes_read: by the daemon so far, into $REPLY. The list of traceable functions is most of a megabyte.
bytes_read() { value "$T/status" pid && value "/proc/$REPLY/io" rchar:; }

@test "the iterator's symbols are those of /proc/kallsyms, and its hooks those that ftrace lists" {
	local report

	report=$("$BIN/symbols")
	lacks "$report" differs misleads misses
	((${report##*hooked } > 10000)) || fail "the iterator was not used: $report"
}

@test "once the symbols are read, no kind of probe reads another long list" {
	local before

	own_mount
	numbered n
	bytes_read
	before=$REPLY
	ctl 'f:one vfs_fsync' 'p:some vfs_fsync*'
	refused 'p:x trace_clock_local' notrace
	bytes_read
	((REPLY - before < 100000)) || fail "it read $((REPLY - before)) bytes"
	"$BIN/seek" 1
	like "$(<"$T/probes/n/snapshot")" "* seek n $SEEKER n=1"
}

@test "a second site, or a caller, brings the symbols that name it" {
	own_mount
	ctl "p:two vfs_read if $SUBJECT" "p:two do_sys_openat2 if $SUBJECT"
	"$BIN/workload" file
	has "$(<"$T/probes/two/snapshot")" ' two vfs_read' ' two do_sys_openat2'
	own_mount
	ctl "r:back vfs_read if $SUBJECT"
	"$BIN/workload" file
	has "$(<"$T/probes/back/snapshot")" ' back vfs_read<-ksys_read+0x'
}

@test "what is no plain function is refused before any line runs, and nothing is logged" {
	local case logged

	logged=$(dmesg | grep -c trace_kprobe || :)
	for case in trace_clock_local:notrace notify_die:blacklist 'vfs_caches_init:during boot'; do
		own_mount
		ctl "p:kept $SEEKER"
		printf '%s\n' -:kept "p:x ${case%:*}" >lines
		fails dd if=lines of="$T/ctl"
		has "$(<"$T/error")" "${case#*:}"
		holds "$T/ctl" p:kept
	done
	same "$(dmesg | grep -c trace_kprobe || :)" "$logged"
	own_mount
	ctl 'p:shared c_start'
	(($(grep -c '^attached c_start' "$T/probes/shared/sites") >= 3))
}

@test "a tracepoint's full name reaches no more than the list of events does" {
	own_mount
	numbered n
	value "$T/status" group
	refused "t $REPLY:n" 'no tracepoint'
	refused 't ftrace:print' 'own output'
	refused 't:x sched:..' 'no tracepoint'
}

# bats test_tags=soak
@test "p, r and f take lists, whose matches may overlap" {
	local kind

	own_mount
	for kind in p r f; do
		ctl "$kind:$kind write_null,read_nul?,write_nul[l],read_zero count if \$pid == $BASHPID"
	done
	echo hello >/dev/null
	read -r _ </dev/null || :
	for kind in p r f; do
		same "$(grep -v ^note "$T/probes/$kind/sites" | cut -d' ' -f2 | sort | xargs)" 'read_null read_zero write_null'
		fields_are "$kind" count=6 'count=[1-9]*'
	done
	has "$(<"$T/ctl")" 'r:r write_null,read_nul?,write_nul[l],read_zero count'
	refused 'p write_null,no_such_one' 'no function "no_such_one"'
	refused 'p write_null,,read_null' commas
	refused 'p write_null,read_null+5' 'only names and globs'
	refused 'p write_null,libc:malloc' 'a line of its own'
	refused 'p my-driver:probe' 'letters, digits and _'
}
