# tracefs-run's options, output, remarks and endings, with traces of the tests' own processes.
# configurations: native ringbuf
# varies with: nothing
# needs: uprobes
# shellcheck disable=SC2016,SC2154
load helpers
load run

setup_file() { :; }

# idler: a process that only waits, as $idler.
idler() {
	spawn sleep infinity
	idler=$!
}

# at_terminal ARGUMENT...: prints what a terminal would get.
at_terminal() { SHELL=/bin/bash script -qec "${RUN@Q} ${*@Q}" /dev/null </dev/null 3>&- 4>&- | tr -d '\r'; }

@test "a command is traced from its execve with its descendants, and gives its status" {
	spawn "$BIN/seek" 0
	ends_with 7 traced -w calls 't:call raw_syscalls:sys_enter id' 't:exec syscalls:sys_enter_execve filename' \
		"t:n $SEEKS" "t:all $SEEKS do count" -- dash -c 'read -r n; "$0" "$n"; echo mine; exit 7' "$BIN/seek" <<<2 >out
	same "$(<out)" mine
	like "$(tail -n 1 calls)" '* 2'
	like "$(head -n 2 calls)" '* exec * filename="*/dash"*'
	same "$(mawk '$6 == "n" { print $8 }' calls)" $'n=1\nn=2'
}

@test "tables follow the stream, as text or JSON, from definitions and saved files" {
	printf '\xef\xbb\xbf# Mine.\r\nt:b %s do count by n\r\n#show\tprobes/each/snapshot' "$SEEKS" >'my file'
	traced "t:sum $SEEKS do sum n" 'my file' "t:each $SEEKS" -- "$BIN/seek" 2 >out
	like "$(<out)" $'* n=1\n* n=2\n# b\n#* count n\n* 1 1\n* 1 2\n# sum\n#* sum\n * 3\n# each\n* n=1\n* n=2'
	traced -j "t:sum $SEEKS do sum n" "t:each $SEEKS" 'my file' -- "$BIN/seek" 2 >out
	jq -es 'map(.of) == [null, null, "b", "b", "sum", "each", "each"] and .[1].fields.n == 2 and .[4].sum == 3' out
}

@test "the duration, a probe's limit or Ctrl-C ends the trace and the command" {
	ends_with 143 traced -d 50ms "t:n $SEEKS do count" -- sleep infinity
	ends_with 143 traced "t:n $SEEKS do limit 3" -- "$BIN/seek" 0 >out
	same "$(tally out)" '3 1..3 lost 0+0'
	start "t:n $SEEKS do count" -- sleep infinity
	kill -INT -- "-$script"
	ends_with 130 wait "$script"
	like "$(<out)" '#* count*'
}

@test "what is wrong is named, and the command is not run" {
	local wrong

	idler
	echo kept >file
	while IFS='|' read -r -a wrong; do
		ends_with "${wrong[0]}" traced "${wrong[@]:2}" 2>err </dev/null
		has "$(<err)" "${wrong[1]}"
	done <<-END
		1|did you mean "sys_enter_lseek"?|-w|file|t sys_enter_lsek|--|touch|ran
		1|"/" needs parentheses here|t sys_enter_lseek do hist offset/1ms|--|touch|ran
		1|did you mean "bufsize"?|-o|bufsze=1m|failed|--|touch|ran
		1|no/where: No such file|-w|no/where|t:n $SEEKS|--|touch|ran
		1|no file "spans/none/open"|t:n $SEEKS|#show spans/none/open|--|touch|ran
		1|there is none|-w|a.svg|t:n $SEEKS|--|touch|ran
		1|there are a, b;|-w|a.svg|t:a $SEEKS do count|t:b $SEEKS do count|--|touch|ran
		1|no such process|-p|4000000|failed
		1|binary data|failed|/bin/ls
		2|"soon" is not a duration|-d|soon|failed|--|touch|ran
		2|-d is given twice|-d|1|--duration=2|failed|--|touch|ran
		2|none has all the others as descendants|-p|$idler|-p|4000000|failed
		2|only one of|-c|web|failed|--|touch|ran
		2|-o gives a scope already|-o|pid=$idler|failed|--|touch|ran
		2|did you mean "tcpconnect"?|tcpconect
		2|a command after --|failed|touch|ran
		2|unrecognized option '--colour'|--colour|failed
		2|usage:|-j
		126|Permission denied|t:n $SEEKS|--|./file
		127|no-such-command: command not found|failed|--|no-such-command
	END
	same "$(ls && cat file)" $'err\nfile\nkept'
}

@test "help, recipes and options are listed, and completed" {
	local COMP_WORDS=("$RUN" -j runq) COMP_CWORD=2

	like "$("$RUN" --help)" 'usage: *--duration*'
	like "$("$RUN" --list)" $'*\nrunqlat  *A histogram of the time that tasks wait for a CPU, in ns.\n*'
	ends_with 1 "$RUN" -l >/dev/full
	# shellcheck source=run/completion.bash
	. "$HERE/../../run/completion.bash"
	_tracefs_run "$RUN"
	same "${COMPREPLY[*]}" 'runqlat runqlen'
	COMP_WORDS[2]=--p
	_tracefs_run "$RUN"
	same "${COMPREPLY[*]}" '--pid --pretty --plain'
	COMP_WORDS=("$RUN" --options '=' ove) COMP_CWORD=3
	_tracefs_run "$RUN"
	same "${COMPREPLY[*]}" overwrite
}

@test "lines may be wrapped, options may be long or late, and a saved scope gives way" {
	idler
	printf '%s\r\n' "# Not wrapped: \\" "t:a $SEEKS \\" '  do count' "scope pid $idler" >saved
	traced saved "t:b $SEEKS \\"$'\n  do sum n' --json --quiet --write=out -- "$BIN/seek" 3
	same "$(jq -c '[.of, .count // .sum]' out)" $'["a",3]\n["b",6]'

	own_mount
	refused "t:a $SEEKS \\" 'does not join lines'
}

@test "the command gets its environment, descriptors and signals as they were" {
	local way

	for way in env "$RUN"; do
		(
			[ "$way" = env ] || set -- "t:n $SEEKS" --
			exec env -i --ignore-signal=INT,CHLD --block-signal=USR1 output=x pid=y "$way" "$@" \
				gawk 'BEGIN {
					for (name in ENVIRON) print name, ENVIRON[name]
					while ((getline <"/proc/self/status") > 0) if (/^Sig(Blk|Ign)|^Umask/) print
					system("ls /proc/$PPID/fd; readlink /proc/$PPID/fd/[789] /proc/$PPID/cwd")
				}' <&- 3>&- 4>&- 7</etc/passwd 8>eight 9>nine >"by-${way##*/}"
		)
	done
	same "$(<by-tracefs-run)" "$(<by-env)"
	has "$(<by-env)" 'output x' 'pid y' /etc/passwd /eight /nine
	traced -q -w out "t:n $SEEKS" -- dash -c '[ ! -e /proc/$$/fd/0 ] && exec "$0" 1' "$BIN/seek" <&- >&- 2>&-
	like "$(<out)" '* n=1'
}

@test "-p follows a process whose main thread has ended, and takes what pidof prints" {
	local orphan gate

	mkfifo gate
	spawn dash -c 'exec "$0" orphan <gate' "$HOLDER"
	orphan=$!
	spawn sleep infinity >gate && gate=$!
	eventually process_is "$orphan" Z
	start -p "$orphan" "t:n $SEEKS do count"
	"$BIN/seek" 100
	kill "$gate"
	finish "$script"
	like "$(<out)" $'#* count\n * 5'

	idler
	start -p "$idler" $BASHPID "t:n $SEEKS do count"
	value_is "/proc/$script/cwd/status" scope "pid $BASHPID"
	kill -HUP "$script"
	finish "$script"
}

@test "what was lost, skipped or noted is said, unless -q" {
	local lines=("t:few $SEEKS do every 10" "t:open $SEEKS do begin s by n do keys 16"
		"r:ends $BIN/seek:[_m][sa]*")

	traced "${lines[@]}" -- "$BIN/seek" 100 >out 2>err
	has "$(<err)" 'tracefs-run: few: 90 of its hits were skipped' 'tracefs-run: open: 84 of its hits were lost' \
		"tracefs-run: ends: skipped $BIN/seek:_start "
	same "$(grep -c ': note the kernel skips 32-bit processes' err)" 1
	lacks "$(<err)" Ctrl-C
	traced -q "${lines[@]:0:2}" -- "$BIN/seek" 100 >out 2>err
	is_empty err
	like "$(at_terminal "t:n $SEEKS" -- echo ran)" $'*tracefs-run: tracing; Ctrl-C ends it\n*ran*'
}

# said_lost: the number in the remark on the history.
said_lost() { sed -n 's/^tracefs-run: \([0-9]*\) records were lost.*history$/\1/p' err; }

@test "records that a slow pipe or a snapshot had no room for are counted" {
	traced -o history=64k "t:n $SEEKS" -- dash -c '"$0" 30000; : >ended' "$BIN/seek" 2>err |
		{ eventually test -e ended; cat; } >out
	same "$(($(grep -c ' n=' out) + $(said_lost)))" 30000

	traced -o history=64k -w out.perfetto.json "t:n $SEEKS" -- "$BIN/seek" 30000 2>err
	same "$(($(jq '[.. | .n? // empty] | length' out.perfetto.json) + $(said_lost)))" 30000

	traced -o history=64k -w out.svg "t:n $SEEKS" "t:sum $SEEKS do count" -- "$BIN/seek" 30000 2>err
	file_lacks err 'were lost'
}

@test "-w appends, and writes a flame graph by the file's name" {
	traced -q -w out "t:n $SEEKS" -- dash -c '"$0" 1; until [ -s out ]; do :; done; : >out; "$0" -f 2 1' "$BIN/seek"
	same "$(tr '\0' Z <out | sed 's/^[0-9].* //')" n=2
	silent traced -q -w out.svg "t:n $SEEKS" "t:sum $SEEKS do sum n by \$comm" -- "$BIN/seek" 4
	like "$(xmllint --xpath '//*[local-name() = "title"]' out.svg)" '*seek*10*'
}

@test "-w writes a capture by the file's name" {
	silent traced -q -w out.tar "t:n $SEEKS" "t:sum $SEEKS do sum n" -- "$BIN/seek" 4
	like "$(tar -xOf out.tar --wildcards '*probes/sum/table')" $'#* sum\n * 10'
	same "$(tar -xOf out.tar --wildcards --exclude '*probes/*' --exclude '*cpu*/*' '*snapshot' | grep -c ' n=')" 4
}

@test "a terminal gets the forms for people, and --pretty and --plain choose" {
	local opens='syscalls:sys_enter_openat filename if filename ~ "/no/*"'
	local job=(-q "t:each $opens" "t:all $opens do count by filename" -- "$BIN/workload" open '/no/a b')

	same "$(at_terminal "${job[@]}" | grep -c '/no/a b')" 2
	same "$(traced --pretty "${job[@]}" | grep -c '/no/a b')" 2
	same "$(at_terminal --plain "${job[@]}" | grep -cF '/no/a\x20b')" 2
	at_terminal -w out "${job[@]}"
	same "$(grep -cF '/no/a\x20b' out)" 2
}

@test "-c and -u say that nothing has the name yet" {
	traced -c 'no such,name' -d 10ms "t:n $SEEKS" 2>err
	has "$(<err)" 'tracefs-run: waiting for container no' 'still waiting for container no'
	traced --unit no-such.service -d 10ms "t:n $SEEKS" 2>err
	has "$(<err)" 'waiting for unit no-such.service'
}

# leaves_nothing COMMAND...: leaves its status in $REPLY, once all that it has started has ended.
# Each of those has the pipe. It must leave no mount or temporary file either.
leaves_nothing() {
	local mounts status=0

	mounts=$(</proc/mounts)
	mkdir -p temporary
	{ TMPDIR=$PWD/temporary "$@" 9>&1 >&5 || status=$?; echo "$status"; } 5>out 2>err |
		timeout "$PATIENCE" cat >status || fail "something is left of: $*" || return
	same "$(</proc/mounts)" "$mounts" && silent ls -A temporary && REPLY=$(<status)
}

into_closed_pipe() { traced "$@" | head -n 1; }

@test "a full disk, a closed pipe and the daemon's death are failures, and end the command" {
	local daemon output forever=(dash -c '"$0" 500; exec sleep infinity' "$BIN/seek")

	mkdir small
	mount -t tmpfs -o size=4k none small
	defer "umount $PWD/small"
	leaves_nothing traced -q -w small/out "t:n $SEEKS" -- "${forever[@]}"
	same "$REPLY $(<err)" '1 tracefs-run: small/out: No space left on device'
	for output in small/table small/flame.svg; do
		leaves_nothing traced -q -w $output "t:n $SEEKS do count" -- true
		same "$REPLY $(<err)" "1 tracefs-run: $output: No space left on device"
	done

	# With the second it has nothing more to print, and must notice the pipe by itself.
	leaves_nothing into_closed_pipe -q "t:n $SEEKS" -- "$BIN/seek" 0
	same "$REPLY$(<err)" 141
	leaves_nothing into_closed_pipe -q "t:n $SEEKS && n == 1" -- "${forever[@]}"
	same "$REPLY$(<err)" 141

	start -q "t:n $SEEKS do count" -- sleep infinity
	value "/proc/$script/cwd/status" pid daemon
	kill -KILL "$daemon"
	ends_with 1 wait "$script"
	has "$(<err)" 'the daemon has ended'
}

# bats test_tags=soak
@test "a signal stops the trace while the output is blocked, and a later one ends the program" {
	mkfifo out
	exec 5<>out
	start -q "t:n $SEEKS" -- "$BIN/seek" 0
	eventually holds "/proc/$script/wchan" pipe_write
	kill "$script"
	eventually holds "/proc/$script/cwd/status" 'state stopped'
	eventually eval "kill $script; gone $script"
	ends_with 143 wait "$script"
}

# bats test_tags=soak
@test "Ctrl-Z and fg lose nothing" {
	local round

	start -q "t:n $SEEKS" -- dash -c 'until [ -e go ]; do :; done; exec "$0" -w out 5000' "$BIN/seek"
	: >go
	for round in {1..50}; do
		kill -STOP "$script" 2>/dev/null || break
		kill -CONT "$script"
		nap "0.00$((round % 3))"
	done
	finish "$script"
	like "$(tally out)" '5000 1..5000 lost 0+0'
}

JOB=(-q "t:n $SEEKS do count" -- dash -c ': >ran')

# moments: prints each system call of a whole run, from the first that is its own, as strace counts them.
moments() {
	strace -o calls "$RUN" "${JOB[@]}" >/dev/null 3>&- 4>&-
	mawk -F'(' '/^[a-z]/ { n = ++count[$1] } /dev.null/ { began = 1 }
		began && /^[a-z]/ && $1 !~ /poll|read|brk|getdents|exit/ { print $1 ":when=" n }' calls
}

# survives SIGNAL MOMENT: success means that the command ran and the table came.
survives() {
	rm -f ran
	leaves_nothing strace -o /dev/null -e "inject=$2:signal=$1" "$RUN" "${JOB[@]}" 3>&- 4>&- || return
	case $1:$REPLY in
	KILL:137 | QUIT:131 | USR1:138 | TERM:143 | INT:130 | HUP:129) ;;
	TERM:0 | INT:0 | HUP:0) [[ -e ran && $(<out) == '#'*' count'* ]] ;;
	*) false ;;
	esac || fail "$1 at $2 gave $REPLY:" "$(<err)"
}

@test "a signal at each main step leaves nothing, and the status says what happened" {
	local moment signals=(KILL TERM) turn=$SEED

	for moment in $(moments | grep -E '^(fsmount|clone|fchdir|pidfd_send_signal):'); do
		survives "${signals[turn++ % 2]}" "$moment"
	done
	((turn > SEED + 4))
}

# bats test_tags=soak
@test "so it is at every system call, and with other signals" {
	local moment signals=(KILL INT QUIT TERM USR1 HUP) turn=$SEED

	ulimit -c 0
	for moment in $(moments); do survives "${signals[turn++ % 6]}" "$moment"; done
	((turn > SEED + 50))
}

@test "systemd accepts the unit, whose command traces until it is stopped" {
	local line

	sed "s|=/[^ ]*/tracefs-run |=$RUN |" "$RUN@.service" >tracefs-run@.service
	systemd-analyze verify --man=no ./tracefs-run@execsnoop.service >said 2>&1 || fail "$(<said)"
	is_empty said

	echo "t:n $SEEKS do count" >recipe
	line=$(sed -n "s|^ExecStart=\(.*\)%I|\1$PWD/recipe|p" tracefs-run@.service)
	spawn env OPTIONS="--pid $BASHPID" dash -c "exec $line" >out 4>&-
	eventually is_tracing $!
	"$BIN/seek" 3
	kill $!
	finish $!
	like "$(<out)" $'#* count\n * 3'
}
