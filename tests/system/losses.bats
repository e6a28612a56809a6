# Losses show under their causes, and a span that has filled the budget can be read.
# configurations: module
# varies with: nothing
# shellcheck disable=SC2016,SC2030,SC2031
load helpers

ON='syscalls:sys_enter_lseek n=offset:s64 if fd == 777'

# lost_sum FILE CAUSE
lost_sum() { mawk -v where="where=$2" '$9 == where { sum += substr($8, 7) } END { print sum + 0 }' "$1"; }

@test "what the kernel has missed of a table shows in a stream, a snapshot and the table" {
	local cat seen

	ctl "r2:r vfs_read if $SUBJECT do count"
	"$BIN/workload" block 20
	REPLY=$(lost_sum "$T/snapshot" missed)
	((REPLY >= 18))
	spawn cat "$T/bpf" >out && cat=$!
	readers 1
	"$BIN/workload" block 20
	ctl 'stop after 10ms'
	finish "$cat"
	rows r
	seen=${REPLY:-0}
	((seen + $(lost_sum out missed) >= 40))
	like "$(head -n 1 "$T/probes/r/table")" '#* # @lost count=[1-9]* where=missed'
}

@test "a hit inside another program's lock is lost to nesting" {
	ctl 't:outer syscalls:sys_enter_lseek if fd == 777 do count by offset' \
		'f:inner htab_map_update_elem if $comm == "seek" do count by $pid'
	"$BIN/seek" 7
	ctl stop
	same "$(lost_sum "$T/snapshot" nesting) $(lost_sum "$T/snapshot" ring)" '7 0'
	like "$(<"$T/probes/inner/table")" '#* # @lost count=7 where=nesting'
}

@test "with overwrite, each snapshot counts what the ring no longer has" {
	local held

	own_mount overwrite,bufsize=64k
	numbered n
	ctl "p:b $SEEKER if fd == 777 && offset > 4990 do begin s by offset do keys 4"
	"$BIN/seek" -c 1 5000
	for _ in 1 2; do
		held=$(grep -c ' n=' "$T/snapshot")
		same "$(lost_sum "$T/snapshot" history) $(lost_sum "$T/snapshot" span)" "$((5000 - held)) 6"
	done
	like "$(head -n 1 "$T/snapshot")" '* where=history'
}

@test "a full span's losses are told as the span's, in streams, snapshots and beside tables" {
	local file

	ctl "t:b $ON do begin s by n do keys 10" \
		't:e syscalls:sys_enter_lseek if fd == 778 do end s by offset do count'
	"$BIN/seek" -c 0 25
	ctl stop
	for file in bpf snapshot probes/b/snapshot; do
		same "$(lost_sum "$T/$file" span) $(lost_sum "$T/$file" ring)" '15 0'
	done
	for file in spans/s probes/e; do
		like "$(head -n 1 "$T/$file/table")" '#* # @lost count=15 where=span'
	done
	same "$(tail -n +2 "$T/spans/s/table" | mawk '{ print $1, $2 }' | sort -k2n)" "$(printf '1 %d\n' {1..10})"
	jq -es 'length == 10 and all(.lost == {span: 15})' "$T/spans/s/table.json"
	has "$(<"$T/spans/s/flame.svg")" '@lost count=15 where=span'
	ctl clear
	lacks "$(<"$T/spans/s/table")" lost
}

@test "a span gets the room that memory allows, and can be read when that is full" {
	local fields open

	own_mount memory=28m,history=64k,bufsize=64k
	for fields in '6000 $kstack' '60000 '; do
		ctl start "t:b syscalls:sys_enter_lseek sized=(fd - 776) ${fields#* } if fd == 777 do begin s by offset sum sized do keys 16m"
		"$BIN/seek" -c 0 "${fields%% *}"
		ctl stop
		value "$T/spans/s/stats" open open
		value "$T/probes/b/stats" lost
		((open > 1000 && REPLY > 0))
		same "$(mawk 'NR > 1 { print $1 }' "$T/spans/s/table")" "$open"
		same "$(mawk '$6 == "b" && $8 == "key=" n + 1 { n++ } END { print n }' "$T/spans/s/open")" "$open"
		ctl -:b clear
	done
}
