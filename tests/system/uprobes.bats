# Uprobes, in a PIE program and in a shared library.
# configurations: native module ringbuf 6.1
# varies with: transport kernel verifier processor
# needs: uprobes
# shellcheck disable=SC2016
load helpers

@test "uprobes and uretprobes work by symbol and by offset" {
	local offset

	# In this program's text, an address is also its offset in the file.
	offset=$(nm "$BIN/callee" | mawk '$3 == "greet" { print "0x" $1 }')
	ctl "p:in $BIN/callee:greet word=+0(\$arg1):string n=\$arg2:s64" \
		"p:at $BIN/callee:$offset n=$ARG2:s64" \
		"r:out $BIN/callee:greet ret=\$retval:s64 \$latency" \
		"r:lib $BIN/libcallee.so:library_double n=\$arg1:s64 ret=\$retval:s64" \
		"r:nest $BIN/callee:factorial n=\$arg1:s64 ret=\$retval:s64"
	"$BIN/callee"
	fields_are in 'word="hello" n=7'
	fields_are at n=7
	fields_are out 'ret=12 latency=[1-9]*'
	fields_are lib 'n=21 ret=42'
	fields_are nest 'n=1 ret=1' 'n=2 ret=2' 'n=3 ret=6' 'n=4 ret=24'
	has "$(<"$T/probes/in/snapshot")" '/callee:greet '
	refused "p:x $BIN/callee:gret" 'did you mean "greet"?'
	refused "p:x $PWD/absent:main" absent
}

@test "\$ustack has the symbols of a process that has exited" {
	ctl "p:deep $BIN/callee:factorial \$ustack if \$arg1 == 1"
	"$BIN/callee"
	fields_are deep 'ustack=*main;factorial;factorial;*factorial'
}

@test "a library or a program can be given by its name" {
	ctl 'p:a libc:getpriority' 'p:b libc.so.6:getpriority' 'r:c bash:readline'
	like "$(<"$T/ctl")" $'p:a /*/libc.so.6:getpriority\np:b /*/libc.so.6:getpriority\nr:c /*/bash:readline'
	ctl '!p:a libc:getpriority' '-:b libc.so.6:getpriority'
	refused 'p:d libc:getpriorty' getpriority
}

@test "each of 700 calls in progress at once returns with its own argument" {
	ctl "r:g $BIN/waits:gather"' if $arg1 == $retval do count'
	"$BIN/waits" crowd 700
	rows g
	same "$REPLY" 700
}
