# tracefs-run.
# configurations: 6.1 module ringbuf
# varies with: nothing
# shellcheck disable=SC2016
load helpers

RUN=$TRACEFS_BUILD/run/tracefs-run
SEEKS='syscalls:sys_enter_lseek n=offset if fd == 777'

setup_file() { :; }

traced() { "$RUN" -o "transport=$TRANSPORT" "$@" 3>&- 4>&-; }

# ends_with STATUS COMMAND...
ends_with() {
	local status=0

	"${@:2}" || status=$?
	same "status $status" "status $1"
}

remains() {
	grep fuse /proc/mounts || :
	ls -d "$TMPDIR"/tmp.* 2>/dev/null || :
	pgrep -x 'tracefs|tracefs-run|cat' || :
}

remains_note() { before=$(remains) && objects_note; }

is_as_before() { same "$(remains)" "$before" && no_new_objects; }

nothing_remains() { eventually is_as_before; }

# start ARGUMENT...: as $script, in a process group of its own as at a terminal, once it traces.
start() {
	spawn setsid env --default-signal "$RUN" -o "transport=$TRANSPORT" "$@" >out 4>&-
	script=$!
	eventually holds "/proc/$script/fd/8/status" 'readers 1'
}

@test "a command is traced from its execve with its descendants, and gives its status" {
	remains_note
	like "$(traced opensnoop -- cat /etc/passwd)" '* cat opensnoop * filename="/etc/passwd" ret=3*'
	spawn "$BIN/seek" 0
	ends_with 7 traced -w calls 't:call raw_syscalls:sys_enter id' 't:exec syscalls:sys_enter_execve filename' \
		"t:n $SEEKS" "t:all $SEEKS do count" -- dash -c 'read -r n; "$0" "$n"; echo mine; exit 7' "$BIN/seek" <<<2 >out
	same "$(<out)" mine
	like "$(tail -n 1 calls)" '* 2'
	like "$(head -n 2 calls)" '* exec * filename="*/dash"*'
	same "$(mawk '$6 == "n" { print $8 }' calls)" $'n=1\nn=2'
	nothing_remains
	ends_with 127 traced opensnoop -- no-such-command 2>err
	has "$(<err)" 'no-such-command: command not found'
}

@test "tables follow the stream, as text or JSON, from definitions and saved files" {
	printf '\xef\xbb\xbf# Mine.\r\nt:b %s do begin s by n\r\n#show\tspans/s/open' "$SEEKS" >'my file'
	traced "t:sum $SEEKS do sum n" 'my file' "t:each $SEEKS" -- "$BIN/seek" 2 >out
	like "$(<out)" $'* n=1\n* n=2\n# sum\n#* sum\n * 3\n# s\n* key=1 *\n* key=2 *'
	traced -j "t:sum $SEEKS do sum n" "t:each $SEEKS" 'my file' -- "$BIN/seek" 2 >out
	jq -es 'map(.of) == [null, null, "sum", "s", "s"] and .[1].fields.n == 2 and .[2].sum == 3' out
}

@test "it ends after the duration, at a probe's limit, or with the process of -p" {
	like "$(traced -d 0.1 'c:tick 99hz do count')" '#* count*'
	ends_with 143 traced -d 100ms 'c:tick 99hz do count' -- sleep infinity
	same "$(traced 'c:tick 99hz do cpu 0 do limit 3' | wc -l)" 3

	mkfifo gate
	spawn dash -c 'read -r _ <gate; exec "$0" 5' "$BIN/seek"
	start -p $! "t:n $SEEKS do count"
	"$BIN/seek" 100
	echo >gate
	finish "$script"
	like "$(<out)" $'#* count\n * 5'
}

@test "Ctrl-C prints the tables, and neither it nor kill -9 leaves anything" {
	local target

	remains_note
	start "p:n $SEEKER if fd == 777 do count"
	"$BIN/seek" 5
	kill -INT -- "-$script"
	finish "$script"
	like "$(<out)" $'#* count\n * 5'
	nothing_remains

	start "p:n $SEEKER do count" -- sleep infinity
	kill -INT -- "-$script"
	ends_with 130 wait "$script"
	like "$(<out)" '#* count*'
	for target in '' -; do
		start "p:n $SEEKER" 2>/dev/null
		disown "$script"
		kill -KILL -- "$target$script"
		nothing_remains
	done
}

@test "what is wrong is said, and the command is not run" {
	remains_note
	fails traced 'p:a vfs_raed' -- touch ran
	like "$REPLY" $'p:a vfs_raed\n    ^\nno function*did you mean "vfs_read"?'
	fails traced -d soon opensnoop -- touch ran
	has "$REPLY" '"soon" is not a duration'
	fails traced -o bufsze=1m opensnoop
	has "$REPLY" 'did you mean "bufsize"?'
	fails traced -w no/where opensnoop -- touch ran
	has "$REPLY" no/where
	fails traced opensnop
	has "$REPLY" 'no recipe or file "opensnop"'
	fails traced -p 4000000 opensnoop
	has "$REPLY" 'no such process'
	fails traced
	has "$REPLY" usage:
	[ ! -e ran ]
	nothing_remains
}

@test "recipes are listed, and completed" {
	local COMP_WORDS=("$RUN" -j runq) COMP_CWORD=2

	like "$("$RUN" -l)" $'*\nrunqlat  *A histogram of the time that tasks wait for a CPU, in ns.\n*'
	# shellcheck source=run/completion.bash
	. "$HERE/../../run/completion.bash"
	_tracefs_run "$RUN"
	same "${COMPREPLY[*]}" 'runqlat runqlen'
}
