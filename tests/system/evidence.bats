# What a flood and a full budget leave to be read, and tables at their edges.
# configurations: native ringbuf module 6.1
# varies with: verifier
# shellcheck disable=SC2016,SC2030,SC2031
load helpers

ON='syscalls:sys_enter_lseek n=offset:s64 if fd == 777'
MOST=9223372036854775807

# column_sum FILE COLUMN: the number of a table's rows, and the sum of that column.
column_sum() { mawk -v c="$2" 'NR > 1 { sum += $c } END { printf "%d %.0f", NR - 1, sum }' "$1"; }

@test "a flood leaves a quiet probe its records, and a snapshot begins with what it lacks" {
	local held lost

	own_mount history=256k
	ctl "t:rare $ON && n <= 0" "t:busy $ON && n > 0" 'mark before'
	"$BIN/seek" -c 0 -f -999 1000
	"$BIN/seek" -c 0 12000
	ctl stop
	same "$(tally "$T/probes/rare/snapshot")" '1000 -999..0 lost 0+0'
	same "$(tally "$T/probes/rare/bpf")" '1000 -999..0 lost 0+0'
	like "$(head -n 1 "$T/snapshot")" '* 0 - - - @lost - count=* where=history'
	IFS=' +' read -r held _ _ REPLY lost <<<"$(tally "$T/snapshot")"
	same "$((held + REPLY + lost))" 13000
	ctl 'clear busy'
	same "$(tally "$T/snapshot")" '1000 -999..0 lost 0+0'
}

@test "a table that has filled the budget can be read" {
	local keys

	own_mount memory=40m,history=64k,bufsize=64k
	ctl "t:n $ON do count by n do keys 16m"
	"$BIN/seek" 150000
	ctl stop
	accounted n 150000
	read -r keys REPLY <<<"$(column_sum "$T/probes/n/table" 1)"
	same "$REPLY" 150000
	between 50000 "$keys" 149999
	same "$(grep -c '^tracefs_table_hits_total{probe="n",n="[0-9]*"} 1$' "$T/metrics")" $((keys - 1))
	same "$(grep -c '^{"count":1,"keys":{"n":[0-9]*}}$' "$T/probes/n/table.json")" $((keys - 1))
	same "$(wc -l <"$T/probes/n/folded")" "$keys"
	has "$(<"$T/probes/n/flame.svg")" '<title>all (hits: 150000,'
}

@test "with intervals, no hit is in (other) while the keys fit" {
	local floods=() cpu

	ctl "t:n $ON do count by k=(n % 80) do keys 80 do interval 20ms"
	for cpu in 0 1; do spawn "$BIN/seek" -c "$cpu" 0 && floods+=("$!"); done
	eventually eval '(($(grep -c " k=1$" "$T/snapshot") >= 10))'
	ctl stop
	kill "${floods[@]}"
	lacks "$(cat "$T/snapshot" "$T/probes/n/table")" other
	value "$T/probes/n/stats" recorded
	same "$(column_sum "$T/probes/n/table" 1)" "80 $REPLY"
}

@test "sums and means are exact past 64 bits" {
	local total=27670116110564327421

	ctl "t:stats $ON do stats n" "t:sum $ON do sum n:u64 by \$comm do interval 1min" \
		"t:down $ON do sum (0 - n) by \$comm" "t:hist $ON do hist n" "t:pct $ON do percentiles n"
	for _ in 1 2 3; do "$BIN/seek" -c 0 -f $MOST 1; done
	ctl stop
	rows stats
	same "$REPLY" "3 $MOST $MOST $MOST $total"
	rows down
	same "$REPLY" "-$total seek"
	same "$(<"$T/probes/sum/folded")" "seek $total"
	has "$(<"$T/probes/sum/table.json")" "{\"sum\":\"$total\","
	fields_are sum "sum=\"$total\" comm=\"seek\""
	has "$(<"$T/metrics")" "tracefs_table_hist_sum{probe=\"hist\"} $total" \
		"tracefs_table_percentiles_sum{probe=\"pct\"} $total"
	ctl start
	for _ in 1 2 3; do "$BIN/seek" -c 0 -f -$MOST 1; done
	rows stats
	same "$REPLY" "6 -$MOST 0 $MOST 0"
	# A key that turns hot keeps the overflows that it has had.
	ctl "t:hot $ON do sum (0 - 4000000000000000000 - n) by \$comm"
	"$BIN/seek" -c 0 -c 1 10000
	rows hot
	same "$REPLY" '-40000000000000050005000 seek'
}

@test "a process that is named (other) does not read as the row of that name" {
	ctl 't:n syscalls:sys_enter_lseek if fd == 777 do count by $comm do keys 1'
	cp "$BIN/seek" '(other)'
	env './(other)' 2
	"$BIN/seek" 1
	rows n
	same "$REPLY" $'2 \\x28other)\n1 (other)'
	same "$(<"$T/probes/n/folded")" $'\\x28other) 2\n(other) 1'
	has "$(<"$T/probes/n/flame.svg")" '<title>\x28other) (hits: 2' '<title>(other) (hits: 1'
	has "$(<"$T/metrics")" 'comm="\\x28other)"} 2'
	jq -es 'map([.keys.comm, .other]) == [["(other)", null], [null, true]]' "$T/probes/n/table.json"
}
