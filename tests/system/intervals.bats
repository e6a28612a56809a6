# Steps, percentiles, intervals, room for keys, and clearing one probe.
# configurations: native 6.1 module ringbuf
# varies with: kernel verifier
# shellcheck disable=SC2016
load helpers

ON='syscalls:sys_enter_lseek n=offset:s64 if fd == 777'

@test "a histogram with a step has buckets of that width, below 0 too" {
	ctl "t:h $ON do hist n step 10"
	"$BIN/seek" -f -12 18
	"$BIN/seek" -f 30 1
	"$BIN/seek" -f 1000 1
	same "$(mawk '!/^#/ { print $1, $2, $3 }' "$T/probes/h/table" | xargs -d '\n' printf '%s, ')" \
		'-20 -11 2, -10 -1 10, 0 9 6, 10 19 0, 20 29 0, 30 39 1, 1000 1009 1, '
	jq -es '.[0] == {low: -20, high: -11, count: 2, keys: {}}' "$T/probes/h/table.json"
	has "$(<"$T/metrics")" 'hist_bucket{probe="h",le="-1"} 12' 'hist_bucket{probe="h",le="1009"} 20'
	has "$(<"$T/ctl")" 'do hist n step 10'
	refused "t:x $ON do hist n step 0" 'not a width'
}

@test "percentiles are within 4% of the exact ones, for seeded distributions" {
	local shape

	ctl "t:p $ON do percentiles n by \$comm"
	for shape in 0 1 2; do
		ctl clear
		"$BIN/waits" values "$SEED" 3000 "$shape" | sort -n >sorted
		rows p
		same "$(mawk -v row="$REPLY" '{ value[NR] = $1 } END {
			split(row, got); split("0 1500 2700 2970 2997 3000", rank)
			for (i = 2; i <= 6; i++)
				if ((got[i] - value[rank[i]]) ^ 2 > (value[rank[i]] * (i < 6 ? 0.04 : 0)) ^ 2)
					print "column", i, "is", got[i], "for", value[rank[i]]
			print got[1], got[7] }' sorted)" '3000 waits'
	done
	like "$(<"$T/probes/p/table")" '#*count*p50*p90*p99*p999*max comm*'
	jq -e 'keys == ["count", "keys", "max", "p50", "p90", "p99", "p999"]' "$T/probes/p/table.json"
	has "$(<"$T/metrics")" 'tracefs_table_percentiles{probe="p",comm="waits",quantile="0.999"}'
	"$TRACEFS_PROMTOOL" check metrics <"$T/metrics"
}

@test "a key that is hit often on two CPUs keeps exact figures" {
	ctl "t:s $ON do stats n by \$comm" "t:i $ON do count by \$comm do interval 100ms"
	for _ in 1 2; do
		ctl clear
		"$BIN/seek" -c 0 -c 1 40001
		rows s
		like "$REPLY" '40001 1 20001?(.*(0)) 40001 800060001 seek'
		rows i
		same "$REPLY" '40001 seek'
	done
}

@test "keys gives a table its room" {
	ctl "t:few $ON do count by n do keys 10" "t:vague $ON do percentiles n by n do keys 1"
	"$BIN/seek" -c 0 25
	rows few
	like "$REPLY" '15 (other)*'
	same "$(wc -l <<<"$REPLY")" 11
	rows vague
	same "$REPLY" $'24 - - - - 25 (other)\n1 1 1 1 1 1 1'
	refused "t:x $ON do keys 5" 'goes with a table'
	refused "t:x $ON do count do keys 1g" limit
}

# added_up FILE KEY COLUMN: that column of the records, summed for each value of that field.
added_up() {
	mawk -v key="$2=" -v column="$3=" '$6 !~ /^@/ {
		k = "(other)"
		for (i = 8; i <= NF; i++)
			if (index($i, key) == 1) k = substr($i, length(key) + 1)
			else if (index($i, column) == 1) v = substr($i, length(column) + 1)
		sum[k] += v
	} END { for (k in sum) printf "%s %.0f\n", k, sum[k] }' "$1" | sort
}

@test "the rows of all intervals add up to the totals, in a flood from two CPUs" {
	local cats=() name floods=()

	ctl "t:count $ON do count by k=(n % 50) do interval 50ms" \
		"t:stats $ON do stats n by k=(n % 3) do interval 70ms" "t:hist $ON do hist n do interval 90ms"
	for name in count stats hist; do spawn cat "$T/probes/$name/bpf" >"$name" && cats+=("$!"); done
	readers 3
	for name in 0 1; do spawn "$BIN/seek" -c "$name" 0 && floods+=("$!"); done
	eventually eval '(($(grep -c " k=1$" stats) >= 8))'
	ctl stop
	kill "${floods[@]}"
	finish "${cats[@]}"
	[[ $(head -n 1 count) =~ ^[0-9]+\.[0-9]{9}' - - - - count - count='[0-9]+' k='[0-9]+$ ]]
	same "$(added_up count k count)" "$(mawk '!/^#/ { print $2, $1 }' "$T/probes/count/table" | sort)"
	same "$(added_up stats k total)" "$(mawk '!/^#/ { print $6, $5 }' "$T/probes/stats/table" | sort)"
	same "$(added_up hist low count)" "$(mawk '!/^#/ && $3 { print $1, $3 }' "$T/probes/hist/table" | sort)"
	value_is "$T/probes/count/stats" recorded "$(added_up count none count | cut -d' ' -f2)"
	file_lacks "$T/cpu0/snapshot" ' count - '
}

@test "an interval has extremes and names of its own, and any way of stopping ends it" {
	local cat

	ctl "preload $BIN/awkward" "t:s $ON do stats n by \$comm do interval 10min" \
		"t:u $ON do count by \$ustack do interval 10min"
	"$BIN/awkward" steps 3
	ctl stop start
	"$BIN/seek" -f 100 2
	ctl 'stop after 10ms'
	timeout "$PATIENCE" cat "$T/probes/s/bpf" >out
	same "$(cut -d' ' -f8- out)" 'count=3 min=1 mean=2 max=3 total=6 comm="awkward"
count=2 min=100 mean=100 max=101 total=201 comm="seek"'
	like "$(<"$T/probes/u/snapshot")" '* u - count=3 ustack=*;main;verb_steps;step;*'
	jq -es '.[0] | .cpu == null and .pid == null and .fields.max == 3' "$T/probes/s/snapshot.json"
	jq -e '.traceEvents | any(.name == "s" and .args.fields.total == 6)' "$T/snapshot.perfetto.json"
	cp "$T/snapshot.dat" trace.dat
	has "$(trace-cmd report trace.dat)" 'total=201 comm="seek"'

	ctl start
	spawn cat "$T/probes/s/bpf" >out && cat=$!
	readers 1
	"$BIN/seek" -f 7 1
	ctl -:s
	finish "$cat"
	like "$(<out)" '* count=1 min=7 mean=7 max=7 total=7 comm="seek"'
	refused "t:x $ON do interval 1s" 'needs a table'
	refused "t:x $ON do count do interval 1ms" 'limit of 10ms'
}

@test "clear NAME is clear for that probe alone" {
	local cat

	own_mount history=256k
	ctl "t:a $ON" "t:n $ON" "t:sum $ON do sum n" "t:other $ON do sum n"
	"$BIN/seek" -c 0 100
	exec 8<"$T/snapshot"
	ctl 'clear a' 'clear sum'
	"$BIN/seek" -c 0 -f 101 1
	fields_are a n=101
	same "$(tally "$T/probes/n/snapshot")" '101 1..101 lost 0+0'
	same "$(grep -c ' a ' "$T/snapshot") $(grep -c ' a ' <&8)" '1 100'
	exec 8<&-
	value_is "$T/probes/a/stats" recorded 1
	rows sum
	same "$REPLY" 101
	rows other
	same "$REPLY" 5151

	# What was cleared is no gap, also when the history has moved past it.
	spawn cat "$T/bpf" >out && cat=$!
	readers 1
	ctl -:a
	"$BIN/seek" -c 0 -w out -f 102 9000
	ctl stop
	finish "$cat"
	lacks "$(<out)" @lost
	same "$(wc -l <out)" 9102
	refused 'clear nobody' 'no probe'
}
