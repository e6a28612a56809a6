# Aggregation in the kernel.
# configurations: ringbuf module 6.1
# varies with: kernel verifier processor
# shellcheck disable=SC2016
load helpers

@test "count, sum, stats and hist are exact over two CPUs, and only clear resets them" {
	numbered count 'do count by $comm,$cpu'
	numbered sum 'do sum n by $comm'
	numbered stats 'do stats n'
	numbered hist '&& offset < 8 do hist n'
	"$BIN/seek" -c 0 -c 1 -f -3 1101
	rows count
	same "$REPLY" $'600 seek 0\n501 seek 1'
	rows count
	same "$REPLY" $'600 seek 0\n501 seek 1'
	rows sum
	same "$REPLY" '602247 seek'
	rows stats
	like "$REPLY" '1101 -3 547?(.*(0)) 1097 602247'
	same "$(mawk '!/^#/ && $3 { print $1, $2, $3 }' "$T/probes/hist/table" | sort -n)" \
		$'-3 -2 2\n-1 -1 1\n0 0 1\n1 1 1\n2 3 2\n4 7 4'
	same "$(sort "$T/probes/count/folded")" $'seek;0 600\nseek;1 501'
	jq -es '[.. | numbers] | index(600) and index(501)' "$T/probes/count/table.json"
	value_is "$T/probes/count/stats" recorded 1101
	is_empty "$T/snapshot"
	ctl clear
	silent sed '/^#/d' "$T/probes/count/table"
}

@test "known sleeps land in their buckets" {
	ctl "r:lat hrtimer_nanosleep if $SUBJECT do hist \$latency by rqtp"
	"$BIN/workload" sleep 3 3 3 20 20 150 >timed
	# A sleep lasts at least what was asked, and at most what the workload measured.
	same "$(mawk '
		NR == FNR { if ($2 > most[$1]) most[$1] = $2; next }
		/^#/ || !$3 { next }
		$2 < $4 || $1 > most[$4] || $2 != 2 * $1 - 1 { print "wrong:", $0 }
		{ count[$4] += $3 }
		END { print count[3000000], count[20000000], count[150000000] }' timed "$T/probes/lat/table")" \
		'3 2 1'
}

@test "a full table counts the rest in one row, and streams flow while it is read" {
	local cat table

	own_mount bufsize=256k
	numbered keys 'do count by n'
	"$BIN/seek" -c 0 70000
	ctl 'disable keys'
	numbered n
	spawn cat "$T/probes/n/bpf" >out && cat=$!
	readers 1
	spawn cat "$T/probes/keys/table" >table && table=$!
	"$BIN/seek" -w out 10000
	ctl stop
	finish "$cat" "$table"
	same "$(tally out)" '10000 1..10000 lost 0+0'
	same "$(mawk '/^#/ { next } $2 == "(other)" { other = $1; next } { keys++; sum += $1 }
		END { print keys, sum, other }' table)" '65536 65536 4464'
}

@test "in Perfetto's file a record with \$latency is a slice, and the rest are instants" {
	ctl "r:slice hrtimer_nanosleep \$latency if $SUBJECT" "p:instant hrtimer_nanosleep if $SUBJECT"
	"$BIN/workload" sleep 20
	jq -e '(.traceEvents? // .) | map(select(.ph != "M")) |
		(map(.ph | ascii_downcase) | sort) == ["i", "x"] and
		any(.ph == "X" and .dur >= 20000)' "$T/snapshot.perfetto.json"
}

@test "a table has no row (other) until it is full" {
	ctl 't:timers timer:hrtimer_expire_* do count by $func'
	eventually eval 'value "$T/probes/timers/stats" recorded && ((REPLY > 500))'
	rows timers
	like "$REPLY" $'[1-9]* *hrtimer_expire_e*\n[1-9]* *hrtimer_expire_e*'
	lacks "$REPLY" other
	value_is "$T/probes/timers/stats" lost 0
}

@test "after clear in a flood, a table and its counters agree" {
	local sum

	ctl "p:n $SEEKER if fd == 777 do count by k=(offset % 50)" \
		"p:range $SEEKER if fd == 777 do stats offset by k=(offset % 50)"
	spawn "$BIN/seek" 0
	for _ in 1 2 3; do
		ctl start clear
		eventually holds "$T/probes/n/table" ' 49'
		ctl stop
		sum=$(mawk '!/^#/ { sum += $1 } END { print sum }' "$T/probes/n/table")
		value_is "$T/probes/n/stats" recorded "$sum"
		# The calls are numbered, so the first and the last tell how many were made.
		accounted range "$(mawk '!/^#/ { if (!first || $2 < first) first = $2; if ($4 > last) last = $4 }
			END { print last - first + 1 }' "$T/probes/range/table")"
	done
}

@test "slices nest in Perfetto's file" {
	ctl 'r:a vfs_write $latency file:path $kstack if count == 1234' \
		'r:b rw_verify_area $latency if count == 1234'
	dd if=/dev/zero of=/dev/null bs=1234 count=50 status=none
	jq -e '[.traceEvents[] | select(.ph == "X")] |
		[range(length) as $i | select(.[$i].name == "a") | [.[$i], .[$i - 1]]] |
		length == 50 and all(.[0].ts <= .[1].ts and .[0].ts + .[0].dur >= .[1].ts + .[1].dur)' \
		"$T/snapshot.perfetto.json"
}

@test "a table fills its whole room while the daemon is stopped" {
	local pid

	own_mount
	ctl "p:n $SEEKER if fd == 777 do count by offset"
	value "$T/status" pid pid
	defer "kill -CONT $pid"
	kill -STOP "$pid"
	"$BIN/seek" 65536
	kill -CONT "$pid"
	value_is "$T/probes/n/stats" lost 0
	same "$(grep -cE '^ *1 +[0-9]+$' "$T/probes/n/table")" 65536
}

@test "further tables are small, and those that share an overflow keep their rows apart" {
	local before i

	own_mount
	# Looking up another function may make the daemon index them all, which takes memory too.
	for i in {1..9}; do ctl "p:n$i $SEEKER if fd == 778 do count by offset"; done
	value "$T/status" memory before
	ctl "p:a $SEEKER if fd == 777 do count by offset" "p:b $SEEKER if fd == 777 && offset > 1000 do sum \\2 by offset"
	value "$T/status" memory
	((REPLY - before < 2 * 256 << 10)) || fail "two tables took $((REPLY - before))"
	"$BIN/seek" 9000
	same "$(grep -cE '^ *1 +[0-9]+$' "$T/probes/a/table")" 9000
	ctl -:a
	same "$(mawk '!/^#/ { rows++; sum += $1 } END { print rows, sum }' "$T/probes/b/table")" '8000 16000'
	ctl clear
	"$BIN/seek" 6000
	same "$(mawk '!/^#/ { rows++; sum += $1 } END { print rows, sum }' "$T/probes/b/table")" '5000 10000'
}
