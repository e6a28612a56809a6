# A return probe in a program sits on the function's ways out, and replaces no return address.
# configurations: native module 6.1
# varies with: kernel verifier processor
# needs: uprobes
# shellcheck disable=SC2016
load helpers

HAZARDS=$BIN/foreign/hazards
THROWER=$BIN/foreign/thrower
THROWN='odd 1 odd 3 odd 5 odd 7 odd 9 done'

@test "a return probe goes only on what a call enters, and sites lists the rest" {
	ctl "r:all $BIN/awkward:*"
	same "$("$BIN/awkward" constant)" 1122334455667788
	has "$(<"$T/probes/all/sites")" "skipped $BIN/awkward:_start" "attached $BIN/awkward:main"
	has "$(<"$T/probes/all/snapshot")" awkward:verb_constant
	refused "r:x $BIN/awkward:_start" 'not entered by a call'
}

@test "exceptions pass through probed functions, and the calls that return are seen" {
	ctl "r:pay $THROWER:shop::pay n=\$arg1:s32 ret=\$retval:s32" "r:never $THROWER:give_up"
	same "$("$THROWER")" "$THROWN"
	fields_are pay 'n=0 ret=0' 'n=2 ret=2' 'n=4 ret=4' 'n=6 ret=6' 'n=8 ret=8'
	value_is "$T/probes/never/stats" hits 0
	has "$(<"$T/probes/never/sites")" 'give_up never returns'
}

@test "exceptions pass through the uretprobe of an object" {
	ctl "b:sort $OBJECTS/sorting.o if \$comm == \"thrower\" do count by is_return"
	same "$("$THROWER")" "$THROWN"
	rows sort
	same "$REPLY" $'10 0\n5 1'
}

@test "calls return in any order across stacks, and may be left by longjmp" {
	ctl "r:yield $HAZARDS:yield n=\$arg1:s32 ret=\$retval:s32" "r:leap $HAZARDS:leap n=\$arg1:s32" \
		"r:set $LIBC:_setjmp if \$comm == \"hazards\""
	same "$("$HAZARDS" fibers)" $'1\n2'
	fields_are yield 'n=1 ret=1' 'n=2 ret=2'
	same "$("$HAZARDS" leaps 5)" $'0\n2\n4'
	fields_are leap n=0 n=2 n=4
}

@test "a sandboxed function finds its own return address, and makes no system call" {
	ctl "r:here $HAZARDS:is_called_from_here ret=\$retval:s32"
	same "$("$HAZARDS" sandbox)" kept
	fields_are here ret=1
}

@test "each of 1,000 nested calls returns with its own argument" {
	ctl "r:deep $HAZARDS:descend"' if $arg1 == $retval do count'
	same "$("$HAZARDS" descend 1000)" 1000
	rows deep
	same "$REPLY" 1000
}

@test "a call returns where the code that it jumps to does, or else is missed" {
	ctl "r:jump $HAZARDS:by_jump ret=\$retval:s32" "r:library $HAZARDS:by_library ret=\$retval:s32" \
		"r:pointer $HAZARDS:by_pointer"
	same "$("$HAZARDS" tails 7)" 84
	fields_are jump ret=71
	fields_are library ret=4
	value_is "$T/probes/pointer/stats" recorded 0
	value_is "$T/probes/pointer/stats" missed 1
	has "$(<"$T/probes/library/sites")" 'also traps in' libc.so.6
	has "$(<"$T/probes/pointer/sites")" 'may leave by a computed jump'
}

@test "the first jump through a PLT that is bound lazily is missed, and the next is followed" {
	ctl "r:second $BIN/foreign/frameless:second"
	"$BIN/foreign/frameless" callers
	value_is "$T/probes/second/stats" missed 1
	value_is "$T/probes/second/stats" recorded 1
}

@test "Go has arguments, returns and latencies, also while its stacks move" {
	local gopher=$BIN/foreign/gopher

	ctl "p:in $gopher:main.add a=\$arg1:s64 b=\$arg2:s64" \
		"r:out $gopher:main.add b=\$arg2:s64 ret=\$retval:s64 \$latency" \
		"p:down $gopher:main.descend do count" \
		"r:up $gopher:main.descend"' if $arg1 == $retval do count' \
		"r:assembled $gopher:runtime.systemstack.abi0 do count"
	same "$("$gopher" 2>&1)" 42
	fields_are in 'a=40 b=2'
	fields_are out 'b=2 ret=42 latency=[1-9]*'
	rows down
	same "$REPLY" 1200
	has "$(<"$T/probes/assembled/sites")" 'may leave by a computed jump'
	rows up
	same "$REPLY" 1200
}
