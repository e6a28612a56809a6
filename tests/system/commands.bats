# Writing and reading ctl, and what error says.
# configurations: 6.1 module ringbuf
# varies with: nothing
# shellcheck disable=SC2016
load helpers

# repeat COUNT TEXT: into $REPLY.
repeat() {
	printf -v REPLY '%*s' "$1" ''
	REPLY=${REPLY// /"$2"}
}

@test "error shows the line, a caret under the fault, and a suggestion" {
	local lines

	refused 'p:x vfs_read n=cuont' 'did you mean "count"?'
	mapfile -t lines <"$T/error"
	same "${lines[0]}" 'p:x vfs_read n=cuont'
	like "${lines[1]}" '               ^*'
	refused 'p:x vfs_read file->f_pth' 'did you mean "f_path"?'
	refused 'p:x vfs_read +0($arg2):ustrng' 'did you mean "ustring"?'
	refused 't:x sched_swich' 'did you mean' sched_switch
	refused "p:udp_send_skb si=$ARG2" 'target is missing' 'p:udp_send_skb udp_send_skb'
	refused 'p:x vfs_read a=+0()' 'single quotes'
	refused 'p:x vfs_read if $comm == “cat”' 'curly quote'
	refused $'p:x\xc2\xa0vfs_read' 'non-breaking space'
	printf '\xff\xfep\0:\0x\0\n\0' >utf16
	fails cp utf16 "$T/ctl"
	has "$(<"$T/error")" UTF-16
	silent ls "$T/probes"
	has "$(<"$T/help")" ctl error snapshot
	silent mawk 'NR > 24 || length > 80' "$T/help"
}

@test "each process reads its own error" {
	refused 'p:x first_mistake'
	(refused 'p:x second_mistake' second_mistake)
	has "$(cat "$T/error")" first_mistake
}

@test "each limit is named when it is passed" {
	local open

	repeat 4097 x
	refused "$REPLY" limit 4096
	repeat 129 " $ARG1"
	refused "p:x vfs_read$REPLY" limit 128
	repeat 33 '+0('
	open=$REPLY
	repeat 33 ')'
	refused "p:x vfs_read $open$ARG1$REPLY" limit 32
	repeat 33 '('
	open=$REPLY
	repeat 33 ')'
	refused "p:x vfs_read if ${open}count > 1$REPLY" limit 32
	repeat 129 x
	refused "p:x vfs_read if \$comm ~ \"$REPLY\"" limit 128
	repeat 128 " $ARG1"
	ctl "check p:x vfs_read$REPLY"
}

@test "names: repeats, added sites, conflicts, groups, defaults and check" {
	ctl 'check p:a vfs_read'
	refused 'check p:a vfs_raed' 'no function'
	[ ! -e "$T/probes/a" ]
	ctl 'p:a vfs_read n=$arg3 if n == 777' 'p:a vfs_read n=$arg3 if n == 777' \
		'p:a vfs_write n=$arg3 if n == 777'
	same "$(grep ^attached "$T/probes/a/sites")" $'attached vfs_read\nattached vfs_write'
	refused 'p:a vfs_read other=$arg1'
	refused 'r:a vfs_read'
	ctl 'p:g/b vfs_mkdir' 'r:g/c vfs_mkdir' 'p vfs_mkdir' 't sys_enter_mkdirat'
	same "$(ls "$T/probes")" $'a\nb\nc\np_vfs_mkdir_0\nt_sys_enter_mkdirat'
	ctl -:g/ -:a
	same "$(ls "$T/probes")" $'p_vfs_mkdir_0\nt_sys_enter_mkdirat'

	printf '%s\n' 'p:good vfs_mkdir' 'p:bad vfs_raed' >both
	fails cp both "$T/ctl"
	[ ! -e "$T/probes/good" ]
}

@test "reading ctl gives commands that rebuild the state, also through init=" {
	ctl 'r32:g/a vfs_rmdir err=$retval:errno if $retval < 0 && !($comm ~ "a b*")' \
		't:b sys_enter_mkdirat do count by $comm' 'disable b' stop
	cat "$T/ctl" >saved
	has "$(<saved)" r32:g/a t:b 'disable b' stop
	reset
	cat saved >"$T/ctl"
	same "$(<"$T/ctl")" "$(<saved)"
	own_mount "init=$PWD/saved"
	same "$(<"$T/ctl")" "$(<saved)"
}

@test "a command file means the same however it is encoded or split" {
	local wanted size

	ctl 't:a sys_enter_mkdirat mode if mode == 1' 't:b sys_enter_chdir'
	wanted=$(<"$T/ctl")
	has "$wanted" t:a t:b
	printf '\xef\xbb\xbf# first\r\n\r\n\tt:a\tsys_enter_mkdirat  mode if mode == 1 # why\r\n\nt:b sys_enter_chdir' >odd
	for size in 1 2 7 4096; do
		ctl '-:*'
		dd if=odd of="$T/ctl" bs="$size" status=none
		same "$(<"$T/ctl")" "$wanted"
	done
}

@test "rm, mkdir and mv are denied, and change nothing" {
	local command

	ctl 't:a sys_enter_mkdirat'
	for command in "rm $T/ctl" "rmdir $T/probes" "mkdir $T/probes/b" "mv $T/probes/a $T/probes/b"; do
		# shellcheck disable=SC2086
		fails $command
		has "$REPLY" 'Permission denied'
	done
	same "$(ls "$T/probes")" a
}

@test "the forms of dynamic_events that 6.12 takes work" {
	ctl "p:two $SEEKER" 'p:two kernel_clone' '-:two kernel_clone'
	same "$(<"$T/ctl")" "p:two $SEEKER"
	ctl "!p:two $SEEKER" 'f write_null $retval' 'f4 vfs_open%return' 'f read_null'
	ctl -:write_null__exit -:vfs_open__exit -:read_null__entry
	is_empty "$T/ctl"
	ctl "p:cpus $SEEKER \$cpu if fd == 777 && cpu & CPUS{1,3-5}"
	"$BIN/seek" -c 0 1
	"$BIN/seek" -c 1 1
	fields_are cpus cpu=1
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
