# tracefs-run, where it needs kprobes or the whole machine. run-native.bats has the rest.
# configurations: 6.1 module ringbuf
# varies with: nothing
# shellcheck disable=SC2016,SC2154
load helpers
load run

setup_file() { :; }

remains() {
	printf '%s\n' "$(</proc/mounts)"
	pgrep 'tracefs|sleep' || :
}

remains_note() { before=$(remains) && objects_note; }

is_as_before() { same "$(remains)" "$before" && no_new_objects; }

nothing_remains() { eventually is_as_before; }

@test "Ctrl-C prints the tables, and neither it nor kill -9 leaves anything" {
	remains_note
	start "p:n $SEEKER if fd == 777 do count"
	"$BIN/seek" 5
	kill -INT -- "-$script"
	finish "$script"
	like "$(<out)" $'#* count\n * 5'

	start "p:n $SEEKER" -- sleep infinity
	disown "$script"
	kill -KILL "$script"
	nothing_remains
}

@test "it does not trace itself, and follows a kernel thread" {
	# The guest's other processes are asleep, as this shell is.
	silent traced -d 0.2 't:exec sched:sched_process_exec' 't:call raw_syscalls:sys_enter if $comm == "tracefs-run"'

	start -p "$(pgrep -x migration/0)" 't:ran sched:sched_switch do count'
	taskset -c 0 taskset -c 1 true
	kill "$script"
	finish "$script"
	between 1 "$(tail -n 1 out)" 20
}

@test "what was missed, and what still waits, is said" {
	traced 'r1:nap hrtimer_nanosleep do count' 'p:disk brd:brd_submit_bio' -- dash -c '
		sleep 3600 & until read -r at </proc/$!/wchan; [ "$at" = hrtimer_nanosleep ]; do :; done
		sleep 0.001; sleep 0.001; kill $!' >out 2>err
	same "$(<err)" "tracefs-run: disk: waiting brd:brd_submit_bio for its module to load
tracefs-run: disk: still waiting brd:brd_submit_bio for its module to load
tracefs-run: nap: 2 of its hits were missed, since the kernel could not run the probe or follow a call"
}
