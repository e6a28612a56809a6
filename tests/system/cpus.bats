# CPUs that are offline, idle, or come and go.
# configurations: ringbuf module 6.1
# varies with: transport kernel processor
# shellcheck disable=SC2016
load helpers

setup_file() { :; }

# online CPU 0|1
online() { echo "$2" >"/sys/devices/system/cpu/cpu$1/online"; }

# mapped_megabytes PID: of the kernel's rings.
mapped_megabytes() {
	local range rest bytes=0

	while read -r range rest; do
		[[ $rest != *perf_event* && $rest != *bpf-map* ]] ||
			bytes=$((bytes + 16#${range#*-} - 16#${range%-*}))
	done <<<"$(<"/proc/$1/maps")"
	REPLY=$((bytes >> 20))
}

@test "of 8 possible CPUs, only the 2 online have buffers" {
	same "$(</sys/devices/system/cpu/possible)" 0-7
	own_mount bufsize=16m
	[ -d "$T/cpu1" ]
	[ ! -e "$T/cpu7" ]
	value "$T/status" pid
	mapped_megabytes "$REPLY"
	# A ring may be mapped twice in a row.
	((REPLY >= 2 * 16 && REPLY < 3 * 2 * 16)) || fail "$REPLY MiB are mapped"
}

@test "readers outlive a CPU that goes and returns, and see one that comes later" {
	local cats=()

	own_mount
	numbered n
	spawn cat "$T/bpf" >all && cats+=("$!")
	spawn cat "$T/cpu1/bpf" >one && cats+=("$!")
	readers 2
	"$BIN/seek" -c 1 100
	defer 'online 1 1; online 2 0'
	online 1 0
	eventually holds one '@cpu - state=offline'
	online 1 1
	eventually holds one '@cpu - state=online'
	"$BIN/seek" -c 1 -f 101 100

	online 2 1
	eventually holds all ' 2 - - - @cpu - state=online'
	"$BIN/seek" -c 2 -f 201 100
	# The third CPU is now silent, which must not hold the others back.
	"$BIN/seek" -c 0 -c 1 -f 301 2000
	eventually holds all n=2300
	ctl stop
	finish "${cats[@]}"
	same "$(tally all)" '2300 1..2300 lost 0+0'
	same "$(tally one)" '1200 1..2300 lost 0+0'
	same "$(tally "$T/cpu2/snapshot")" '100 201..300 lost 0+0'
}

@test "an object's perf event array follows a CPU that goes and returns, and one that comes" {
	own_mount
	ctl "b:perf $OBJECTS/buffers.o way=PERF samples:event"
	"$BIN/seek" -c 1 100
	defer 'online 1 1; online 2 0'
	online 1 0
	eventually holds "$T/snapshot" ' 1 - - - @cpu - state=offline'
	online 1 1
	online 2 1
	eventually holds "$T/snapshot" ' 1 - - - @cpu - state=online'
	eventually holds "$T/snapshot" ' 2 - - - @cpu - state=online'
	"$BIN/seek" -c 1 -c 2 -f 101 200
	sed 's/ negative=.*//' "$T/snapshot" >all
	same "$(tally all)" '300 1..300 lost 0+0'
	lacks "$(<"$T/probes/perf/sites")" 'got no perf buffer'
}
