# shellcheck shell=bash disable=SC2034,SC2154
# Which system tests run in which configurations. Part of scripts/test, whose options it reads.
# The breadth is "once", "axes" for --all, or "product".

# The longest first, since two run at a time.
all_configs=(arm64 newest module ringbuf 6.1 native harsh 6.17 5.10)
# A test that needs one of these says so in a line "# bats test_tags=needs:NAME".
# The reference kernel, whose output the docs show, is 6.12 on x86-64.
declare -A lacks=([newest]='traceable-dispatcher reference-kernel' [6.1]=kprobe-multi
	[arm64]='32-bit-uprobes 32-bit-calls kprobe-multi spinlock-functions interruptible-kprobes
		reference-kernel pahole orc')
command -v micromamba >/dev/null || lacks[$arch]+=' micromamba'

# header FILE KEY: the words after "# KEY:".
header() { sed -n "s/^# $2: *//p" "$1"; }

# kernel_of CONFIG
kernel_of() {
	case $1 in
	module | ringbuf | harsh) echo 6.12 ;;
	*) echo "$1" ;;
	esac
}

# Prints why this system cannot have that configuration, if so.
config_obstacle() {
	if [ "$1" = native ]; then
		return
	elif ! has_apt; then
		echo "a guest's kernel comes through apt"
	elif [ "$(kernel_of "$1")" != 6.12 ]; then
		has_mirror || echo "its kernel is in Debian's archive; set TRACEFS_MIRROR"
	elif [ "$1" != ringbuf ]; then
		guest_prepare 6.12
		[ -e "$cache/6.12/headers" ] || echo "this system's kernel is too old for the module"
	fi
}

configs_choose() {
	local config obstacle wanted=(module ringbuf)

	[ "$debug" ] || wanted+=(native 6.1 harsh 5.10)
	[ "$breadth$debug$sanitize" != once ] || wanted+=(arm64)
	for config in "${wanted[@]}"; do
		obstacle=$(config_obstacle "$config")
		if [ "$obstacle" ]; then say "leaving out $config: $obstacle"; else configs+=("$config"); fi
	done
}

# Prints why the running kernel or user cannot run the file, if so.
native_obstacle() {
	local feature

	if [ "$(id -u)" != 0 ]; then
		echo "needs root"
	elif ! unshare --mount true 2>/dev/null; then
		echo "needs a mount namespace"
	else
		[ -e "$logs/check" ] || "$top/build/tracefs" --check >"$logs/check" || :
		for feature in fuse btf bpf tracepoints $(header "$1" needs); do
			grep -E "^$feature +no\b" "$logs/check" || :
		done
	fi
}

# A run is a configuration, or for newest and arm64 one of its halves, such as arm64-module.
# Its profile is the word that the files have for it.
profile_of() { echo "${1#*-}"; }

header_is_valid() {
	local configuration='(module|ringbuf|6\.1|6\.17|5\.10|harsh|native)'

	[[ "$(header "$1" configurations) " =~ ^($configuration )+$ ]] &&
		[[ "$(header "$1" 'varies with') " =~ ^(nothing |((transport|kernel|verifier|processor) )+)$ ]]
}

# first_of FILE: prints the first of its configurations that is being run.
first_of() {
	local config

	for config in $(header "$1" configurations); do
		among "$config" "${configs[*]}" || continue
		[[ $config != native || -z $(native_obstacle "$1") ]] || continue
		echo "$config"
		return
	done
}

# along_axes FILE: prints the runs that differ from its first in one thing that it varies with.
along_axes() {
	local axis transport=module other=module

	among module "$(header "$1" configurations)" || transport=ringbuf
	[ "$(first_of "$1")" != module ] || other=ringbuf
	for axis in $(header "$1" 'varies with'); do
		case $axis in
		transport) printf '%s ' $other ;;
		kernel) printf '%s ' 6.17 newest-$transport ;;
		verifier) printf '6.1 ' ;;
		processor) printf '%s ' arm64-$transport ;;
		esac
	done
}

# is_in_run FILE RUN
is_in_run() {
	among "$(profile_of "$2")" "$(header "$1" configurations)" || return
	case $debug$(header "$1" 'debug kernel') in 1no | only) return 1 ;; esac
	case $breadth:$2 in
	once:arm64-module) [[ $1 == */kprobe.bats ]] ;;
	once:*) [ "$(first_of "$1")" = "$2" ] ;;
	axes:*) among "$2" "$(first_of "$1") $(along_axes "$1")" ;;
	esac
}

# files_for RUN: prints the files that are in it.
files_for() {
	local file obstacle

	for file in "${files[@]}"; do
		is_in_run "$file" "$1" || continue
		obstacle=$([ "$1" != native ] || native_obstacle "$file")
		if [ "$obstacle" ]; then
			say "native: leaving out ${file##*/}: $obstacle"
		else
			echo "$file"
		fi
	done
}

# tests_leave_out RUN FILE...: names each test that is not for this run, and adds to "choice".
tests_leave_out() {
	local tag tags=() all='' name

	for tag in ${lacks[${1%-*}]-} ${lacks[$arch]-}; do tags+=("needs:$tag"); done
	[[ $breadth != once && $breadth:$1 != axes:@(newest|arm64)* ]] || tags+=(soak)
	[ "$breadth$debug$sanitize" != once ] || tags+=(slow)
	for tag in "${tags[@]}"; do
		all+=,!$tag
		sed -n "/^# bats test_tags=.*$tag/{n;s/^@test \(.*\) {.*/\1/p}" "${@:2}" |
			while read -r name; do say "$1: leaving out $name ($tag)"; done
	done
	[ -z "$all" ] || choice+=(--filter-tags "${all#,}")
}
