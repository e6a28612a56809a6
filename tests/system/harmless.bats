# A uprobe changes nothing in the program, and stays with its path.
# configurations: native module 6.1
# varies with: kernel verifier processor
# needs: uprobes
# shellcheck disable=SC2016
load helpers

HAZARDS=$BIN/foreign/hazards
# Where the first instruction of constant() ends, and two later ones that take a probe.
if [ "$HOSTTYPE" = aarch64 ]; then END=4 SECOND=12 LAST=16; else END=10 SECOND=10 LAST=10; fi

# serving PROGRAM: starts it; "serve" then has it take a step.
serving() {
	mkfifo lines
	exec 8<>lines
	"$1" serve <lines >answers 3>&- 8>&- &
	spawned+=("$!")
}

serve() { echo >&8 && eventually holds answers "-$1"; }

attached() { [[ $(<"$T/probes/$1/sites") == attached* ]]; }

@test "a function that begins with what the kernel cannot step over is probed after it" {
	ctl "p:in $HAZARDS:bump do count" "r:out $HAZARDS:bump do count"
	same "$("$HAZARDS" bump 5)" 5
	accounted in 5
	accounted out 5
}

@test "a USDT note without a base is hit, and one that is not on a nop is refused" {
	ctl "u:baseless $BIN/foreign/handmade:hand:baseless"
	refused "u:x $BIN/foreign/handmade:hand:astray" nop
	same "$("$BIN/foreign/handmade")" 'done'
	value_is "$T/probes/baseless/stats" recorded 1
}

@test "a semaphore that the file does not have is refused" {
	refused "p:x $BIN/awkward:step(0x10)" 'no semaphore'
}

# bats test_tags=needs:32-bit-uprobes
@test "a 32-bit program's arguments come from its stack" {
	ctl "p:in $BIN/foreign/narrow:add a=\$arg1:s32 b=\$arg2:s32" \
		"r:out $BIN/foreign/narrow:add b=\$arg2:s32 ret=\$retval:s32 if \$retval < 0"
	"$BIN/foreign/narrow"
	fields_are in 'a=40 b=-42'
	fields_are out 'b=-42 ret=-2'
}

@test "an offset inside an instruction is refused, with the boundaries on either side" {
	local offset

	offset=$(nm "$BIN/awkward" | mawk '$3 == "constant" { print "0x" $1 }')
	refused "p:x $BIN/awkward:constant+3" 'inside an instruction' 'constant+0 ' "constant+$END "
	[ "$HOSTTYPE" != aarch64 ] || refused "p:x $BIN/awkward:constant+4" 'atomic sequence'
	refused "p:x $BIN/awkward:$((offset + 9))" 'inside an instruction'
	refused "p:x $BIN/awkward:0x10" "not in the file's code"
	ctl "p:end $BIN/awkward:constant+$LAST $RESULT"
	same "$("$BIN/awkward" constant)" 1122334455667788
	fields_are end arg1=0x1122334455667788
}

@test "an indirect function that leads into the vDSO is refused" {
	refused "p:m $LIBC:gettimeofday" indirect
}

@test "an int that a program returns can be compared with 0" {
	ctl "r:negative $BIN/awkward:step ret=\$retval:s32 if \$retval < 0" \
		"r:two $BIN/awkward:step if \$retval == -2"
	"$BIN/awkward" steps 2
	fields_are negative ret=-1 ret=-2
	value_is "$T/probes/two/stats" recorded 1
}

@test "a program that is copied over runs, and its probe is put back by symbol" {
	cp "$BIN/awkward" prog
	ctl "p:step $PWD/prog:step n=\$arg1:s32" "p:fixed $PWD/prog:constant+$SECOND"
	./prog steps 1
	cp "$BIN/awkward-rebuilt" prog
	same "$(./prog constant)" 1122334455667788
	eventually attached step
	./prog steps 2
	fields_are step n=1 n=1 n=2
	eventually holds "$T/probes/fixed/sites" 'an offset means nothing in another file'
	like "$(<"$T/probes/fixed/sites")" 'waiting *'
}

@test "a probe follows its path to a new file, and stays in the old one while that runs" {
	cp "$BIN/awkward" prog
	cp "$BIN/awkward-rebuilt" new
	ctl "p:step $PWD/prog:step n=\$arg1:s32"
	serving ./prog
	serve 1
	mv new prog
	eventually holds "$T/probes/step/sites" 'also in 1 file'
	./prog steps 1
	serve 2
	fields_are step n=1 n=1 n=2
	exec 8>&-
	eventually eval 'lacks "$(<"$T/probes/step/sites")" also'
	rm prog
	eventually holds "$T/probes/step/sites" waiting
	cp "$BIN/awkward" prog
	eventually attached step
}

@test "a symbol table that is made to be costly is refused or passed over" {
	local kind

	own_mount memory=256m
	for kind in names symbols sections; do
		cp "$BIN/awkward" "$kind"
		"$BIN/bloat" "$kind" "$kind"
	done
	refused "p:x $PWD/names:a*" 'no function'
	refused "p:x $PWD/symbols:main" 'memory limit'
	refused "p:x $PWD/sections:main" 'limit of 4096 sections'
}
