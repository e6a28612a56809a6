# Objects that were written for loaders of their own; their sources are in tests/bpf.
# configurations: native 6.1 module ringbuf
# varies with: transport kernel verifier processor
# shellcheck disable=SC2016
load helpers

BUFFERS=$OBJECTS/buffers.o
MAPS=$OBJECTS/maps.o
EVENT='negative=-5 word="a\\x20word"'

# map_is NAME LINE...: of the probe "m".
map_is() { same "$(<"$T/probes/m/maps/$1")" "$(printf '%s\n' "${@:2}")"; }

# refused_at WORD LINE PART...: the caret stands under that word's last place in the line.
refused_at() {
	local lines before=${2%"$1"*}

	refused "${@:2}"
	mapfile -t lines <"$T/error"
	same "${lines[1]}" "${before//?/ }^"
}

# kernel_refused NAME: how often the program was turned away, into $REPLY.
kernel_refused() { REPLY=$(grep '^refused=' "$T/probes/$1/maps/bss") && REPLY=${REPLY#*=}; }

@test "a ring buffer's records, reserved or copied, have fields and no task" {
	ctl "b:reserve $BUFFERS" "b:copy $BUFFERS way=COPY"
	"$BIN/seek" 2
	fields_are reserve "n=1 $EVENT" "n=2 $EVENT"
	fields_are copy "n=1 $EVENT" "n=2 $EVENT"
	has "$(<"$T/snapshot")" ' - - - - reserve ring n=1 ' ' - - - - copy ring n=2 '
	has "$(<"$T/snapshot.json")" \
		'"cpu":null,"pid":null,"tid":null,"comm":null,"probe":"copy","site":"ring","fields":{"n":1,'
	value_is "$T/probes/copy/stats" recorded 2
	value_is "$T/probes/copy/stats" hits 2
	has "$(<"$T/probes/copy/format")" $'s32 negative;\toffset:8;'
	has "$(<"$T/probes/copy/sites")" 'note ring carries event' 'note samples is shown as raw words'
	ctl clear
	value_is "$T/probes/copy/stats" hits 0
}

@test "a perf event array's records have their CPU and thread, and are in that CPU's files" {
	local pid

	ctl "b:perf $BUFFERS way=PERF samples:event"
	spawn "$BIN/seek" -c 1 2 && pid=$!
	finish "$pid"
	fields_are perf "n=1 $EVENT" "n=2 $EVENT"
	has "$(<"$T/cpu1/snapshot")" " 1 $pid $pid - perf samples n=1 "
	file_lacks "$T/cpu0/snapshot" samples
	has "$(<"$T/snapshot.json")" "\"cpu\":1,\"pid\":$pid,\"tid\":$pid,\"comm\":null,"
	has "$(<"$T/snapshot.perfetto.json")" "\"pid\":$pid,\"tid\":$pid,\"args\":{\"cpu\":1,\"site\":\"samples\""
	lacks "$(<"$T/snapshot.perfetto.json")" _name
	cat "$T/snapshot.dat" >trace.dat
	like "$(trace-cmd report trace.dat)" "*-$pid *perf: *n=2 negative=-5*"
	value_is "$T/probes/perf/stats" recorded 2
}

@test "a struct that only a function uses is found in the DWARF" {
	local all='n=-3 sign=BELOW yes=1 low=5 high=-9 text="text" grid.0={1,2,3} grid.1={4,5,6}'

	all+=' whole=258 halves={2,1} inner.pointer=0x10'
	ctl "b:tag $OBJECTS/local.o events:event" "b:alias $OBJECTS/local.o events:event_t"
	"$BIN/seek" -f 3 1
	fields_are tag "$all"
	fields_are alias "$all"
	refused_at evemt "b:x $OBJECTS/local.o events:evemt" 'did you mean "event"?'
}

@test "records of varying length end in their flexible array" {
	ctl "b:ring $BUFFERS way=TEXT ring:line" "b:perf $BUFFERS way=PERF_TEXT samples:line"
	for n in 16 1 5 15; do "$BIN/seek" -f "$n" 1; done
	for name in ring perf; do
		fields_are "$name" 'n=16 text=""' 'n=1 text="a"' 'n=5 text="a\\x20b\\x0ac"' \
			'n=15 text="a\\x20b\\x0acdefghijklm"'
	done
}

@test "a record shorter than its struct, or of a struct in doubt, is raw words" {
	ctl "b:short $BUFFERS way=COPY length=12" "b:none $BUFFERS way=COPY length=0" \
		"b:perf $BUFFERS way=PERF length=12 samples:event" "b:doubt $BUFFERS way=PERF length=4" \
		"b:marked $OBJECTS/marked.o" "b:named $OBJECTS/marked.o events:event" \
		"b:over $BUFFERS way=OVERSIZE ring:line"
	"$BIN/seek" 2
	fields_are short 'size=12 raw_data={0x1,0xfffffffb}' 'size=12 raw_data={0x2,0xfffffffb}'
	fields_are none 'size=0 raw_data={}' 'size=0 raw_data={}'
	fields_are perf 'size=12 raw_data={0x1,0xfffffffb}' 'size=12 raw_data={0x2,0xfffffffb}'
	fields_are doubt 'size=4 raw_data={0x1}' 'size=4 raw_data={0x2}'
	fields_are marked 'n=1 twice=2' 'size=16 raw_data={0x400000002,0x400000003}'
	fields_are named 'n=1 twice=2' 'n=2 twice=4'
	value_is "$T/probes/over/stats" lost 2
}

@test "streams get records unasked, heed disable and stop, and end with their probe" {
	local way cats=()

	own_mount
	for way in QUIET PERF; do
		ctl "b:$way $BUFFERS way=$way samples:event"
		spawn cat "$T/probes/$way/bpf" >"$way" && cats+=("$!")
	done
	readers 2
	"$BIN/seek" -f 1 1
	eventually holds QUIET n=1
	eventually holds PERF n=1
	"$BIN/seek" -f 2 1
	ctl 'disable *'
	"$BIN/seek" -f 3 1
	ctl 'enable *'
	"$BIN/seek" -f 4 1
	ctl '-:*'
	finish "${cats[@]}"
	same "$(cut -d' ' -f8 QUIET PERF | xargs)" 'n=1 n=2 n=4 n=1 n=2 n=4'
	ctl "b:QUIET $BUFFERS way=QUIET"
	"$BIN/seek" -f 5 1
	ctl stop
	"$BIN/seek" -f 6 1
	ctl start
	"$BIN/seek" -f 7 1
	fields_are QUIET 'n=5 *' 'n=7 *'
}

@test "the header's records and those of two perf buffers come in the order of their sending" {
	ctl "b:mixed $OBJECTS/mixed.o"
	"$BIN/seek" -c 0 -c 1 6000
	cat "$T/snapshot" >all
	same "$(tally all)" '6000 1..6000 lost 0+0'
	ctl "b:few $OBJECTS/mixed.o if n > 5"
	has "$(<"$T/probes/few/sites")" 'apply only to tracefs_output(), not to first'
}

@test "a flood through a perf buffer is delivered or counted, also where no record follows" {
	local lost

	own_mount bufsize=16k
	ctl "b:perf $BUFFERS way=PERF samples:event"
	unseen "$BIN/seek" -c 0 2000
	"$BIN/seek" -c 0 -c 1 -f 2001 20000
	unseen "$BIN/seek" -c 1 -f 22001 2000
	kernel_refused perf
	lost=$REPLY
	((lost > 3000))
	eventually value_is "$T/probes/perf/stats" lost "$lost"
	value_is "$T/probes/perf/stats" hits 24000
	sed "s/ negative=.*//" "$T/snapshot" >all
	like "$(tally all)" "$((24000 - lost)) 1..* lost $lost+0"
}

@test "a flood through a ring buffer is delivered, but for what the kernel has refused" {
	local lost

	ctl "b:ring $BUFFERS"
	unseen "$BIN/seek" 3000
	"$BIN/seek" -c 0 -c 1 -f 3001 20000
	kernel_refused ring
	lost=$REPLY
	((lost > 900))
	value_is "$T/probes/ring/stats" recorded $((23000 - lost))
	same "$(grep -c ' ring ring n=' "$T/snapshot")" $((23000 - lost))
	has "$(<"$T/probes/ring/sites")" 'the kernel does not count those that find it full'
}

@test "maps are files, an entry a line in the order of the keys" {
	ctl "b:m $MAPS step=-2"
	same "$(cd "$T/probes/m/maps" && echo ./*[^n])" \
		'./bss ./calls ./data ./data.stack ./histograms ./parities ./rodata ./stacks ./untyped'
	is_empty "$T/probes/m/maps/histograms"
	"$BIN/seek" -c 1 9
	same "$(tar -xOf "$T/capture.tar" probes/m/maps/parities)" "$(<"$T/probes/m/maps/parities")"
	map_is histograms 'key.comm="seek" key.sign=-1 value.slots={1,2,1,0}' \
		'key.comm="seek" key.sign=1 value.slots={2,2,1,0}'
	map_is histograms.json '{"key":{"comm":"seek","sign":-1},"value":{"slots":[1,2,1,0]}}' \
		'{"key":{"comm":"seek","sign":1},"value":{"slots":[2,2,1,0]}}'
	map_is parities 'key=0 value=20' 'key=1 value=25'
	map_is parities.json '{"key":0,"value":20}' '{"key":1,"value":25}'
	like "$(<"$T/probes/m/maps/calls")" 'key=0 cpu0=0 cpu1=9*'
	like "$(<"$T/probes/m/maps/calls.json")" '{"key":0,"values":\[0,9*\]}'
	map_is untyped 'key={0x1,0x2,0x3} value=500'
	map_is bss total=-18
	map_is bss.json '{"key":"total","value":-18}'
	like "$(<"$T/probes/m/maps/stacks")" 'key=[0-9]* value=*;do_*'
	like "$(<"$T/probes/m/maps/stacks.json")" '{"key":[0-9]*,"value":\["*","do_*"\]}'
	"$BIN/seek" 15000
	same "$(<"$T/probes/m/maps/seen")" "$(seq -f 'key=%g value=1' 15000)"
	ctl 't:none syscalls:sys_enter_tee'
	[ ! -e "$T/probes/none/maps" ]
}

@test "an open map file outlasts its probe" {
	local file

	ctl "b:m $MAPS"
	exec {file}<"$T/probes/m/maps/parities"
	ctl -:m
	same "$(cat <&"$file")" $'key=0 value=0\nkey=1 value=0'
	exec {file}<&-
}

@test "sites says what was left out, and what the object cannot have here" {
	ctl "b:m $MAPS"
	has "$(<"$T/probes/m/sites")" 'attached tracepoint/syscalls/sys_enter_lseek counter' \
		'skipped tracepoint called names no place, so only a tail call can run it' \
		'skipped fentry placeless names no place; name one' \
		'note next has no file: it is a prog_array' "bpf_printk goes to the kernel's own trace" \
		'note nothing in it can make a record; its maps are in maps/'
}

@test "variables are set by their types, and ctl gives the line back" {
	local line="b:m $MAPS byte=0xff step=-32768 wide=18446744073709551615 prints=false"

	line+=' colour=GREEN name="a b\x22" ports={80,443} nested.low=-8 nested.who.comm=x total=7'
	ctl "$line # a comment"
	has "$(<"$T/probes/m/maps/rodata")" $'byte=255\n' $'step=-32768\n' wide=18446744073709551615 \
		prints=0 colour=GREEN 'name="a\x20b\x22"' 'ports={80,443,0}'
	map_is data 'nested.low=-8 nested.high=2 nested.who.comm="x" nested.who.sign=0'
	map_is bss total=7
	same "$(grep ^b "$T/ctl")" "$line"
}

@test "a wrong variable, value, map or struct is refused at its column" {
	refused_at stepp "b:x $MAPS stepp=1" 'no global variable "stepp"; did you mean "step"?'
	refused_at nested "b:x $MAPS nested.lo=1" 'did you mean "nested.low"?'
	refused_at nested "b:x $MAPS nested=1" 'set each member'
	refused_at folded "b:x $MAPS folded=1" 'declare it const volatile'
	refused_at byte "b:x $MAPS byte=1 byte=2" 'given twice'
	refused_at 256 "b:x $MAPS byte=256" 'from 0 to 255'
	refused_at -1 "b:x $MAPS wide=-1" 'from 0 to 18446744073709551615'
	refused_at 32768 "b:x $MAPS step=32768" 'from -32768 to 32767'
	refused_at 8 "b:x $MAPS nested.low=8" 'from -8 to 7'
	refused_at 1ms "b:x $MAPS step=1ms" 'takes a number'
	refused_at 2 "b:x $MAPS prints=2" 'true or false'
	refused_at GREN "b:x $MAPS colour=GREN" 'did you mean "GREEN"?'
	refused_at 12345678 "b:x $MAPS name=12345678" 'room for 7 bytes'
	refused_at 4 "b:x $MAPS ports=1,2,3,4" 'room for 3 numbers'
	refused "b:x $MAPS byte=" 'the value is missing'
	refused_at rung "b:x $BUFFERS rung:event" 'did you mean "ring"?'
	refused_at seen "b:x $MAPS seen:who" 'no ring buffer or perf event array "seen"'
	refused_at evnt "b:x $BUFFERS ring:evnt" 'did you mean "event"?'
	refused_at absent "b:x $BUFFERS ring:absent" 'struct absent *unused;'
	refused "b:x $BUFFERS if n > 1" 'no filter or action can apply to what it sends to ring'
	refused "b:x $OBJECTS/sizeless.o" 'the map pages has no size' '__uint(max_entries, N)'
	same "$(echo "$T"/probes/*)" "$T/probes/*"
}

@test "an object's maps count against the memory" {
	local before

	refused "b:x $OBJECTS/huge.o" 'the map pages' memory=
	value "$T/status" memory before
	ctl "b:m $MAPS"
	value "$T/status" memory
	((REPLY - before > 20000 * 64))
	before=$REPLY
	ctl -:m
	value "$T/status" memory
	((before - REPLY > 20000 * 64))
}
