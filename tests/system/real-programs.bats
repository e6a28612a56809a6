# Debian's own servers and interpreters, which keep no frame pointers, beside perf.
# configurations: native 6.1
# varies with: nothing
# needs: uprobes unwind
# debug kernel: no
# shellcheck disable=SC2016
load helpers
load python

PYTHON=/usr/bin/python3
WORK='
import json, re, time
while time.process_time() < 2:
	re.sub("[a-m]+", "x", json.dumps(sorted({str(n): [n] * 9 for n in range(500)}.items())))
'
# With few samples perf would miss a chain by chance, so each load lasts for a time on the CPU.
REQUESTS='
while read -r -a stat <"/proc/$1/stat" && ((stat[13] + stat[14] < 300)); do
	redis-benchmark --csv -s socket -n 20000 -P 8 -t set,lpush,sadd >/dev/null || exit
done
'

# sampled COMM COMMAND...: runs it under a clock probe and under perf's DWARF mode.
sampled() {
	ctl "c:cpu 499hz if \$comm == \"$1\" do count by \$ustack"
	perf record -q --no-buildid-cache --no-bpf-event -e cpu-clock -F 397 --call-graph dwarf,16384 \
		-o perf.data "${@:2}"
	ctl stop
	perf script -i perf.data --comms "$1" --no-inline -F ip,sym,dso >perf.txt
	mawk -f "$HERE/compare-stacks.awk" perf.txt "$T/probes/cpu/folded"
}

@test "python's samples reach the root, by the chains that perf finds" {
	# The stacks of a known version would have Python's frames, which perf lacks.
	future_make python3
	ctl "preload $PWD/python3"
	PYTHONHOME=/usr sampled python3 ./python3 -c "$WORK"
}

# bats test_tags=slow
@test "so do those of redis-server under load" {
	ctl 'preload redis-server'
	spawn redis-server --port 0 --unixsocket "$PWD/socket" --save '' --logfile log
	server=$!
	eventually redis-cli -s socket ping >/dev/null
	sampled redis-server -p "$server" -- bash -c "$REQUESTS" - "$server"
}

@test "and those of a program of ours" {
	ctl "preload $BIN/foreign/frameless"
	sampled frameless "$BIN/foreign/frameless" churn 3
}

@test "python's USDT probe counts each collection" {
	ctl 'u:gc python3:gc__start if $arg1 == 2 do count by $comm'
	"$PYTHON" -c 'import gc, os; gc.disable(); [gc.collect() for _ in range(137)]; os._exit(0)'
	rows gc
	same "$REPLY" '137 python3'
}

@test "the system calls of python and of curl are what strace says" {
	[ "$CONFIG" = native ] || ctl "scope pid $BASHPID"
	like_strace 20 "$PYTHON" -c 'print(6 * 7)'
	spawn "$PYTHON" -um http.server --bind 127.0.0.1 0 >served 2>&1
	eventually holds served http://
	like_strace 25 curl -qsf --noproxy '*' "$(grep -o 'http://[^)]*' served)"
}
