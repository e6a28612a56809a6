# The memory budget, in a guest of 1 GB. The check of the log at the end shows any OOM kill.
# configurations: harsh
# varies with: nothing
# shellcheck disable=SC2016,SC2030,SC2031
load helpers

setup_file() { :; }

# memory [VARIABLE]
memory() { value "$T/status" memory "$@"; }

# MemAvailable leaves out the free pages that each CPU keeps at hand, which vary by tens of MB.
available() {
	REPLY=$(mawk -v page="$(getconf PAGESIZE)" '$1 == "MemAvailable:" { bytes += $2 * 1024 }
		$1 == "count:" { bytes += $2 * page }
		END { printf "%.0f", bytes }' /proc/meminfo /proc/zoneinfo)
}

within_limit() {
	local limit

	value "$T/status" memory_limit limit
	memory
	((REPLY <= limit)) || fail "$REPLY of $limit"
	value "$T/status" pid
	value "/proc/$REPLY/status" VmHWM:
	is_sanitized || ((${REPLY% kB} << 10 <= limit)) || fail "the daemon had $REPLY"
}

@test "the limit is a quarter of the machine, and sizes that cannot fit are refused" {
	local total

	value /proc/meminfo MemTotal:
	total=${REPLY% kB}
	own_mount
	value_is "$T/status" memory_limit $((total * 256))
	mkdir other
	fails "$DAEMON" -o history=2g none other
	has "$REPLY" history= memory=
	fails "$DAEMON" -o memory=2g none other
	has "$REPLY" 'past the limit'
}

# bats test_tags=soak
@test "1,024 tables are small, and what is claimed for them is about what they take" {
	local claimed free i

	ulimit -n 16384
	own_mount
	ctl 'c:first 1hz do cpu 0 do count by $pid'
	memory claimed
	available
	free=$REPLY
	exec 8>"$T/ctl"
	for ((i = 1; i < 1024; i++)); do
		echo "c:n$i 1hz do cpu 0 do count by \$pid" 2>/dev/null >&8 || break
	done
	exec 8>&-
	has "$(<"$T/error")" 'past the memory limit'
	within_limit
	memory
	claimed=$((REPLY - claimed))
	available
	free=$((free - REPLY))
	echo "# $i tables claim $((claimed / i >> 10))k each, and take $((free / i >> 10))k" >&3
	is_sanitized || ((free / i < 256 << 10 && free < claimed * 5 / 4))
	ctl '-:n*'
	ctl 'c:again 1hz do count by $pid'
}

@test "a table grows until the budget is full, and then counts the rest as (other)" {
	local sum

	# Most of this goes to the kernel's types and symbols, and their indexes.
	own_mount memory=26m,history=1m,bufsize=64k
	ctl "p:n $SEEKER if fd == 777 do count by offset,\$kstack"
	"$BIN/seek" 30000
	ctl stop
	within_limit
	sum=$(mawk '!/^#/ { sum += $1 } /other/ { n++ } END { print sum, n }' "$T/probes/n/table")
	value "$T/probes/n/stats" recorded
	same "$sum" "$REPLY 1"
	accounted n 30000
}

@test "a table of 65,536 stacks takes at most 32 MiB, and merges none" {
	local frameless=$BIN/foreign/frameless claimed free

	own_mount
	ctl "preload $frameless"
	memory claimed
	available
	free=$REPLY
	ctl 't:n syscalls:sys_enter_getpriority if who == 7777777 do count by $ustack'
	"$frameless" forks 16
	memory
	claimed=$((REPLY - claimed))
	available
	free=$((free - REPLY))
	echo "# it claims $((claimed >> 10))k, and takes $((free >> 10))k" >&3
	((claimed <= 32 << 20))
	is_sanitized || ((free < claimed * 5 / 4))
	value_is "$T/probes/n/stats" recorded 65536
	# All have the same names, so only a table with more keys than it has room for tells.
	"$frameless" descend 1
	rows n
	like "$REPLY" $'65536 _start;*;main;forks;*;bottom;getpriority\n1 (other)'
}

@test "a return probe on many functions stays within the budget" {
	local before

	own_mount
	ctl 'check f:a vfs_[a-f]*'
	memory before
	ctl 'f:a vfs_[a-f]*%return do hist $latency'
	memory
	((REPLY - before < 6 << 20))
}

@test "a flood fills the largest history that is accepted, and is then counted" {
	local size calls=0

	mkdir trace
	T=$PWD/trace
	for ((size = 120; size > 0; size -= 2)); do
		! "$DAEMON" -o "history=${size}m" none "$T" 2>/dev/null 3>&- 4>&- || break
	done
	mounted+=("$T")
	((size > 60 && size < 120))
	ctl "p:n $SEEKER a=\$task:bytes[4000] b=\$task:bytes[4000] if fd == 777"
	defer 'exec 8<&-'
	exec 8<"$T/bpf"
	until value "$T/probes/n/stats" recorded && ((REPLY * 8000 > size * 3 << 20)); do
		nice "$BIN/seek" -c 0 -c 1 4000
		(((calls += 4000) < 4000000))
	done
	ctl stop
	has "$(head -n 1 <&8)" '@lost' where=history
	within_limit
	accounted n "$calls"
}

@test "another user's costly programs under \$ustack cost bounded memory" {
	local kind

	own_mount
	ctl 'c:cpu 99hz do count by $ustack' "p:n $SEEKER \$ustack if fd == 777"
	cp "$BIN/awkward" /run/tmp/plain
	for kind in names symbols sections; do
		cp "$BIN/awkward" "/run/tmp/$kind"
		"$BIN/bloat" "$kind" "/run/tmp/$kind"
		setpriv --reuid 65534 "/run/tmp/$kind" steps 1
	done
	setpriv --reuid 65534 /run/tmp/plain remap 20000
	fields_are n '*;names+0x*' '*;symbols+0x*' '*;sections+0x*' 'ustack=*'
	cat "$T/probes/cpu/table" >/dev/null
	within_limit
}

@test "an open snapshot keeps nothing of the tables that come and go" {
	local before files pid

	own_mount
	value "$T/status" pid pid
	# The first definition reads things that stay.
	ctl 'c:n 1hz do count by $pid' -:n
	defer 'exec 8<&-'
	exec 8<"$T/snapshot"
	memory before
	files=("/proc/$pid/fd/"*)
	for _ in {1..20}; do ctl 'c:n 1hz do count by $pid' -:n; done
	memory
	((REPLY - before < 256 << 10))
	same "$(echo "/proc/$pid/fd/"* | wc -w)" "${#files[@]}"
}

@test "a wide glob of returns is charged for the kernel's pool of them" {
	local entries returns sites

	own_mount
	ctl 'p:warm shmem_* do count' -:warm 'p:wide shmem_* do count'
	memory entries
	ctl -:wide 'r:wide shmem_* do count'
	memory returns
	sites=$(grep -c ^attached "$T/probes/wide/sites")
	((returns - entries > sites * 2 * $(nproc) * 64)) || fail "$entries and $returns for $sites"
}
