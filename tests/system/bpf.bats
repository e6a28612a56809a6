# Users' own programs on a tracepoint; their sources are in tests/bpf.
# configurations: native module ringbuf 6.1
# varies with: transport kernel verifier processor
# shellcheck disable=SC2016
load helpers

SEEKS='syscalls:sys_enter_lseek n=offset:s64 if fd == 777'
RUN="run $OBJECTS/run.o"

# counts_are NAME RECORDED FILTERED LOST
counts_are() {
	like "$(<"$T/probes/$1/stats")" "*recorded $2"$'\n'"filtered $3"$'\n'"*lost $4"$'\n*'
}

@test "structs are decoded from BTF, raw bytes are words, and too many are counted" {
	local n

	ctl "b:own $OBJECTS/output.o"
	"$BIN/seek" 4
	for n in 1000 1012 1512 1513 2016 2017 99999; do "$BIN/seek" -f "$n" 1; done
	fields_are own \
		'tiny=-1 small=65535 negative=-70000 big=18446744073709551615 colour=GREEN unnamed=9 yes=1 no=0 text="a\\x20b" full="xyz" list={1,-2,3} low=5 high=-9 outer.inner=7 outer.deep.most=8 points.0.x=1 points.1.x=2 whole=258 halves={2,1}' \
		value=-2 result=3 'first=1 middle={0,*,0} last=2' \
		'size=0 raw_data={}' 'size=12 raw_data={0x1122334455667788,0xffffffff}' \
		'size=512 raw_data={0x1122334455667788,0xffffffffffffffff,0x0,*,0x0,0x3f}' \
		'count=1 where=data' result=-7 'size=16 raw_data={0x1,0x2}' \
		'count=1 where=data' result=-7 'count=1 where=data' result=-7
	counts_are own 11 0 3
	has "$(<"$T/probes/own/snapshot")" ' seek own syscalls:sys_enter_lseek result=3'
	has "$(<"$T/probes/own/snapshot.json")" '"outer.deep.most":8,' '"fields":{"size":16,"raw_data":["0x1","0x2"]}'
	has "$(<"$T/probes/own/format")" $'s32 outer.inner;\toffset:48;' 's32 value;' 'u64 raw_data[64];'
	same "$(<"$T/probes/own/sites")" "$(printf 'attached tracepoint/syscalls/sys_enter_lseek %s\n' typed raw)"
}

@test "a b probe streams, pauses, keeps to the scope and goes with its holder" {
	local cat held

	own_mount
	exec {held}>"$T/ctl"
	printf '%s\n' hold "b:own $OBJECTS/small.o" >&"$held"
	has "$(<"$T/ctl")" "b:own $OBJECTS/small.o"
	spawn cat "$T/probes/own/bpf" >out {held}>&- && cat=$!
	readers 1
	"$BIN/seek" -f 1 1
	ctl 'disable own'
	"$BIN/seek" -f 2 1
	ctl 'enable own' "scope pid $cat"
	"$BIN/seek" -f 3 1
	ctl "scope pid $$"
	"$BIN/seek" -f 4 1
	value_is "$T/probes/own/stats" hits 2
	exec {held}>&-
	finish "$cat"
	same "$(cut -d' ' -f8 out)" $'n=1\nn=4'
	[ ! -e "$T/probes/own" ]
}

@test "a b probe takes a filter and actions over the members of what it outputs" {
	local small=$OBJECTS/small.o all=$OBJECTS/output.o name

	ctl "b:odd $small if n & 1 && \$comm ~ \"s*k\" do every 2 do limit 2" \
		"b:sizes $small do hist n by \$comm" \
		"b:members $all if text ~ \"a?b\" && colour == GREEN && outer.deep.most == 8 do sum high by full,list,colour,low" \
		"b:calls $all do count" "b:last $small if n == 12 do stop"
	"$BIN/seek" 14
	fields_are odd 'n=1 calls=1' 'n=5 calls=5'
	counts_are odd 2 6 0
	value_is "$T/probes/odd/stats" skipped 4
	rows sizes
	like "$REPLY" '1 1 1 seek*2 3 2 seek*4 7 4 seek*8 15 5 seek*'
	rows members
	same "$REPLY" '-9 xyz {1,-2,3} GREEN 5'
	counts_are members 1 3 0
	has "$(<"$T/probes/members/sites")" 'skipped syscalls:sys_enter_lseek this output has no member "text"'
	rows calls
	same "$REPLY" 4
	fields_are last 'n=12 calls=12'
	value_is "$T/status" state stopped
	# The twelfth call stops the instance, and the first four have an output in the second object.
	for name in odd=12 sizes=12 members=4 calls=4 last=12; do
		value_is "$T/probes/${name%=*}/stats" hits "${name#*=}"
	done
	lacks "$(<"$T/snapshot")" ' sizes '
}

@test "padding, the rest of a last word and stack that was never written are zeros" {
	ctl "b:own $OBJECTS/unwritten.o" "t:more $SEEKS do run $OBJECTS/unwritten.o:extra"
	"$BIN/seek" 4
	fields_are own 'size=64 *' 'size=3 raw_data={0xeeeeee}' 'a=1 b=2 bits=3 c=4' \
		'set=1 unset={0,0}' 'size=24 raw_data={0x1,0x0,0x0}' 'set=4 unset={0,0}'
	fields_are more n=1 'n=2 a=1 b=2 bits=3 c=4' 'n=3 set=1 unset={0,0}' n=4
}

@test "extra data is on the hits that set it, and no way out of a hit leaves it behind" {
	local run=$RUN:on_tracepoint

	# Each hit passes through these in turn, and "silent" shows what the one before left.
	ctl "t:all $SEEKS do $run" "t:after_drop $SEEKS do $RUN:silent" \
		"t:even $SEEKS && !(n & 1) do $run" "t:after_filter $SEEKS do $RUN:silent" \
		"t:sum $SEEKS do count do $run" "t:after_sum $SEEKS do $RUN:silent" \
		"t:thin $SEEKS do every 2 do $run" "t:after_skip $SEEKS do $RUN:silent"
	"$BIN/seek" 7
	fields_are all 'n=1 echo=1' n=2 'n=3 echo=3' n=4 n=6 'n=7 echo=7'
	fields_are even n=2 n=4 n=6
	rows sum
	same "$REPLY" 6
	value_is "$T/probes/thin/stats" skipped 3
	for probe in drop filter sum skip; do fields_are "after_$probe" n={1..7}; done
	has "$(<"$T/probes/all/snapshot.json")" '"fields":{"n":3,"echo":3}'
	has "$(<"$T/probes/all/format")" 'u64 echo;'
	lacks "$(<"$T/probes/all/format")" middle
	accounted all 6
}

# echoes_match NAME: each odd n has its echo, and no even one has any.
echoes_match() {
	mawk '$6 == "@lost" { next }
		{ n = substr($8, 3); seen[n % 2] = 1 }
		$9 != (n % 2 ? "echo=" n : "") || n % 5 == 0 { print; exit 1 }
		END { if (!seen[0] || !seen[1]) exit 1 }' "$T/probes/$1/snapshot"
}

@test "extra data does not outlive a record that the ring had no room for" {
	own_mount bufsize=4k
	ctl "t:all $SEEKS do $RUN:on_tracepoint"
	unseen "$BIN/seek" -c 0 1001
	eventually holds "$T/snapshot" where=ring
	"$BIN/seek" -c 0 -f 1002 2
	fields all
	like "$REPLY" $'*where=ring\nn=1002\nn=1003 echo=1003'
	echoes_match all
}

@test "a site that joins a busy probe leaves nothing to the hit of another" {
	local run="n=\$cpu do $RUN:on_tracepoint"

	# The calls must go on while the daemon attaches.
	own_mount
	value "$T/status" pid
	taskset -apc 0 "$REPLY"
	# Only a drop that has leaked can filter these hits.
	ctl "t:after syscalls:sys_exit_lseek do count do $RUN:silent"
	spawn "$BIN/seek" -c 1 0
	eventually holds "/proc/$!/comm" seek
	ctl "t:grows syscalls:sys_enter_tee $run" "t:grows syscalls:sys_enter_lseek $run"
	value_is "$T/probes/after/stats" filtered 0
	value "$T/probes/after/stats" recorded && ((REPLY > 0))
}

@test "an object that cannot be used is refused with the cause" {
	head -c 600 "$OBJECTS/small.o" >cut.o
	mkfifo pipe.o
	refused "b:x $PWD/none.o" 'No such file'
	refused "b:x $BIN/seek" 'is not a BPF object'
	refused "b:x $PWD/cut.o" cut.o
	refused "b:x $PWD/pipe.o" pipe.o
	refused "b:x $T/bpf" 'inside this mount'
	refused "b:x $OBJECTS/rejected.o" verifier '*unchecked = 1;' 'invalid mem access'
	refused "check b:x $OBJECTS/rejected.o" 'invalid mem access'
	refused "b:x $OBJECTS/run.o" 'must name the place'
	refused "b:x $OBJECTS/small.o n" 'takes no fields'
	refused "b:x $OBJECTS/small.o do $RUN:silent" 'a kprobe, a kretprobe or a tracepoint'
	refused "b:x $OBJECTS/small.o do sum m" 'no member "m"; it has n'
	refused "b:x $OBJECTS/small.o do count by \$kstack" 'has no $kstack'
	refused "b:x $OBJECTS/small.o if +0(n):string ~ \"a*\"" 'limit of 256'
	refused "t:x $SEEKS do run $T/bpf:x" 'inside this mount'
	refused "t:x $SEEKS do $RUN:absent" 'no program "absent"' on_tracepoint
	refused "t:x $SEEKS do $RUN:on_kprobe" 'SEC("tracepoint")'
	refused "c:x 9hz do $RUN:silent" kprobe
	same "$(echo "$T"/probes/*)" "$T/probes/*"
}
