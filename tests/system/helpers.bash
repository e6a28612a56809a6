# shellcheck shell=bash disable=SC2016,SC2034
# What the system tests share. A test file starts:
#
#   # configurations: module ringbuf 6.1 native
#   # varies with: transport kernel verifier processor   (some of them; or "nothing")
#   # needs: uprobes        (optional: lines of "tracefs --check", for native)
#   # debug kernel: no      (optional; or "only")
#   load helpers
#
# The first configuration is the one in which a plain scripts/test runs it. Those
# of newest and arm64 take the files of module and ringbuf, and set $CONFIG so.
# --all runs it again along each thing that it varies with: on the other transport, the newest
# kernel, Linux 6.1 with its weaker verifier, and arm64. A test that repeats something many times
# follows a line "# bats test_tags=soak". --all runs that too, but not on the newest kernel or arm64.
# The tag "slow" leaves a test out of the plain run alone.
#
# It then has a mount at $T, reset after each test, and each test runs in an
# empty directory. A file whose tests mount for themselves defines
# "setup_file() { :; }". Under emulation a process costs 20 ms and more, so
# these functions use builtins, and some answer in $REPLY.

CONFIG=${TRACEFS_CONFIG:?run this through scripts/test}
DAEMON=${TRACEFS_DAEMON:?}
HERE=${BASH_SOURCE[0]%/*}
BIN=${TRACEFS_BUILD:?}/tests/programs
OBJECTS=$TRACEFS_BUILD/tests/bpf
SEED=${TRACEFS_SEED:-1}
PATIENCE=${TRACEFS_PATIENCE:-60}
T=$BATS_FILE_TMPDIR/trace
read -r RELEASE </proc/sys/kernel/osrelease
LIBC=/lib/$HOSTTYPE-linux-gnu/libc.so.6
# What the processor calls things: registers, system calls, and the function that $BIN/seek reaches.
if [ "$HOSTTYPE" = aarch64 ]; then
	ARG1=%x0 ARG2=%x1 ARG3=%x2 HALF2=%w1 RESULT=%x0 PC=%pc
	SYS=__arm64_sys NR_READ=63 NR_WRITE=64 SEEKER=ksys_readahead
else
	ARG1=%di ARG2=%si ARG3=%rdx HALF2=%esi RESULT=%ax PC=%ip
	SYS=__x64_sys NR_READ=0 NR_WRITE=1 SEEKER=ksys_lseek
fi

case $CONFIG in
module | harsh) TRANSPORT=module ;;
*) TRANSPORT=ringbuf ;;
esac

setup_file() {
	trap - DEBUG
	mount_at "$T"
}

teardown_file() {
	trap - DEBUG
	[ ! -e "$T/status" ] || unmount "$T"
}

setup() {
	# bats notes the line before every command, which costs 16 ms in a guest.
	# Once, at the failure, is enough.
	trap - DEBUG
	trap 'bats_debug_trap "$BASH_SOURCE" || :; BATS_DEBUG_LAST_STACK_TRACE_IS_VALID=1' ERR
	set -o pipefail
	spawned=() mounted=() deferred=()
	# The first nap changes $!, so it must not come in the middle of a test.
	nap 0
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	local item status=0

	trap - ERR
	for item in $(jobs -pr) $(jobs -ps); do
		[[ " ${spawned[*]} " == *" $item "* ]] || continue
		disown "$item" || continue
		kill -KILL "$item" || :
	done
	for item in "${deferred[@]}"; do eval "$item" || status=1; done
	for item in "${mounted[@]}"; do
		[ ! -e "$item/status" ] || unmount "$item" || status=1
		# What is left is busy, or its daemon is dead.
		[[ $(</proc/mounts) != *" $item "* ]] || umount -l "$item"
	done
	T=$BATS_FILE_TMPDIR/trace
	[ ! -e "$T/status" ] || reset || status=1
	return "$status"
}

# defer COMMAND: evaluates it when the test ends, pass or fail.
defer() { deferred=("$1" "${deferred[@]}"); }

## Assertions

fail() {
	printf '%s\n' "$@" >&2
	return 1
}

# A command that fails inside "$(...)" only gives an empty text, so no check here passes on one.
is_text() { [ "$1" ] || fail 'the text is empty; if that is right, use "silent" or "is_empty"'; }

# same GOT WANTED
same() {
	[ "$1" = "$2" ] || fail "got:" "${1:0:4000}" "wanted:" "${2:0:4000}" || return
	is_text "$1"
}

# silent COMMAND...: it must succeed, and print nothing.
silent() {
	local said

	said=$("$@") || fail "this failed: $*" "${said:0:4000}" || return
	[ -z "$said" ] || fail "this printed something: $*" "${said:0:4000}"
}

# is_empty FILE
is_empty() { silent cat "$1"; }

# between LEAST NUMBER MOST
between() { (($1 <= $2 && $2 <= $3)) || fail "$2 is not from $1 to $3"; }

# like TEXT GLOB
# shellcheck disable=SC2053
like() { [[ $1 == $2 ]] || fail "got:" "${1:0:4000}" "wanted the like of:" "$2"; }

# has TEXT PART...
has() {
	local part

	for part in "${@:2}"; do
		[[ $1 == *"$part"* ]] || fail "no \"$part\" in:" "${1:0:4000}" || return
	done
}

# lacks TEXT PART
lacks() {
	is_text "$1" || return
	[[ $1 != *"$2"* ]] || fail "\"$2\" is in:" "${1:0:4000}"
}

# file_lacks FILE PART: the file may be empty.
file_lacks() { silent mawk -v part="$2" 'index($0, part)' "$1"; }

# fails COMMAND...: it must fail; its output is left in $REPLY.
fails() {
	if "$@" >"$BATS_FILE_TMPDIR/output" 2>&1; then
		fail "this succeeded: $*"
		return
	fi
	REPLY=$(<"$BATS_FILE_TMPDIR/output")
}

## Processes and waiting

# nap SECONDS
nap() {
	[ -n "${nap_fd-}" ] || exec {nap_fd}<> <(:)
	read -r -t "$1" -u "$nap_fd" _ || :
}

# eventually COMMAND...: tries until it succeeds, for $PATIENCE seconds.
eventually() {
	local deadline=$((SECONDS + PATIENCE))

	until "$@" 2>/dev/null; do
		if ((SECONDS > deadline)); then
			"$@" || fail "never came true: $*"
			return
		fi
		nap 0.1
	done
}

# spawn COMMAND...: runs it in the background, as $!, until the test ends.
spawn() {
	"$@" 3>&- &
	spawned+=("$!")
}

# process_is PID STATE: the letter in /proc/PID/stat.
process_is() {
	local line

	read -r line <"/proc/$1/stat" && [[ ${line##*) } == "$2 "* ]]
}

# gone PID
gone() { [ ! -e "/proc/$1" ] || process_is "$1" Z; }

# finish PID...: waits for spawned processes, which must succeed.
finish() {
	local pid

	for pid; do
		eventually gone "$pid" && wait "$pid" || return
	done
}

# holds FILE PART: for use with "eventually".
holds() { [ -e "$1" ] && has "$(<"$1")" "$2"; }

# A sanitizer pads and keeps memory, so what such a daemon takes says nothing of the real one.
is_sanitized() { [[ $DAEMON == *san/* ]]; }

# is_sanitizers_thread PID TASK: TSan has threads that poll. The daemon gives each of its own a name.
is_sanitizers_thread() {
	[[ $DAEMON == *-tsan/* && ${2##*/} != "$1" && $(<"$2/comm") == "$(<"/proc/$1/comm")" ]]
}

# activity PID: a number that grows whenever one of its threads runs.
activity() {
	local task key count

	REPLY=0
	! gone "$1" || fail "no process $1" || return
	for task in "/proc/$1"/task/*; do
		is_sanitizers_thread "$1" "$task" && continue
		while read -r key count _; do
			[[ $key != *ctxt_switches: ]] || REPLY=$((REPLY + count))
		done <<<"$(<"$task/status")"
	done
}

# sleeps_through PID COMMAND...: the process never runs during the command.
sleeps_through() {
	local before

	activity "$1" || return
	before=$REPLY
	"${@:2}" || return
	activity "$1" || return
	same "$((REPLY - before)) wake-ups" '0 wake-ups'
}

## Mounts

# mount_at DIR [OPTIONS]: with this configuration's transport. The machine's
# own kernel is only ever asked about the processes of this shell.
mount_at() {
	local options=transport=$TRANSPORT${2:+,$2}

	[ "$CONFIG" != native ] || options+=,pid=$$
	[ -d "$1" ] || mkdir "$1"
	mounted+=("$1")
	"$DAEMON" -o "$options" none "$1" 3>&- 4>&-
}

# A guest's tests see the debug files of libc only after this, and until the test ends.
debug_files_show() {
	[ "$CONFIG" != native ] || return 0
	umount /usr/lib/debug
	defer 'mount -t tmpfs none /usr/lib/debug'
}

# own_mount [OPTIONS]: makes $T a new mount, for the rest of this test.
own_mount() {
	T=$BATS_TEST_TMPDIR/trace${#mounted[@]}
	mount_at "$T" "$@"
}

# unmount DIR: also waits for the daemon, which cleans up after umount returns.
unmount() {
	local pid

	value "$1/status" pid pid || return
	eventually umount "$1" && eventually gone "$pid"
}

reset() {
	ctl stop '-:*' clear start || return
	[ "$CONFIG" = native ] || ctl 'scope all'
}

# kernel_tracefs: mounts the kernel's own at $K, for the rest of this test.
kernel_tracefs() {
	K=/sys/kernel/tracing
	[ "$CONFIG" != native ] || fail 'only a guest may do this' || return
	mount -t tracefs none "$K"
	defer "umount $K"
}

# objects_note: remembers the kernel's BPF objects, for no_new_objects.
objects_note() { "$BIN/bpf-objects" >"$BATS_TEST_TMPDIR/objects"; }

# By id and not by count, since an earlier test's objects may still have been on their way out.
no_new_objects() {
	"$BIN/bpf-objects" >"$BATS_TEST_TMPDIR/objects-now" || return
	silent mawk 'FILENAME == ARGV[1] { before[$0]; next } !($0 in before)' "$BATS_TEST_TMPDIR"/objects{,-now}
}

## Commands

# ctl LINE...: each must be accepted.
ctl() {
	local line

	for line; do
		printf '%s\n' "$line" >"$T/ctl" || fail "$(<"$T/error")" || return
	done
}

# refused LINE [PART...]: it must be refused, for a cause that has each PART.
# The cause is left in $REPLY.
refused() {
	local lines

	if printf '%s\n' "$1" 2>/dev/null >"$T/ctl"; then
		fail "accepted: ${1:0:200}"
		return
	fi
	mapfile -t lines <"$T/error"
	# A fault of the whole line has no caret.
	[[ ${lines[1]-} != *^* ]] || unset 'lines[1]'
	REPLY=${lines[*]:1}
	[ -n "$REPLY" ] || fail "no cause for: ${1:0:200}" || return
	has "$REPLY" "${@:2}"
}

# numbered NAME [CLAUSES]: a probe whose records have n=N for each call of
# $BIN/seek. It is a kprobe, or natively a tracepoint.
numbered() {
	local head="p:$1 $SEEKER"

	[ "$CONFIG" != native ] || head="t:$1 syscalls:sys_enter_lseek"
	ctl "$head n=offset:s64 if fd == 777 ${2-}"
}

# inode_of FILE: its number in the kernel, which on an overlay is not always that of stat.
inode_of() { mawk '$1 == "ino:" { print $2 }' /proc/self/fdinfo/0 <"$1"; }

# A filter for the calls that $BIN/workload makes.
SUBJECT='$comm == "subject"'

## Reading

# unseen COMMAND...: runs it while the daemon is held, so that the daemon drains no ring and looks
# at no process meanwhile.
unseen() {
	local daemon

	value "$T/status" pid daemon
	defer "kill -CONT $daemon 2>/dev/null || :"
	kill -STOP "$daemon"
	eventually process_is "$daemon" T
	"$@"
	kill -CONT "$daemon"
}

# value FILE KEY [VARIABLE]: from "key value" lines, into $REPLY and that variable.
value() {
	local key

	while read -r key REPLY; do
		[ "$key" = "$2" ] || continue
		printf -v "${3-REPLY}" %s "$REPLY"
		# In the trap that runs a failed test's teardown, a bare return would repeat that failure.
		return 0
	done <<<"$(<"$1")"
	fail "no $2 in $1"
}

# value_is FILE KEY WANTED
value_is() { value "$1" "$2" && same "$2 $REPLY" "$2 $3"; }

# readers N: waits until that many streams are open.
readers() { eventually value_is "$T/status" readers "$1"; }

# fields NAME: the fields of a probe's records, a line each, into $REPLY.
fields() {
	local rest all=

	while read -r _ _ _ _ _ _ _ rest; do
		all+=$rest$'\n'
	done <<<"$(<"$T/probes/$1/snapshot")"
	REPLY=${all%$'\n'}
}

# fields_are NAME GLOB...: one record for each glob, in order.
fields_are() {
	local wanted

	printf -v wanted '%s\n' "${@:2}"
	wanted=${wanted%$'\n'}
	fields "$1"
	[ "${REPLY//[!$'\n']/}" = "${wanted//[!$'\n']/}" ] || same "$REPLY" "$wanted" || return
	like "$REPLY" "$wanted"
}

# rows NAME: a probe's table without its header or padding, into $REPLY.
rows() {
	local words all=

	while read -r -a words; do
		[[ ${words[0]-#} == '#'* ]] || all+=${words[*]}$'\n'
	done <<<"$(<"$T/probes/$1/table")"
	REPLY=${all%$'\n'}
}

# accounted NAME CALLS: the workload has made that many calls that pass the probe's filter. Each
# must be counted once, as recorded, skipped or lost.
accounted() {
	local key count sum=0

	while read -r key count; do
		[[ $key != @(recorded|skipped|lost) ]] || sum=$((sum + count))
	done <<<"$(<"$T/probes/$1/stats")"
	((sum == $2)) || fail "$1 accounts for $sum of $2 calls:" "$(<"$T/probes/$1/stats")"
}

# kernel_hits NAME: how often the kernel has met that kprobe's breakpoints, into $REPLY.
kernel_hits() {
	REPLY=$(mawk -v name="$1" '$1 == name { sum += $2 + $3; found = 1 }
		END { print sum; exit !found }' "$K/kprobe_profile")
}

# stress_holds: a short run of tests/stress on $TRANSPORT. What it said is left in $REPLY.
stress_holds() {
	REPLY=$(TRACEFS_SEED=$SEED "$HERE/../stress/stress" "$TRANSPORT" 20000 0 2>&1 3>&- 4>&-) ||
		fail "$REPLY" || return
	has "$REPLY" 'lines verified'
}

# tally FILE: checks the order of "numbered" records, and prints
# "RECORDS FIRST..LAST lost RING+HISTORY".
tally() { mawk -f "$HERE/tally.awk" "$1"; }

# like_strace NAMES COMMAND...: an s probe and strace agree on a run of that many different calls.
like_strace() {
		ctl 's:sys * if $comm != "strace"' clear start
	rm -f strace.*
	strace -ff -xx -y -o strace "${@:2}" >/dev/null
	ctl stop
	REPLY=$(gawk -f "$HERE/compare-strace.awk" "$T/probes/sys/snapshot" strace.*)
	[[ $REPLY =~ ^[0-9]+\ calls\ ([0-9]+)\ names\ [0-9]{3,}\ values$ ]] || fail "${REPLY:0:4000}" || return
	((BASH_REMATCH[1] >= $1)) || fail "$REPLY"
}
