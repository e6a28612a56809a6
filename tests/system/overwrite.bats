# The flight recorder in the module's rings.
# configurations: module
# varies with: kernel processor
# shellcheck disable=SC2016
load helpers

setup_file() { :; }

@test "a wrapped ring holds whole consecutive records up to the trigger, at no cost to the daemon" {
	local daemon count first

	own_mount overwrite,bufsize=64k
	numbered n
	ctl "p:trigger $SEEKER n=offset if fd == 777 && offset == 50000 do stop"
	fails cat "$T/bpf"
	has "$(<"$T/error")" overwrite
	value "$T/status" pid
	daemon=$REPLY
	eventually sleeps_through "$daemon" nap 1
	sleeps_through "$daemon" "$BIN/seek" -c 1 49000
	"$BIN/seek" -c 1 -f 49001 2000
	eventually value_is "$T/status" state stopped

	grep -v ' @' "$T/snapshot" >held
	tar -xOf "$T/capture.tar" snapshot | grep -v ' @' | cmp - held
	file_lacks <(tar -xOf "$T/capture.tar" manifest) differs
	has "$(tail -n 2 held)" " trigger $SEEKER n=50000"
	grep -v ' trigger ' held >numbers
	IFS=' .' read -r count first _ <<<"$(tally numbers)"
	# The order of two probes on one function is the kernel's choice.
	((count > 300 && first > 40000 && (first + count == 50000 || first + count == 50001))) ||
		fail "$(tally numbers)"
	same "$(tally numbers)" "$count $first..$((first + count - 1)) lost 0+0"
}

@test "what an object sends through a perf buffer outlasts snapshots, with no CPU" {
	own_mount overwrite
	ctl "b:perf $OBJECTS/buffers.o way=PERF samples:event"
	"$BIN/seek" 2
	fields_are perf 'n=1 *' 'n=2 *'
	has "$(<"$T/snapshot")" ' - - - - perf samples n=1 '
}
