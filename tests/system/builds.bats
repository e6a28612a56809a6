# User stacks of programs that are built or run in other ways than the usual C program.
# configurations: ringbuf module 6.1
# varies with: kernel verifier processor
# shellcheck disable=SC2016
load helpers
load run

FOREIGN=$BIN/foreign
CALL='syscalls:sys_enter_getpriority'
MARK='if who == 7777777'
STACK="t:t $CALL \$ustack $MARK"

# stack_is PROGRAM GLOB
stack_is() {
	ctl "preload $1" clear
	"$1"
	fields_are t "ustack=$2"
}

@test "a stack passes through musl, which has no rules, linked either way" {
	# Only the instructions of x86-64 give rules.
	[ "$HOSTTYPE" = x86_64 ] || return 0
	ctl "$STACK" 'preload /lib/ld-musl-x86_64.so.1'
	# The function that calls main never returns, and so gets no rule.
	stack_is "$FOREIGN/plain-musl" '...;*;main;wide;stretch;sort;qsort_r;*;order;getpriority'
	stack_is "$FOREIGN/plain-musl-static" '...;*;main;wide;stretch;sort;*qsort_r;*;order;getpriority'
}

@test "rules are read from .debug_frame" {
	ctl "$STACK"
	stack_is "$FOREIGN/plain-debug" '_start;*;main;wide;stretch;sort;qsort*;order;getpriority'
}

@test "a program with no rules at all has a marked stack, which on x86-64 is whole" {
	ctl "$STACK"
	if [ "$HOSTTYPE" = x86_64 ]; then
		stack_is "$FOREIGN/plain-bare" '...;_start;*;main;wide;stretch;sort;qsort*;order;getpriority'
	else
		stack_is "$FOREIGN/plain-bare" '...;*order;getpriority'
	fi
}

@test "Go's stacks are those that its runtime gives, also stripped and position-independent" {
	local program verb stack

	ctl "$STACK"
	for program in "$FOREIGN"/burrow{,-stripped,-pie}; do
		ctl "preload $program"
		for verb in descend stumble; do
			ctl clear
			"$program" $verb >own
			fields t
			# Go leaves these out of its tracebacks.
			stack=${REPLY/runtime.runOpenDeferFrame;runtime.deferCallSave;/}
			like "${stack//.abi0/}" "ustack=$(<own)syscall.Getpriority;syscall.*Syscall*"
		done
	done
}

# bats test_tags=soak
@test "each sample of Go has all its frames, or is marked" {
	ctl "preload $FOREIGN/burrow-stripped" 'c:cpu 997hz if $comm ~ "burrow*" do count by $ustack'
	"$FOREIGN/burrow-stripped" spin
	cat "$T/probes/cpu/folded" >stacks
	# Only what passes through a switch of stacks may be marked.
	silent mawk '/main\.(mix|work)/ && !/runtime.goexit;runtime.main;main.main;main.spin;main.work/ ||
		/^[^.].*main.spin.*nanotime1/ && !/main.spin;time.(Since|Now);/ ||
		/^\.\.\..*main\.(mix|work|spin) / || /\[burrow/' stacks
	has "$(<stacks)" 'main.work;main.mix '
}

@test "a stripped Go program has the functions of its twin, and they take probes" {
	local stripped=$FOREIGN/burrow-stripped

	"$DAEMON" --list "$FOREIGN/burrow" | cut -d: -f2- | grep -E '^(main|syscall|time)\.' >twin
	"$DAEMON" --list "$stripped" | cut -d: -f2- | grep -E '^(main|syscall|time)\.' >own
	same "$(sort -u own)" "$(sed 's/\.abi0$//' twin | sort -u)"
	ctl "r:down $stripped:main.descend depth=\$arg1:s64 sum=\$retval:s64 if depth > 38" \
		"p:once $stripped:runtime.args do count"
	"$stripped" descend >/dev/null
	fields_are down 'depth=39 sum=39' 'depth=40 sum=40'
	# A wrapper of the same name leads there.
	rows once
	same "$REPLY" 1
	refused "p:x $stripped:runtime.futex \$arg1" 'arguments on the stack'
}

@test "a set-user-id program in a scope has whole stacks with names, however short its life" {
	cp "$FOREIGN/frameless" other
	chown 1 other
	chmod u+s other
	ctl "scope pid $BASHPID" "$STACK" "preload $PWD/other"
	unseen ./other aligned 100
	fields_are t 'ustack=_start;*;main;aligned;bottom;getpriority'
}

@test "a file that an overlay has copied up has its names" {
	mkdir layers
	mount -t tmpfs none layers
	defer "umount $PWD/layers"
	mkdir layers/{lower,upper,work,root}
	cp "$FOREIGN/plain-debug" layers/lower/app
	mount -t overlay -o lowerdir=layers/lower,upperdir=layers/upper,workdir=layers/work none layers/root
	defer "eventually umount $PWD/layers/root"
	chmod g+w layers/root/app
	ctl "$STACK"
	stack_is "$PWD/layers/root/app" '_start;*;main;wide;stretch;sort;qsort*;order;getpriority'
}

@test "a JIT's code in shared memory has the names in its list" {
	local kind

	ctl "$STACK" "preload $FOREIGN/sharer"
	for kind in memfd anonymous sysv file; do
		ctl clear
		"$FOREIGN/sharer" $kind <<<'' >list
		defer "rm -f $(<list)"
		fields_are t 'ustack=...;_start;*;main;total;bottom;getpriority'
	done
}

@test "sites says when a JIT has no list, and a list that comes later names the earlier hits" {
	local note

	ctl "t:t $CALL $MARK do count by \$ustack" "preload $FOREIGN/sharer"
	mkfifo input
	spawn sh -c 'exec "$0" memfd <>input >/dev/null' "$FOREIGN/sharer"
	note="note the code that process $! generates has no names; have its JIT write /tmp/perf-PID.map"
	defer "rm -f /tmp/perf-$!.map"
	eventually holds "$T/probes/t/table" ';main;0x'
	has "$(<"$T/probes/t/sites")" "$note"
	echo >input
	finish $!
	has "$(<"$T/probes/t/table")" ';main;total;bottom;'
	lacks "$(<"$T/probes/t/sites")" "$note"
}

@test "a list that comes later names the earlier records of a snapshot and of a stream" {
	local file

	ctl "$STACK" "preload $FOREIGN/sharer"
	mkfifo input
	for file in snapshot bpf; do
		ctl clear
		spawn sh -c 'exec "$0" memfd <>input >/dev/null' "$FOREIGN/sharer"
		defer "rm -f /tmp/perf-$!.map"
		eventually holds "$T/probes/t/snapshot" ';main;0x'
		echo >input
		finish $!
		has "$(head -1 "$T/probes/t/$file")" ';main;total;bottom;'
	done
}

@test "tracefs-run says when a JIT has no list" {
	traced "t:t $CALL $MARK do count by \$ustack" -- "$FOREIGN/sharer" memfd </dev/null >out 2>err
	like "$(<err)" '*t: note the code that process * generates has no names; *'
}

@test "sites names the limit that keeps a file's rules and names out" {
	head -c 6m /dev/zero >zeros
	objcopy --add-section .debug_frame=zeros "$FOREIGN/plain-bare" huge
	"$BIN/bloat" symbols huge
	own_mount memory=40m,history=64k,bufsize=64k
	ctl "$STACK"
	stack_is "$PWD/huge" '...;*huge+0x*;getpriority'
	has "$(<"$T/probes/t/sites")" \
		'note the '{'unwind rules',names}' of huge are past the memory limit; mount with a larger memory='
}
