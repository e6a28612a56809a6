# The .txt files, against their plain twins and the workload's own figures.
# configurations: native ringbuf
# varies with: nothing
# needs: uprobes unwind
# shellcheck disable=SC2016
load helpers

HEADER='TIME                TID COMMAND         EVENT'

# events FILE: its records without the header, the times and the tasks, each on one line.
events() { mawk 'NR > 1 { printf "%s", sub(/^ +/, " ") ? $0 : (NR > 2 ? "\n" : "") substr($0, 41) }' "$T/$1"; }

@test "a record has its thread and its local time of day, and a stream a place of its own" {
	local pid wall

	TZ=EAST-5:30 own_mount
	numbered n
	"$BIN/seek" 2 &
	pid=$!
	wait "$pid"
	ctl $'mark a "b" \e[2J' stop
	wall=$(jq -rs '.[0].wall' "$T/bpf.json")
	cat "$T/bpf" >plain
	cat "$T/bpf.txt" >seen
	like "$(<seen)" "$HEADER
$(TZ=EAST-5:30 date -d "$wall" +%T.%6N) $(printf %7d "$pid") seek            n n=1
* seek            n n=2
??:??:??.?????? @mark a \"b\" \\\\x1b\\[2J"
	same "$(wc -l <plain)" 3
	cmp seen "$T/snapshot.txt"
	cmp seen "$T/probes/n/bpf.txt"
	is_empty "$T/bpf.txt"
	same "$(cat "$T"/cpu*/bpf.txt | grep -c ' seek ')" 2
}

@test "a long snapshot reads the same from anywhere, and tells what was lost" {
	own_mount bufsize=128k
	numbered n
	unseen taskset -c 0 "$BIN/seek" 5000
	ctl stop
	value "$T/probes/n/stats" lost
	cat "$T/snapshot.txt" >whole
	has "$(tail -n 1 whole)" " @lost $REPLY hits of n on CPU 0: the kernel's ring was full"
	same "$(grep -c ' n n=' whole)" $((5000 - REPLY))
	between 70000 "$(wc -c <whole)" 300000
	dd if="$T/snapshot.txt" iflag=skip_bytes skip=70000 status=none | cmp - whole 0 70000
}

@test "only latencies and the type ns are durations, and elsewhere they are numbers" {
	local call='lseek if fd == 777'

	ctl 's:r lseek a=(offset * 904650330):ns b=(offset:s64 - 1501):ns c=(-2:s8):ns d=(latency * 0 + 5000) e=(latency * 0):u64 if fd == 777' \
		"s:t $call do stats (offset * 1500):ns by k=(offset * 1s):ns do interval 1min" \
		"s:h clock_nanosleep if $SUBJECT do hist latency step 10s" \
		"s clock_nanosleep if $SUBJECT"
	"$BIN/seek" 1
	"$BIN/workload" sleep 20 >/dev/null
	ctl stop
	fields_are r 'a=904650330 b=-1500 c=-2 d=5000 e=0'
	jq -e '.fields.a == 904650330' "$T/probes/r/snapshot.json"
	same "$(events probes/r/snapshot.txt)" 'r a=904ms b=-1.5us c=-2ns d=5000 e=0'
	same "$(events probes/t/snapshot.txt)" 't count=1 min=1.5us mean=1.5us max=1.5us total=1.5us k=1s'
	same "$(<"$T/probes/t/table.txt")" $'COUNT    MIN   MEAN    MAX  TOTAL   K\n    1  1.5us  1.5us  1.5us  1.5us  1s'
	like "$(<"$T/probes/h/table.txt")" $'LOW  HIGH  COUNT\n0ns   10s      1  █*'
	like "$(events probes/s_clock_nanosleep/snapshot.txt)" 's clock_nanosleep * ret=0 latency=[1-9]*s'
	refused 's:x lseek +0(offset):ns[2]' 'no arrays of ns'
}

@test "a record names its site once its probe has several" {
	ctl "t:io syscalls:sys_enter_read count if $SUBJECT"
	"$BIN/workload" file
	same "$(events snapshot.txt)" 'io count=10'
	ctl "t:io syscalls:sys_enter_pread64 count if $SUBJECT"
	same "$(events snapshot.txt)" 'io sys_enter_read count=10'
}

@test "C++ and Rust names are demangled in sites, fields, keys and stacks" {
	local shop=$BIN/foreign/shop

	ctl "preload $shop" "p:t $shop:store::till::* do count by \$func" \
		"p $shop:\"shop::Cart::add(long)\" \$func \$ustack"
	"$shop"
	like "$(<"$T/snapshot.txt")" '* shop            p shop::Cart::add func="shop::Cart::add"
    ustack: shop::Cart::add
            shop::Cart::add
            store::till::close
            store::till::open
            main
*'
	same "$(<"$T/probes/t/table.txt")" $'COUNT  FUNC\n    1  store::till::close\n    1  store::till::open'
}
