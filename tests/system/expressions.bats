# Casts, elements, constants, tracepoints' arguments and computed values, on known workloads.
# configurations: 6.1 module ringbuf
# varies with: kernel processor
# shellcheck disable=SC2016
load helpers

@test "a cast reads a socket's counters at a tracepoint" {
	ctl 't:x sock:inet_sock_set_state (tcp_sock)skaddr->bytes_acked if newstate == TCP_FIN_WAIT1 && dport == 4660' \
		't:args sock:inet_sock_set_state got=(tcp_sock)sk->bytes_received if $arg3 == TCP_LAST_ACK'
	"$BIN/workload" tcp
	# The SYN counts as a byte, and so does the FIN.
	fields_are x arg1=1001
	fields_are args got=1001
}

@test "a tracepoint's own arguments agree with its fields" {
	local pid

	ctl 't:y sched_switch prev->tgid next->comm' 't:fields sched_switch prev_pid next_comm'
	spawn "$BIN/workload" sleep 1 1 1 >/dev/null && pid=$!
	finish "$pid"
	ctl stop
	same "$(mawk -v pid="$pid" '
		$4 != pid { next }
		$6 == "y" { tgid[$8]; arguments = arguments substr($9, 6) }
		$6 == "fields" { fields = fields substr($9, 11); count++ }
		END { for (each in tgid) print each; print (count >= 3), arguments == fields }' \
		"$T/snapshot")" "arg1=$pid"$'\n1 1'
	refused 't:both sched_switch prev_pid next->comm' 'field' 'argument'
}

@test "a tracepoint's pointer field has its C type" {
	ctl "t:w syscalls:sys_enter_clock_nanosleep ns=rqtp->tv_nsec if $SUBJECT"
	"$BIN/workload" sleep 3 >/dev/null
	fields_are w ns=3000000
}

@test "casts nest, and find the struct that holds a member" {
	ctl "p:c vfs_read ino=(inode)(file->f_inode)->i_ino same=((task_struct,se)(\$task->se)->pid == \$tid) if $SUBJECT"
	"$BIN/workload" file
	fields_are c "ino=$(inode_of /etc/passwd) same=1"
}

@test "an element is read by a computed index, and past the end is a fault" {
	ctl "p:e do_faccessat in=\$task->comm[mode]:char through=filename[mode]:char if $SUBJECT"
	"$BIN/workload" access 0 abcdefghijklmnopq 1 0 abcdefghijklmnopq 6 0 abcdefghijklmnopq 16
	fields_are e "in='u' through='b'" "in='t' through='g'" "in=(fault) through='q'"
}

@test "constants go by name: flags, errnos, signals and the kernel's enums" {
	ctl "p:open do_sys_openat2 filename if $SUBJECT && !(how->flags & (O_CREAT | O_WRONLY))" \
		"r:fail do_sys_openat2 filename if $SUBJECT && \$retval == ENOENT" \
		"p:kill security_task_kill n=(sig - SIGKILL) type=(PIDTYPE_PGID + 0) if $SUBJECT"
	"$BIN/workload" open /etc/passwd /no/such
	"$BIN/workload" signal
	fields_are open 'filename="/etc/passwd"' 'filename="/no/such"'
	fields_are fail 'filename="/no/such"'
	fields_are kill 'n=1 type=2'
}

@test "bytes, dev, usymbol and \$time print what they were given" {
	local time rest

	ctl "p:b do_faccessat b=filename:bytes[mode] if $SUBJECT" \
		"p:d do_faccessat d=mode:dev if $SUBJECT && d == \"8:1\"" \
		"p:t do_faccessat t=\$time if $SUBJECT && mode == 3" \
		"p:u $BIN/workload:verb_access at=$PC:usymbol"
	"$BIN/workload" access 0 $'a\tcdef' 3 0 abc 0 0 abc -1 0 abc 0x800001
	fields b
	like "$REPLY" 'b="a\\x09c"'$'\n''b=""'$'\n''b=(fault)'$'\n''b=*'
	fields_are d d=8:1
	fields_are u at=verb_access
	read -r time rest <"$T/probes/t/snapshot"
	same "${rest##*=}" "$((10#${time/./}))"
}

@test "keys and values of a table are expressions too" {
	ctl "p:s do_faccessat if $SUBJECT do sum (mode * 2 - 7) by odd=(dfd % 2)"
	"$BIN/workload" access 1 a 1 2 a 10 3 a 2 4 a 20
	rows s
	same "$REPLY" $'46 0\n-8 1'
}

@test "a type error has its caret under the operand at fault" {
	refused 'p:x vfs_read n=(count + $comm * 2)' 'this is a string'
	same "$(sed -n 2p "$T/error")" '                        ^'
}
