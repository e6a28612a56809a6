# Many readers, exact loss, and streams that end.
# configurations: module ringbuf 6.1
# varies with: transport kernel processor
# shellcheck disable=SC2016
load helpers

# sums_hold FILE TOTAL: its records and its @lost lines make up the total.
# Leaves the parts in $records, $ring and $history.
sums_hold() {
	IFS=' +' read -r records _ _ ring history <<<"$(tally "$1")"
	same "$1: $((records + ring + history))" "$1: $2"
}

resident_kb() { mawk '$1 == "RssAnon:" { print $2 }' "/proc/$1/status"; }

flooded() { value "$T/cpu$1/stats" recorded && ((REPLY > 5000)); }

@test "three readers get all of 100,000 events in order, and a stopped fourth loses alone" {
	local name cats=() pid before

	own_mount bufsize=256k,history=512k
	numbered n
	for name in a b c slow; do
		spawn cat "$T/bpf" >"$name" && cats+=("$!")
	done
	readers 4
	kill -STOP "${cats[3]}"
	eventually process_is "${cats[3]}" T
	value "$T/status" pid
	pid=$REPLY
	before=$(resident_kb "$pid")
	"$BIN/seek" -c 0 -c 1 -w a -w b -w c 100000
	# The text alone is 6 MB.
	is_sanitized || (($(resident_kb "$pid") - before < 4096))
	ctl stop
	kill -CONT "${cats[3]}"
	finish "${cats[@]}"
	same "$(tally a)" '100000 1..100000 lost 0+0'
	cmp a b
	cmp a c
	sums_hold slow 100000
	((history > 0 && ring == 0))
}

@test "a burst overflows a tiny ring, then silence: @lost comes and the sums hold" {
	local file cats=()

	own_mount bufsize=4k
	numbered n
	for file in bpf cpu1/bpf probes/n/bpf; do
		spawn cat "$T/$file" >"${file%%/*}" && cats+=("$!")
	done
	readers 3
	"$BIN/seek" -c 1 20000
	# With the daemon held, this burst is sure to end in a loss.
	unseen "$BIN/seek" -c 1 -f 20001 5000
	for file in bpf cpu1 probes; do
		eventually sums_hold "$file" 25000
		((ring > 4000))
	done
	value_is "$T/probes/n/stats" lost "$ring"
	value_is "$T/probes/n/stats" recorded "$records"
	value_is "$T/cpu1/stats" lost "$ring"
	accounted n 25000
	ctl stop
	finish "${cats[@]}"
}

@test "every reader of every file gets every record, and removing the probe ends its stream" {
	local cats=() own

	numbered n
	spawn cat "$T/cpu0/bpf" >a && cats+=("$!")
	spawn cat "$T/cpu0/bpf" >b && cats+=("$!")
	spawn cat "$T/bpf" >all && cats+=("$!")
	spawn cat "$T/bpf.json" >json && cats+=("$!")
	spawn cat "$T/probes/n/bpf" >own && own=$!
	readers 5
	"$BIN/seek" -c 0 -c 1 2000
	ctl -:n
	finish "$own"
	eventually fails test -e "$T/probes/n"
	ctl 'mark the end # of it' stop
	finish "${cats[@]}"
	same "$(tally a)" '1000 1..1900 lost 0+0'
	cmp a b
	same "$(tally own)" '2000 1..2000 lost 0+0'
	same "$(tally all)" '2000 1..2000 lost 0+0'
	like "$(tail -n 1 all)" '* - - - - @mark - text="the\\x20end\\x20#\\x20of\\x20it"'
	jq -es '[.[] | select(.probe == "n") | .fields.n] == [range(1; 2001)]' json
}

@test "stop, start, stop after, do stop and clear" {
	numbered n
	"$BIN/seek" 1
	ctl stop
	value_is "$T/status" state stopped
	"$BIN/seek" -f 2 1
	ctl start
	"$BIN/seek" -f 3 1
	fields_are n n=1 n=3
	ctl clear
	is_empty "$T/snapshot"
	value_is "$T/probes/n/stats" recorded 0

	ctl 'stop after 200ms'
	timeout "$PATIENCE" cat "$T/bpf"
	value_is "$T/status" state stopped

	ctl -:n start
	numbered trigger '&& offset >= 5 do stop'
	"$BIN/seek" -c 0 100
	same "$(timeout "$PATIENCE" cat "$T/bpf" | tally -)" '1 5..5 lost 0+0'
}

@test "held probes go with their script, even after kill -9" {
	ctl 'p:kept vfs_read if count == 777'
	spawn bash -c 'exec 8>"$1"; echo hold >&8; echo "p:held vfs_read if count == 777" >&8
		exec sleep infinity' - "$T/ctl"
	eventually holds "$T/profile" held
	kill -KILL $!
	eventually fails test -e "$T/probes/held"
	[ -e "$T/probes/kept" ]
}

@test "a reader's pipeline does not feed itself, unless the mount has -o self" {
	ctl 'p:w vfs_write'
	spawn sh -c 'cat "$1" | grep --line-buffered vfs_write | tee log' - "$T/bpf" >/dev/null
	readers 1
	echo >seed
	eventually holds log vfs_write
	ctl stop
	finish $!
	silent mawk '$5 ~ /^(cat|grep|tee|tracefs)$/' "$T/snapshot"
	value "$T/probes/w/stats" excluded
	((REPLY >= 3))

	own_mount self
	ctl 'p:w vfs_write if $comm == "cat" do limit 5'
	spawn cat "$T/bpf" >out
	ctl 'mark go'
	eventually value_is "$T/probes/w/stats" recorded 5
}

is_logged() { has "$(journalctl -t records)" "$1"; }

# bats test_tags=needs:reference-kernel
@test "journald is the last stage of a reader that writes to the journal" {
	local journald

	# It must be a child of init, as under systemd.
	journald=$(dash -c '/lib/systemd/systemd-journald >/dev/null 2>&1 & echo $!' 3>&- 4>&-)
	defer "kill -KILL $journald; rm -r /run/systemd/journal /run/log"
	eventually test -S /run/systemd/journal/stdout
	ctl 's:w recvmsg,read,getppid if $comm == "systemd-journal" || $comm == "dash"'
	spawn systemd-cat -t records cat "$T/bpf"
	# It is traced until the reader's first read is answered.
	ctl 'mark first'
	eventually is_logged first
	ctl clear
	dash -c :
	eventually is_logged ' dash w getppid '
	ctl stop
	finish $!
	value "$T/probes/w/stats" excluded
	((REPLY > 0))
	lacks "$(<"$T/snapshot")" systemd-journal
}

@test "a stage that the shell starts after the first read is not traced either" {
	ctl 'p:w vfs_write'
	echo >seed
	# This shell never sleeps between the stages, as one that waits for a CPU.
	spawn bash -c 'exec 3< <(exec cat "$1")
		until read -r state <"/proc/$!/wchan"; [[ $state = request_wait_answer ]] &&
			read -r call _ <"/proc/$!/syscall" && [ "$call" = "$2" ]; do :; done
		for ((end = ${EPOCHREALTIME/./} + 100000; ${EPOCHREALTIME/./} < end; )); do :; done
		tee log <&3; exit' - "$T/bpf" "$NR_READ" >/dev/null
	eventually holds log vfs_write
	ctl stop
	finish $!
	silent mawk '$5 == "tee"' "$T/snapshot"
}

@test "ls and ctl answer beside 64 idle readers, and stop ends a flood on every CPU" {
	local many cpu recorded floods=()

	numbered n
	spawn "$BIN/reader" many "$T/probes/n/bpf" >out && many=$!
	readers 64
	has "$(ls "$T")" ctl error help status profile metrics functions events cpu0 probes
	"$BIN/seek" 1
	ctl stop
	finish "$many"
	same "$(grep -c ' n=1$' out)" 64

	ctl start clear
	spawn cat "$T/bpf" >/dev/null && many=$!
	for cpu in 0 1; do spawn "$BIN/seek" -c "$cpu" 0 && floods+=("$!"); done
	for cpu in 0 1; do eventually flooded "$cpu"; done
	timeout "$PATIENCE" sh -c 'echo stop >"$1"' - "$T/ctl"
	value_is "$T/status" state stopped
	kill "${floods[@]}"
	finish "$many"
	# Each flood numbers its calls, and any after its last record were lost.
	for cpu in 0 1; do
		value "$T/cpu$cpu/stats" recorded recorded
		value "$T/cpu$cpu/stats" lost
		between "$recorded" "$(mawk '$6 == "n" { n = substr($8, 3) } END { print n }' "$T/cpu$cpu/snapshot")" \
			$((recorded + REPLY))
	done
}

@test "wall follows the wall clock when it is set, and TIME does not" {
	numbered n
	"$BIN/seek" 1
	cat "$T/snapshot.json" >before
	defer "date -s '1 day ago'"
	date -s '1 day'
	"$BIN/seek" -f 2 1
	jq -es 'def day: .wall[0:19] + "Z" | fromdate;
		(last.time - first.time | . > 0 and . < 3600) and
		((last | day) - (first | day) | . >= 86400 and . < 90000)' before "$T/snapshot.json"
}
