# The daemon's allocations fail, one at a time.
# configurations: native
# varies with: nothing
# shellcheck disable=SC2016
load helpers

setup_file() { :; }

FAILING=${DAEMON%/*}/tests/programs/tracefs-failing

STRIDE=9

mounted_or_gone() { [ -e "$T/ctl" ] || gone "$1"; }

# reads FILE PART: the file has it, or cannot be read for want of memory.
reads() {
	cat "$T/$1" >text 2>&1 || set -- "$1" 'Cannot allocate memory'
	has "$(<text)" "$2"
}

session() {
	if ! echo 't:late syscalls:sys_enter_lseek' 2>text >"$T/ctl"; then
		has "$(<text)" 'Cannot allocate memory'
		[ ! -e "$T/probes/late" ]
	fi
	"$BIN/seek" 2
	reads probes/sum/table '3 seek'
	reads probes/sum/flame.svg '</svg>'
	reads metrics tracefs_table_value
	reads ctl t:sum
	reads snapshot.perfetto.json traceEvents
	reads snapshot.dat tracing 2>/dev/null
	umount "$T"
}

# bats test_tags=soak
@test "whichever allocation fails, the mount or the file says so and nothing crashes" {
	local n pid refusals=0

	T=$PWD/trace
	mkdir "$T"
	mounted+=("$T")
	printf '%s\n' 't:n syscalls:sys_enter_lseek offset $ustack if $comm ~ "se*"' \
		't:sum syscalls:sys_enter_lseek if fd == 777 do sum offset by $comm' >commands
	: >failed
	# All of the set-up's, then a sample that the seed moves.
	for ((n = 1; ; n += n < 150 + SEED % STRIDE ? 1 : STRIDE)); do
		rm failed 2>/dev/null || break
		echo "allocation $n"
		FAIL_AT=$n FAILED=$PWD/failed spawn "$FAILING" -f -o "pid=$$,init=commands" none "$T" 2>said
		pid=$!
		until mounted_or_gone "$pid"; do nap 0.002; done
		if [ -e "$T/ctl" ]; then
			session
			wait "$pid"
		else
			wait "$pid" || same "allocation $n: status $?" "allocation $n: status 1"
			like "allocation $n: $(<said)" '*tracefs: *memory*'
			refusals=$((refusals + 1))
		fi
		lacks "$(</proc/mounts)" "$T"
	done
	((refusals > 10))
}
