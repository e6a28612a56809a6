# Files have their true sizes and modes, and capture.tar holds one instant.
# configurations: native module ringbuf
# varies with: nothing
# cat shows what a reader gets that asks for no size.
# shellcheck disable=SC2002,SC2012,SC2016
load helpers

# A probe with records, and one with a table of the same calls.
probes_define() {
	local head

	numbered n
	head=$(sed 's/:n /:sum /; s/ n=.*//' "$T/ctl")
	ctl "$head if fd == 777 do count by k=(offset % ${1-7})"
}

@test "a stopped instance's files have their sizes, and tar and rsync copy them" {
	local file copy

	probes_define
	"$BIN/seek" 2000
	same "$(stat -c %s "$T/snapshot" "$T/probes/sum/table" | xargs)" '0 0'
	ctl stop
	for file in ctl profile metrics snapshot{,.json,.dat,.perfetto.json} capture.tar probes/sum/{table,flame.svg}; do
		same "$file $(stat -c %s "$T/$file")" "$file $(cat "$T/$file" | wc -c)"
	done
	mkdir gnu busybox
	tar -C "$T" -c probes ctl profile | tar -C gnu -x
	busybox tar -C "$T" -c probes ctl profile | tar -C busybox -x
	rsync -a "$T"/{probes,ctl,profile} rsync
	for copy in gnu busybox rsync; do
		for file in ctl profile probes/n/{snapshot,snapshot.json,sites,stats} probes/sum/table; do
			cat "$T/$file" | cmp - "$copy/$file"
		done
		same "$(tally $copy/probes/n/snapshot)" '2000 1..2000 lost 0+0'
	done
	ctl clear
	same "$(stat -c %s "$T/snapshot")" 0
	[ ! -s "$T/snapshot" ]
}

@test "tar and rsync get what is held from a running instance too" {
	probes_define
	"$BIN/seek" 2000
	tar -C "$T" -c probes/n | tar -x
	rsync -a "$T/probes/n" .
	same "$(tally probes/n/snapshot; tally n/snapshot; tally n/bpf)" "$(yes '2000 1..2000 lost 0+0' | head -3)"
}

@test "ls measures only what is small, and shows as writable only what is" {
	numbered n
	"$BIN/seek" 100
	ctl stop
	size_listed() { ls -ln "$T" | mawk -v name="$1" '$NF == name { print $5 }'; }
	same "$(size_listed snapshot) $(size_listed functions)" "$(cat "$T/snapshot" | wc -c) 0"
	ctl start
	"$BIN/seek" 30000
	ctl stop
	same "$(size_listed snapshot)" 0
	[ -s "$T/snapshot" ]
	same "$(stat -c %s "$T/snapshot")" "$(cat "$T/snapshot" | wc -c)"
	same "$(cd "$T" && find . -perm /222 ! -path './cpu*/ctl' | sort | xargs)" './ctl ./instances ./probes'
	fails rmdir "$T/probes/none"
	fails rmdir "$T/probes/n/sites"
}

# capture_agrees DIR: its counters are those of its snapshots and its table.
capture_agrees() {
	local recorded lost more

	value "$1/probes/n/stats" recorded recorded
	value "$1/probes/n/stats" lost lost
	more=$(mawk '$1 == "differs" && $2 == "n" { n = $3 } END { print n + 0 }' "$1/manifest")
	same "$(mawk '$6 == "n" { n++ } $6 == "@lost" && $9 != "where=missed" { n += substr($8, 7) }
		END { printf "%d\n", n }' "$1/probes/n/snapshot")" $((recorded + lost + more))
	between -2 "$more" 2
	same "$(mawk '$1 == "n" { print $3, $7 }' "$1/profile")" "$recorded $lost"
	grep -v @lost "$1/snapshot" | cmp - <(grep -v @lost "$1/probes/n/snapshot")
	same "$(wc -l <"$1/snapshot.json")" "$(wc -l <"$1/snapshot")"

	value "$1/probes/sum/stats" recorded recorded
	more=$(mawk '$1 == "differs" && $2 == "sum" { n = $3 } END { print n + 0 }' "$1/manifest")
	between -2 "$more" 2
	same "$(mawk '!/^#/ { n += $1 } END { printf "%d\n", n }' "$1/probes/sum/table")" $((recorded + more))
	same "$(jq -s 'map(.count) | add' "$1/probes/sum/table.json")" $((recorded + more))
	file_lacks "$1/manifest" absent
}

@test "capture.tar has the workload's own counts, and says on which machine" {
	local boot

	probes_define
	"$BIN/seek" 500
	mkdir got
	tar -C got -xf "$T/capture.tar"
	capture_agrees got
	file_lacks got/manifest differs
	same "$(tally got/snapshot)" '500 1..500 lost 0+0'
	value_is got/probes/sum/stats recorded 500
	cat "$T/ctl" | cmp - got/ctl
	cat "$T/probes/n/format" | cmp - got/probes/n/format
	same "$(busybox tar -tf "$T/capture.tar")" "$(cat "$T/capture.tar" | tar -t)"
	value_is got/status host "$HOSTNAME"
	value_is got/status kernel "$RELEASE"
	value_is got/status boot_id "$(</proc/sys/kernel/random/boot_id)"
	value got/status boot_time boot
	between -1 "$(head -1 got/snapshot | mawk -v boot="$boot" \
		-v wall="$(date +%s -d "$(head -1 got/snapshot.json | jq -r .wall)")" '{ printf "%d\n", $1 + boot - wall }')" 1
}

has_overflowed() { like "$(head -n 1 "$T/snapshot")" '* @lost *'; }

@test "capture.tar agrees with itself under a flood" {
	own_mount history=256k,bufsize=64k
	probes_define 1000
	spawn "$BIN/seek" 0
	eventually has_overflowed
	mkdir got
	cat "$T/capture.tar" | tar -C got -x
	capture_agrees got
}

# bats test_tags=soak
@test "capture.tar is streamed, and may be larger than the memory limit" {
	local limit

	own_mount memory=48m,history=8m
	probes_define 1000
	spawn "$BIN/seek" 0
	eventually has_overflowed
	value "$T/status" memory_limit limit
	between "$limit" "$(cat "$T/capture.tar" | tar -xO | wc -c)" $((100 * limit))
}
