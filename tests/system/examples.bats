# The scripts and the mount unit in examples/.
# configurations: module
# varies with: nothing
# debug kernel: no
# shellcheck disable=SC2016
load helpers
load scripts

EXAMPLES=$HERE/../../examples

@test "slowcalls shows the slow call and not the quick one" {
	start slowcalls do_nanosleep 700ms '$comm'
	readers 1
	sleep 0.001
	sleep 0.8
	streams ' arg1="sleep" latency='
	like "$(<out)" '* do_nanosleep<-* latency=[1-9]????????*'
	same "$(wc -l <out)" 1
}

@test "funccount counts the calls of a glob's function" {
	start funccount 'write_nul?'
	eventually asleep
	for _ in 1 2 3; do echo >/dev/null; done
	times_out
	like "$(<out)" '#* count func*   3 write_null*'
}

@test "funclatency puts each call in a bucket" {
	start funclatency write_null
	eventually asleep
	for _ in 1 2 3; do echo >/dev/null; done
	times_out
	same "$(total 3)" 3
}

@test "flamegraph draws a busy process" {
	start flamegraph
	eventually asleep
	dd if=/dev/zero of=/dev/null bs=1M count=300 status=none
	times_out
	# On arm64 the kernel's stack skips read_zero(), whose busy callee has no frame.
	has "$(<out)" '<svg' '<title>dd (' vfs_read '</svg>'
}

@test "flightrec prints what came before the failure, and restarts the mount" {
	own_mount overwrite,bufsize=64k
	start flightrec filename_create 'ret == EEXIST' 'syscalls:sys_enter_mkdir*'
	eventually asleep
	fails mkdir first first last
	finish "$script"
	like "$(<out)" '*pathname="first"*pathname="first"* ret=EEXIST kstack=*'
	lacks "$(<out)" '"last"'
	value_is "$T/status" state running
	no_probes
}

@test "a script says so when its mount is stopped or scoped" {
	ctl stop "scope pid $$"
	for script in 'slowcalls write_null' 'funccount write_null 0' 'funclatency write_null 0'; do
		# shellcheck disable=SC2086
		has "$(TRACE=$T "$EXAMPLES"/$script 2>&1 >/dev/null)" \
			"${script%% *}: this mount has been stopped" "sees only the scope pid $$"
	done
}

@test "every script has a usage line, and passes on a refusal" {
	local path count=0

	for path in "$EXAMPLES"/*; do
		[[ -f $path && -x $path ]] || continue
		fails "$path" -h
		like "$REPLY" "usage: ${path##*/} *"
		count=$((count + 1))
	done
	same "$count" 5
	fails env TRACE="$T" "$EXAMPLES/funccount" vfs_raed
	has "$REPLY" 'did you mean "vfs_read"'
}

@test "the mount unit's settings make a mount" {
	local What Where Type Options

	eval "$(grep -E '^(What|Where|Type|Options)=' "$EXAMPLES/trace.mount")"
	mounted+=("$Where")
	mount -t "$Type" -o "$Options" "$What" "$Where" 3>&- 4>&-
	value_is /trace/status state running
}
