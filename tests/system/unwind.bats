# User stacks of code that keeps no frame pointers.
# configurations: native module ringbuf 6.1
# varies with: kernel verifier processor
# needs: uprobes unwind
# shellcheck disable=SC2016
load helpers

FRAMELESS=$BIN/foreign/frameless
CALL='syscalls:sys_enter_getpriority'
MARK='if who == 7777777'

# whole_share NAME: the percentage of a table's hits whose stacks are whole, into $REPLY.
# Until the program starts, the root is the dynamic loader's entry point.
whole_share() {
	REPLY=$(mawk '{ all += $NF } /^(_start;|\[ld-linux)/ { whole += $NF }
		END { print int(100 * whole / all) }' "$T/probes/$1/folded")
}

@test "a uprobe on malloc tells two callers apart" {
	ctl "preload $FRAMELESS" \
		'p:m libc:malloc if $arg1 == 7001 || $arg1 == 7002 do count by $ustack'
	"$FRAMELESS" callers
	rows m
	like "$REPLY" $'2 _start;*;main;callers;second;malloc\n1 _start;*;main;callers;first;malloc'
}

@test "a stack 100 deep through a signal handler is whole, and one past the limit is marked" {
	local hundred

	printf -v hundred 'descend;%.0s' {1..100}
	ctl "p:u $FRAMELESS:bottom \$ustack" "t:t $CALL \$ustack $MARK"
	"$FRAMELESS" descend 100
	"$FRAMELESS" descend 200
	fields_are u "ustack=_start;*;main;${hundred}raise;*;handler;bottom" \
		"ustack=...;${hundred}*raise;*;handler;bottom"
	fields_are t "ustack=_start;*;main;${hundred}raise;*;handler;bottom;getpriority" 'ustack=...;descend;*'
	has "$(<"$T/probes/u/snapshot.json")" '"ustack":["...","descend",'
}

@test "a fault at a first instruction, an aligned stack and a thread are followed" {
	ctl "p:u $FRAMELESS:bottom \$ustack"
	"$FRAMELESS" stumble
	"$FRAMELESS" aligned 100
	"$FRAMELESS" thread
	fields_are u 'ustack=_start;*;main;stumble;trip;*;handler;bottom' \
		'ustack=_start;*;main;aligned;bottom' 'ustack=[!.]*;*;threaded;bottom'
}

@test "a stack is the same by its file's rules, by that file's shortcuts, and by the process's" {
	local name

	cp "$FRAMELESS" again
	for name in a b c; do ctl "p:$name $PWD/again:bottom \$ustack:offsets"; done
	./again descend 20
	./again stumble
	./again aligned 100
	./again thread
	fields_are a 'ustack=_start+*;main+*;descend+*;handler+*;bottom*' \
		'ustack=_start+*;trip*;bottom*' 'ustack=_start+*;main+*;aligned+*;bottom*' \
		'ustack=[!.]*;threaded+*;bottom*'
	name=$REPLY
	fields b
	same "$REPLY" "$name"
	fields c
	same "$REPLY" "$name"
}

@test "a stack passes through functions that have return probes, and at a return ends in the caller" {
	ctl "r:r $FRAMELESS:descend \$ustack" "r:h $FRAMELESS:handler" "p:u $FRAMELESS:bottom \$ustack"
	"$FRAMELESS" descend 3
	fields_are u 'ustack=_start;*;main;descend;descend;descend;raise;*;handler;bottom'
	fields_are r 'ustack=_start;*;main;descend;descend' 'ustack=_start;*;main;descend' \
		'ustack=_start;*;main'
}

@test "samples in the PLT, the C library and the vDSO reach the root" {
	ctl "preload $FRAMELESS" 'c:cpu 997hz if $comm == "frameless" do count by $ustack'
	"$FRAMELESS" spin 1500
	whole_share cpu
	((REPLY >= 95)) || fail "$(<"$T/probes/cpu/folded")"
	has "$(<"$T/probes/cpu/folded")" ';main;spin;clock_gettime;[vdso] '
	lacks "$(<"$T/probes/cpu/folded")" 0x
}

@test "a probe in a PLT entry has its caller" {
	local offset

	offset=$(objdump -d "$FRAMELESS" | mawk '/<getpriority@plt>:/ { print "0x" $1 }')
	ctl "p:u $FRAMELESS:$offset \$ustack"
	"$FRAMELESS" aligned 100
	fields_are u 'ustack=_start;*;main;aligned;bottom;frameless+0x*'
}

# is_whole_now: a new process of the copy has a whole stack at its only hit.
is_whole_now() {
	ctl clear
	./copy aligned 100
	fields_are t 'ustack=_start;*;main;aligned;bottom;getpriority'
}

@test "a program never seen has a marked stack at first, and its later processes whole ones" {
	cp "$FRAMELESS" copy
	ctl "t:t $CALL \$ustack $MARK"
	./copy aligned 100
	fields_are t 'ustack=...;*bottom;getpriority'
	eventually is_whole_now
	is_whole_now
	# The same inode with other code must not be walked by the old rules.
	# The daemon may still be looking at the last process, and must not meet the new code first.
	ctl clear
	unseen sh -c 'cat "$1" >copy; ./copy aligned 100' - "$FRAMELESS-static"
	fields_are t 'ustack=...;*getpriority'
	eventually is_whole_now
}

@test "a library that takes the address of another is walked by its own rules" {
	local plugins=("$BIN"/foreign/plugin{2,4}00.so)

	ctl "preload $FRAMELESS" "${plugins[@]/#/preload }" "t:t $CALL \$ustack $MARK"
	taskset -c 0 "$FRAMELESS" plugins <<<"${plugins[*]}" >addresses
	same "$(uniq addresses | wc -l)" 1
	fields_are t 'ustack=_start;*;main;plugins;plugin_run;bottom;getpriority'{,}
}

@test "a frame outside executable memory is never shown" {
	objcopy --remove-section .eh_frame --remove-section .eh_frame_hdr "$FRAMELESS" bare
	ctl "preload $PWD/bare" 'c:cpu 997hz if $comm == "bare" do count by $ustack'
	./bare spin 300
	has "$(<"$T/probes/cpu/folded")" 'spin;'
	lacks "$(<"$T/probes/cpu/folded")" 0x
}

@test "Go's stacks are whole, by its own table" {
	ctl "p:g $BIN/foreign/gopher:main.add \$ustack"
	"$BIN/foreign/gopher" 2>/dev/null
	fields_are g 'ustack=runtime.goexit*;runtime.main;main.main;main.add'
}

@test "offcputime has whole stacks" {
	ctl "preload $FRAMELESS"
	cat "$HERE"/../../run/recipes/offcputime.ctl >"$T/ctl"
	"$FRAMELESS" nap 50
	ctl stop
	grep -q '^frameless;_start;.*;main;nap;usleep;' "$T/probes/offcputime/folded" ||
		fail "$(<"$T/probes/offcputime/folded")"
}

@test "preload refuses what is no program" {
	echo '#!/bin/sh' >script
	refused "preload $PWD/script" 'not an ELF program'
	refused 'preload no-such-program' 'absolute path'
	refused preload 'preload FILE'
	ctl 'preload libc'
}
