# shellcheck shell=bash disable=SC2016,SC2034,SC2154
cases='kprobe live ringbuf fentry string latency json filter count container idle100 hit100 tenfold'
cases+=' syscall unmatched unscoped rare rareunscoped plain hist fhist kstack stacks shared'
cases+=' txt jsonstring txtstring'
forms='table table.txt flame.svg'

definitions() {
	local i

	case $1 in
	tracepoint) echo "t:bench syscalls:$tracepoint which who" ;;
	numbered) echo 't:bench syscalls:sys_enter_lseek fd offset if fd == 777' ;;
	fentry) echo "f:bench $symbol $integers" ;;
	*string) echo "p:bench $symbol $string" ;;
	latency) echo "r:bench $symbol who=\$arg3:u32 \$latency" ;;
	filter) echo "p:bench $symbol $integers if who == 1" ;;
	count) echo "p:bench $symbol do count by \$comm" ;;
	container) echo "p:bench $symbol do count by \$container" ;;
	plain) echo "p:bench $symbol do count" ;;
	hist) echo "r:bench $symbol do hist \$latency" ;;
	fhist) echo "f:bench $symbol%return do hist \$latency" ;;
	kstack) echo "p:bench $symbol do count by \$kstack" ;;
	stacks) printf '%s\n' "preload $workload" "p:bench $symbol do count by \$kstack,\$ustack" ;;
	numbers) echo "p:bench $symbol do count by \$arg3:u32 do keys $keys" ;;
	stacked) printf '%s\n' "preload $workload" "p:bench $symbol do count by \$ustack do keys $keys" ;;
	lines/*) sed "s|LOADS|$loads|" "$top/tests/bench/$1.ctl" ;;
	recipes/*) cat "$top/run/$1.ctl" ;;
	# The second call keeps the probe on the tracepoints.
	syscall | unscoped) echo 's:bench fchownat,getpriority' ;;
	rare*) echo 's:bench fchownat' ;;
	unmatched) echo 's:bench getpriority' ;;
	all-calls) echo 's:bench *' ;;
	hit100) for i in {1..100}; do echo "p:bench$i $symbol $integers"; done ;;
	idle100)
		definitions kprobe
		# Nothing here makes 32-bit system calls.
		grep '^__ia32_sys_' "$tracing/available_filter_functions" | sort | uniq -u |
			awk 'NR < 100 { print "p:idle" NR, $1, "a=%di b=%si" }'
		;;
	*) echo "p:bench $symbol $integers" ;;
	esac
}

control() { echo "$1" >"$mnt/ctl" || die "$(cat "$mnt/error")"; }

arm() {
	local options=transport=module

	stream=$mnt/bpf
	case $1 in
	tracepoint | numbered | all-calls) options=pid=$subject ;;
	syscall | rare) options+=,pid=$subject ;;
	*unscoped) options+=,pid=2 ;;
	ringbuf) options=transport=ringbuf ;;
	json*) stream=$mnt/bpf.json ;;
	txt*) stream=$mnt/bpf.txt ;;
	recipes/memleak) options+=,pid=$subject ;;
	count | container | plain | *hist | kstack | stacks | numbers | stacked) stream='' ;;
	esac
	options+=${buffer_mb:+,bufsize=${buffer_mb}m}${history_mb:+,history=${history_mb}m}
	# In the foreground it is our child, so its CPU time is counted.
	"$top/build/tracefs" -f -o "$options" none "$mnt" 2>"$log" &
	daemon=$!
	await "$daemon" test -e "$mnt/ctl"
	control "$(definitions "$1")"
	# With a second stream open, other threads print.
	[ "$1" != shared ] || exec {second}<"$mnt/cpu0/bpf"
}

# Sets $serial_ns to the time of the daemon's threads, but for those that print side by side.
read_serial_ns() {
	local task name ns

	serial_ns=0
	for task in "/proc/$daemon"/task/*; do
		read -r name <"$task/comm"
		read -r ns _ <"$task/schedstat"
		[ "$name" = tracefs-reply ] || serial_ns=$((serial_ns + ns))
	done
}

follow() { [ -z "$stream" ] || follow_with_cat; }

stop() { control stop; }

finish() {
	stop
	if [ "$stream" ]; then wait "$reader"; else cat "$mnt/probes/bench/table" >"$out"; fi
}

count_in_table() { awk '{ sum += $1 } END { print sum }' "$out"; }

count_in_histogram() { awk '{ sum += $3 } END { print sum }' "$out"; }

disarm() {
	[ -z "${second-}" ] || exec {second}<&-
	second=''
	umount "$mnt"
	wait "$daemon"
}

# print_first_record CASE: from nothing, the module not loaded, to stdout.
print_first_record() {
	local options=transport=module

	[ "$1" != tracepoint ] || options=pid=$subject
	mount -t fuse.tracefs -o "$options" none "$mnt"
	control "$(definitions "$1")"
	head -n 1 "$mnt/bpf"
	umount "$mnt"
	# The kernel lets go of the programs, and so of the module, a little later.
	[ "$1" = tracepoint ] || await $$ rmmod tracefs_bpf
}

# The mount is included, as bpftrace's start is.
add_and_remove() {
	mount -t fuse.tracefs -o transport=module none "$mnt"
	control "${2-p}:bench $1 do count"
	control -:bench
	umount "$mnt"
}

sample() {
	"$top/build/tracefs" -f -o "pid=$$" none "$mnt" 2>"$log" &
	daemon=$!
	await "$daemon" test -e "$mnt/ctl"
	control "preload $2"
	control "c:bench $1hz do count by \$ustack"
	"${@:2}"
	stream='' && finish
	disarm
}

count_samples() { awk '/ _start;/ { sum += $1 } END { print sum }' "$out"; }

table_arm() { arm "$1"; }

table_read() { cat "$mnt/probes/bench/$1" >"$out"; }

count_rows() { grep -c '^ *1 ' "$out"; }

recipe_exists() { :; }

recipe_start() {
	local file=recipes/$1 busy=''

	[ -e "$top/run/$file.ctl" ] || file=lines/$1
	# An idle guest's clock leaps past the deadline for reading a program from the host.
	if [[ $(definitions "$file") == *@( lib| bash:|"$loads")* ]]; then
		chrt --idle 0 dash -c 'while :; do :; done' &
		busy=$!
	fi
	arm "$file"
	[ -z "$busy" ] || kill "$busy"
	follow
}

# recipe_end NAME FIRES
recipe_end() {
	stop
	wait "$reader"
	awk -v fires="$2" '{ sum[$1] += $2 }
		END { exit sum["lost"] || sum["missed"] || sum["recorded"] < fires }' "$mnt"/probes/*/stats ||
		die "$1 did not record everything: $(cat "$mnt/profile")"
	disarm
}

run_whole() { "$top/build/run/tracefs-run" -q -o transport=module "$1" -- /bin/true; }
