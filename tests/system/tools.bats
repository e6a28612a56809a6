# The usual tools get the right bytes from streams and from finite files.
# configurations: native ringbuf module 6.1
# varies with: nothing
# shellcheck disable=SC2016
load helpers

# ended_stream RECORDS: they wait in the stream, and the file "wanted" has the
# same. 3,000 are more than one reply holds.
ended_stream() {
	ctl start clear
	"$BIN/seek" "$1"
	ctl stop
	printf '%s\n' "$(<"$T/snapshot")" >wanted
}

# copies RECORDS SCRIPT: the script prints the whole stream, whose path is $1.
copies() {
	ended_stream "$1"
	timeout "$PATIENCE" sh -c "$2" - "$T/bpf" >got 2>errors || fail "failed: $2" "$(<errors)"
	[ "$(<got)" = "$(<wanted)" ] || fail "wrong bytes from: $2" "$(wc got wanted)"
	is_empty errors
}

@test "GNU, busybox and uutils cat copy a stream to a file and to a pipe" {
	local cat

	numbered n
	for cat in cat 'busybox cat' 'coreutils cat'; do
		copies 3000 "$cat \$1"
		copies 3000 "$cat \$1 | cat"
	done
	same "$(tally got)" '3000 1..3000 lost 0+0'
}

@test "awk, sed, dd and the shells' read loops copy a stream" {
	local loop='while IFS= read -r line; do echo "$line"; done <$0'

	numbered n
	copies 3000 'gawk 1 $1'
	copies 3000 'mawk 1 $1'
	copies 3000 'sed -n p $1'
	copies 3000 'dd if=$1 bs=1000 status=none'
	copies 10 'dd if=$1 bs=1 status=none'
	copies 200 "bash -c '$loop' \$1"
	copies 10 "dash -c '$loop' \$1"
	same "$(tally got)" '10 1..10 lost 0+0'
}

@test "head, grep -m, timeout and a poll loop work on a live stream" {
	local pids=() poller status=0

	numbered n
	"$BIN/reader" empty "$T/bpf"
	readers 0
	spawn head -n 3 "$T/bpf" >three 2>errors && pids+=("$!")
	spawn grep -m 1 'n=7$' "$T/bpf" >seventh 2>>errors && pids+=("$!")
	spawn "$BIN/reader" poll "$T/bpf" >polled && poller=$!
	readers 3
	"$BIN/seek" -w polled 3000
	finish "${pids[@]}"
	timeout -k "$PATIENCE" 0.5 cat "$T/bpf" >late || status=$?
	same "$status $(<late)" '124 '
	ctl stop
	finish "$poller"
	same "$(tally three)" '3 1..3 lost 0+0'
	same "$(tally seventh)" '1 7..7 lost 0+0'
	same "$(tally polled)" '3000 1..3000 lost 0+0'
	is_empty errors
}

@test "tail, wc, cp, less and each cat are right on finite files" {
	local cat

	numbered n
	ended_stream 3000
	same "$(tally wanted)" '3000 1..3000 lost 0+0'
	same "$(tail -n 3 "$T/snapshot" | tally -)" '3 2998..3000 lost 0+0'
	same "$(wc <"$T/snapshot" | mawk '{ print $1, $2, $3 }')" "3000 24000 $(wc -c <wanted)"
	same "$(wc -c <"$T/snapshot")" "$(wc -c <wanted)"
	cp "$T/snapshot" copy
	cmp copy wanted
	for cat in less 'busybox cat' 'coreutils cat'; do
		$cat "$T/snapshot" | cmp - wanted
	done
}

@test "a snapshot reads like a file: backwards, and in full blocks" {
	numbered n
	"$BIN/seek" 6000
	ctl stop
	cat "$T/snapshot" >whole
	tac "$T/snapshot" | tac | cmp - whole
	tac "$T/events" | tac | cmp - "$T/events"
	same "$(tail -n 2 "$T/snapshot")" "$(tail -n 2 whole)"
	dd if="$T/snapshot" bs=100000 skip=1 count=2 status=none |
		cmp - <(tail -c +100001 whole | head -c 200000)
}

@test "tracefs --exec starts the trace with its command alone" {
	own_mount
	numbered n
	ctl stop
	"$DAEMON" --exec "$T/ctl" "$BIN/seek" 3
	"$BIN/seek" -f 4 3
	same "$(tally "$T/snapshot")" '3 1..3 lost 0+0'
}
