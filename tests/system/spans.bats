# Spans: what a begin keeps, what an end gets, and the sums.
# configurations: ringbuf module 6.1
# varies with: transport kernel verifier processor
# shellcheck disable=SC2016
load helpers

ON=syscalls:sys_enter_lseek

# begin [FIELDS [ACTIONS]], end [FIELDS [ACTIONS]]: on the events of $BIN/waits.
begin() { ctl "t:b $ON ${1-offset} if fd == 801 do begin s by offset ${2-}"; }
end() { ctl "t:e $ON ${1-offset} if fd == 802 do end s by offset ${2-}"; }

# at_once LINE...: in one write.
at_once() {
	printf '%s\n' "$@" >lines
	cat lines >"$T/ctl" || fail "$(<"$T/error")"
}

stats_are() { same "$(xargs <"$T/spans/s/stats")" "begun $1 ended $2 replaced $3 open $4 unmatched $5"; }

# Of a stopped instance: the span's counts, its file and its probes' counters all agree.
sums_hold() {
	local begun ended replaced open unmatched

	read -r _ begun _ ended _ replaced _ open _ unmatched < <(xargs <"$T/spans/s/stats")
	same "$(wc -l <"$T/spans/s/open")" "$open"
	value_is "$T/probes/b/stats" recorded "$begun"
	value_is "$T/probes/e/stats" recorded "$ended"
	value "$T/probes/e/stats" filtered
	((ended > 0 && replaced > 0 && unmatched > 0 && unmatched <= REPLY))
}

@test "an end on another CPU has the begin's latency, strings and stacks" {
	begin 'n=offset who=$comm name=$task->comm:bytes[3] exe=$task->mm->exe_file:path bad=@8:u32 $ustack $kstack'
	end '$latency s.n s.who s.name s.exe s.bad me=$comm s.ustack s.kstack'
	"$BIN/waits" pairs 5 40 1 >timed
	same "$(mawk 'NR == FNR { least[$1] = $2; most[$1] = $3; next }
		{ ns = substr($8, 9) + 0; n = substr($9, 3); print $2, n, (least[n] <= ns && ns <= most[n]) }' \
		timed "$T/snapshot")" $'1 1 1\n1 2 1\n1 3 1'
	like "$(head -n 1 "$T/snapshot")" \
		'* who="waits" name="wai" exe="/*/waits" bad=(fault) me="ender" ustack=*;main;verb_pairs;* kstack=*'
	stats_are 3 3 0 0 0
	is_empty "$T/probes/b/snapshot"
	jq -e '[.traceEvents[] | select(.cat == "s")] | map(.ph) == ["b", "e", "b", "e", "b", "e"] and
		.[2].id == .[3].id and .[3].ts - .[2].ts >= 40000' "$T/snapshot.perfetto.json"
}

@test "open lists what has not ended, oldest first, and its table sums them" {
	begin 'size=(offset * 10) who=$comm' 'sum size'
	end
	"$BIN/waits" begin 3 1 2 5 1
	"$BIN/waits" end 2 2 9
	stats_are 5 1 1 3 2
	same "$(sed -E 's/^([^ ]+ ){4}//; s/age=[1-9][0-9]*/age=N/' "$T/spans/s/open")" \
		"$(printf "waits b $ON key=%d age=N size=%d who=\"waits\"\n" 3 30 5 50 1 10)"
	jq -es 'map(.fields | [.key, .size, .age > 0]) == [[3, 30, true], [5, 50, true], [1, 10, true]]' \
		"$T/spans/s/open.json"
	same "$(<"$T/spans/s/folded")" 'waits 90'
	has "$(<"$T/metrics")" 'tracefs_span_open{span="s"} 3' 'tracefs_span_begun_total{span="s"} 5'
	"$TRACEFS_PROMTOOL" check metrics <"$T/metrics"
	# The ages are those at the stop.
	ctl stop
	tar -xf "$T/capture.tar" spans/s/{open,folded}
	same "$(cat spans/s/{open,folded})" "$(cat "$T"/spans/s/{open,folded})"
}

@test "a filter before the action chooses the hits, and one after it the records" {
	begin 'who=$comm twice=(offset * 2)'
	ctl "t:w $ON s.twice if fd == 802 do within s by offset if s.who ~ \"w*s\" && s.latency > 0" \
		"t:e $ON offset if fd == 802 && offset != 1 do end s by offset if s.twice > 4 && s.who == \"waits\""
	"$BIN/waits" begin 1 2 3
	"$BIN/waits" end 1 2 3 1 2
	fields_are w twice=2 twice=4 twice=6 twice=2
	fields_are e offset=3
	stats_are 3 2 0 1 2
}

@test "keys may be strings and of any width, and what is kept may be a table's key" {
	ctl "preload $BIN/waits" \
		"t:b $ON n=offset \$ustack if fd == 801 do begin s by \$comm,offset:u8" \
		"t:e $ON if fd == 802 do end s by \$task->comm,offset do sum s.n by s.ustack"
	"$BIN/waits" begin 257 2 3
	like "$(<"$T/spans/s/open")" '* key={"waits",1} *key={"waits",2} *'
	"$BIN/waits" end 1 2
	like "$(<"$T/probes/e/folded")" '*;main;verb_begin;* 259'
}

@test "definitions come in any order within a write, and read back" {
	at_once "t:last $ON t.first if fd == 777 do end t by offset" \
		"t:middle $ON first=s.n if fd == 802 do end s by offset do begin t by (offset + 10)" \
		"t:b $ON n=(offset * 7) if fd == 801 do begin s by offset do keys 100"
	"$BIN/waits" begin 1 2
	"$BIN/waits" end 2
	"$BIN/seek" -f 11 2
	fields_are last first=14
	cp "$T/ctl" saved
	ctl '-:*'
	silent ls "$T/spans"
	cat saved >"$T/ctl"
	cmp saved "$T/ctl"
	same "$(ls "$T/spans")" $'s\nt'
}

@test "a later begin that keeps more leaves the open spans as they were" {
	begin
	end '$latency offset'
	"$BIN/waits" begin 1 2
	ctl "t:more $ON offset \$kstack \$ustack if fd == 777 do begin s by offset"
	"$BIN/seek" -f 3 1
	like "$(<"$T/spans/s/open")" '* b * key=1 age=* offset=1*key=2*more * key=3 * offset=3 kstack=*'
	"$BIN/waits" end 1 2 3
	fields_are e '* offset=1' '* offset=2' '* offset=3'
	stats_are 3 3 0 0 0
}

@test "scope is judged at the begin, and the end follows its span" {
	local pid

	begin
	end
	mkfifo gate
	spawn sh -c 'read -r _ <gate; "$1" begin 1; :' - "$BIN/waits" && pid=$!
	ctl "scope pid $pid"
	defer "ctl 'scope pid $$'"
	"$BIN/waits" begin 2
	echo >gate
	finish "$pid"
	"$BIN/waits" end 1 2
	fields_are e offset=1
}

@test "the sums hold in a flood from two CPUs, through a full span, clear and removal" {
	local fields floods

	for fields in offset 'offset $kstack'; do
		begin "$fields" "do keys $([ "$fields" = offset ] && echo 100 || echo 20000)"
		end offset 'do count'
		spawn "$BIN/waits" flood 0 0 300 && floods=("$!")
		spawn "$BIN/waits" flood 1 0 300 && floods+=("$!")
		for _ in 1 2; do
			ctl start clear
			eventually eval 'value "$T/spans/s/stats" ended && ((REPLY > 3000))'
			cat "$T/spans/s/open" >/dev/null
			ctl stop
			sums_hold
			value "$T/probes/b/stats" lost
			[ "$fields" != offset ] || ((REPLY > 0))
		done
		ctl start -:b
		eventually value_is "$T/spans/s/stats" open 0
		kill "${floods[@]}"
		ctl -:e
		[ ! -e "$T/spans/s" ]
	done
}

@test "a flood's begins and ends are all counted, and on one CPU as the workload counts them" {
	local cpu floods=() begins ends

	begin
	end offset 'do count'
	"$BIN/waits" flood 0 20000 3000 >wanted
	same "$(xargs <"$T/spans/s/stats")" "$(<wanted)"
	ctl clear
	for cpu in 0 1; do spawn "$BIN/waits" flood "$cpu" 20000 300 >"made$cpu" && floods+=("$!"); done
	finish "${floods[@]}"
	read -r begins ends < <(mawk '{ begins += $2; ends += $4 + $10 } END { print begins, ends }' made[01])
	ctl stop
	sums_hold
	accounted b "$begins"
	value "$T/spans/s/stats" unmatched
	accounted e $((ends - REPLY))
}

@test "CPUs that race for few keys leave no key open twice, and no end has another key's fields" {
	local cpu floods=()

	begin 'n=offset'
	end offset 'do sum (s.n != offset)'
	for cpu in 0 1; do spawn "$BIN/waits" flood "$cpu" 20000 2 >/dev/null && floods+=("$!"); done
	finish "${floods[@]}"
	"$BIN/waits" end 0 1
	ctl stop
	value_is "$T/spans/s/stats" open 0
	value_is "$T/probes/b/stats" lost 0
	sums_hold
	rows e
	same "$REPLY" 0
}

@test "a span's memory is claimed entry by entry, and given back" {
	local before empty

	own_mount
	ctl "t:first $ON \$kstack if fd == 1"
	# What the daemon keeps for itself is not the span's. It indexes BTF after four searches.
	for _ in {1..5}; do
		begin 'offset $kstack'
		ctl -:b
	done
	value "$T/status" memory before
	# It stays open, since a closed ctl gives its own few bytes back a moment later.
	exec 5>"$T/ctl"
	defer 'exec 5>&-'
	echo "t:b $ON offset \$kstack if fd == 801 do begin s by offset" >&5
	value "$T/status" memory empty
	# Its room, if it were taken ahead, would be 70 MiB.
	((empty - before < 3 << 20))
	# Its slots were taken ahead, and these keys fall on every one.
	"$BIN/waits" begin {1..4000}
	value_is "$T/status" memory $((empty + (4000 - 1024) * 2048))
	echo clear >&5
	value_is "$T/status" memory "$empty"
	"$BIN/waits" begin {1..4000}
	ctl -:b
	value "$T/status" memory
	((REPLY - before < 512 << 10))
}

@test "what cannot work is refused with the cause" {
	begin 'n=offset who=$comm'
	refused "t:e $ON do end t by offset" 'no probe begins a span "t"'
	refused "t:e $ON do end s" 'needs a key'
	refused "t:e $ON do end s by offset,fd" 'gives the span s 1 key, and this has 2'
	refused "t:e $ON do end s by \$comm" 'this key is a string' 'a number'
	refused "t:e $ON do end s by \$kstack" "a span's key is"
	refused "t:e $ON s.whom do end s by offset" 'did you mean "who"?'
	refused "t:e $ON if \$latency > 1ms do end s by offset" 'write it after "do end s'
	refused "t:e $ON l=s.latency if l > 1 do end s by offset" 'before the span is found'
	refused "t:e $ON do end s by s.n" 'cannot come from it'
	refused "t:e $ON do begin t by fd sum nothing" 'not a number among'
	refused "t:e $ON do begin 9 by fd" 'cannot name a span'
	refused "t:e $ON do end s by fd do within s by fd" 'at most one'
	refused "b:e $OBJECTS/small.o do begin t by n" 'no spans'
	ctl "check t:e $ON s.who do end s by offset"
	end s.who
	refused "t:other $ON fd do begin s by offset" 'the probe e reads s.who'
	same "$(ls "$T/spans")" s
}

@test "open.txt has the age, and a span's table.txt its sum of durations" {
	ctl 't:in sys_enter_lseek n=(offset * 2ms):ns if fd == 777 do begin b by fd,offset sum n'
	"$BIN/seek" 1
	like "$(<"$T/spans/b/open.txt")" $'BEGAN * AGE *\n??:??:??.?????? *[0-9]*s * seek * in sys_enter_lseek key={777,1} n=2ms'
	same "$(<"$T/spans/b/table.txt")" $'SUM\n2ms'
}
