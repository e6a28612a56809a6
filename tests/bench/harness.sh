# shellcheck shell=bash disable=SC2034
# What the parts share. A part is run as PART TOOL [CASE...], as root and in a
# mount namespace of its own, and prints "result METRIC CASE TOOL VALUE" lines.
#
# tools/TOOL.sh lists the $cases that the tool is measured on, and defines:
#   arm CASE   set the probe; buffers are $buffer_mb per CPU, or else the default
#   follow     start reading
#   finish     stop recording, and return once all the text is in $out
#   disarm     take everything out of the kernel
# and for its tables, count_in_table and count_in_histogram; for parts/control,
# print_first_record CASE, add_and_remove GLOB and run_whole RECIPE;
# for parts/samples, sample HZ COMMAND... and count_samples;
# for parts/tables, $forms, table_arm CASE, table_read FORM and count_rows;
# for parts/recipes, recipe_exists and recipe_start, which take the name and libbpf-tools' words,
# and recipe_end NAME FIRES.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=scripts/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib.sh"
export LC_ALL=C

tool=$1
shift
chosen_cases=$*
workload=$top/build/tests/bench/workload
# Starts a program of tests/bench/fetch-peers, which needs the libraries that came with it.
libraries=$cache/peers/usr/lib/x86_64-linux-gnu
peer=("$libraries/ld-linux-x86-64.so.2" --library-path "$libraries")
tracing=/sys/kernel/tracing
name=bench$$
buffer_mb='' cases=''

# Both the guest's kprobe and the native tracepoint have this field.
field='who'
# It has integer and string arguments, and no tracer calls it.
symbol=do_fchownat
tracepoint=sys_enter_getpriority
# shellcheck disable=SC2016
integers='which=$arg4:u32 who=$arg3:u32' string='path=+0($arg2):ustring who=$arg3:u32'

result() { echo "result $1 $2 $tool $3"; }

calculate() { awk "BEGIN { printf \"%.6f\", $1 }"; }

median() { printf '%s\n' "$@" | sort -g | sed -n "$((($# + 1) / 2))p"; }

now_us() { echo "${EPOCHREALTIME/./}"; }

last_cpu() { sed -n 's/^Cpus_allowed_list:.*[^0-9]//p' /proc/self/status; }

# pause SECONDS: starting sleep(1) would cost enough to show in the figures.
pause() { read -r -t "$1" -u "$silence" || true; }

# await PID COMMAND...: until the command succeeds, while the process lives.
await() {
	local pid=$1

	shift
	until "$@" 2>/dev/null; do
		[ -e "/proc/$pid" ] || die "$tool: gave up waiting for $*: $(cat "$log")"
		pause 0.05
	done
}

# is_in_syscall PID NUMBERS
is_in_syscall() {
	local nr

	read -r nr _ <"/proc/$1/syscall" && among "$nr" "$2"
}

is_stopped() { [[ $(<"/proc/$1/stat") = *') T '* ]]; }

# prepare COMMAND...: starts the workload, which waits for release.
prepare() {
	"$@" >"$work/times" 2>"$work/calls" &
	subject=$!
	await "$subject" is_stopped "$subject"
}

release() { kill -CONT "$subject"; }

collect() {
	wait "$subject"
	read -r workload_cpu_ns workload_elapsed_ns <"$work/times"
}

# For the tools whose text comes from a file, $stream.
follow_with_cat() {
	# shellcheck disable=SC2154
	cat "$stream" >"$out" &
	reader=$!
	await "$reader" is_in_syscall "$reader" 0
}

# For the peers that take their kprobes from the kernel's tracefs. Sets $event.
define_event() {
	event=bench/$name
	case $1 in
	tracepoint) event=syscalls/$tracepoint ;;
	string) echo "p:$event $symbol $string" >>"$tracing/kprobe_events" ;;
	*) echo "p:$event $symbol $integers" >>"$tracing/kprobe_events" ;;
	esac
}

undefine_event() {
	[[ ${event-} != bench/* ]] || echo "-:$event" >>"$tracing/kprobe_events"
	event=''
}

# Sets $busy_ns to the time that tasks have run. The clock will not do: it
# jumps over idle time.
read_busy_ns() {
	local word

	# A task's time is added when it leaves the CPU.
	pause 0.001
	while read -ra word; do
		[ "${word[0]}" != cpu0 ] || busy_ns=${word[7]}
	done </proc/schedstat
}

count_lines() { grep -c "${field}[=:\"]" "$1" || true; }

# expect WANTED GOT
expect() {
	[ "$1" = "$2" ] || die "$tool delivered $2 of $1: $(cat "$log")"
}

peer_lost_nothing() {
	! grep -qi 'lost [0-9]' "$out" "$log" && return
	say "$tool's $1 lost events, and is left out"
	return 1
}

clean_up() {
	local pid

	set +e
	for pid in $(jobs -p); do
		kill -INT "$pid" && kill -TERM "$pid" && kill -CONT "$pid"
	done 2>/dev/null
	wait
	# A subshell, since there may be nothing to disarm.
	(disarm) 2>/dev/null
	umount -l "$work" /sys/kernel/debug "$tracing"
	rmdir "$work"
}

# shellcheck source=/dev/null
. "$top/tests/bench/tools/$tool.sh"

work=$(mktemp -d)
out=$work/out log=$work/log mnt=$work/mnt
trap clean_up EXIT
mount -t tmpfs tmpfs "$work"
touch "$log"
mkdir "$mnt"
mkfifo "$work/silence"
exec {silence}<>"$work/silence"
mount -t tracefs tracefs "$tracing"
# bpftrace looks for it at its old place.
mount -t tmpfs tmpfs /sys/kernel/debug
mkdir /sys/kernel/debug/tracing
mount --bind "$tracing" /sys/kernel/debug/tracing
