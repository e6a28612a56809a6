# Python's frames in the stacks that system calls and spans keep.
# configurations: module ringbuf 6.1
# varies with: verifier
# debug kernel: no
# shellcheck disable=SC2016
load helpers
load python
load recipes

@test "openat, offcputime and memleak name the function at fault, after the service has ended" {
	service faults
	cook offcputime
	cook memleak
	served 's:o openat filename $ustack if filename == "/dev/null"'
	ctl stop
	fields_are o 'filename="/dev/null" ustack=_start;*;py:faults;py:Store.load;*'
	grep -q ';py:faults;py:Store.wait;.*nanosleep.* [0-9]\{9,\}$' "$T/probes/offcputime/folded"
	grep -q '^ *70001 .*;py:faults;py:Store.remember;.*ffi_call' "$T/spans/memleak/table"
}
