# What is outside a scope is spared, and a hung file system holds nobody else up.
# configurations: ringbuf module
# varies with: kernel
# shellcheck disable=SC2016
load helpers

HAZARDS=$BIN/foreign/hazards

# Older kernels cannot confine a breakpoint to a family of processes.
can_spare() { [[ $RELEASE != @(5.*|6.[0-9].*|6.1[01].*) ]]; }

# watcher NAME: a process that says in NAME, for each line written to NAME.in, whether it traps.
watcher() {
	mkfifo "$1.in"
	"$HAZARDS" watch <>"$1.in" >"$1" 3>&- &
	spawned+=("$!")
	eventually holds "$1" ready
}

answer_is() { echo >"$1.in" && eventually holds "$1" "$2"; }

@test "memleak has only the processes of its scope trap, and follows the scope" {
	local inside outside

	watcher outside
	outside=$!
	watcher inside
	inside=$!
	ctl "scope pid $inside"
	cat "$HERE/../../run/recipes/memleak.ctl" >"$T/ctl"
	answer_is inside trapping
	if ! can_spare; then
		has "$(<"$T/probes/memleak_malloc/sites")" 'outside the scope trap too'
		return
	fi
	answer_is outside untouched
	ctl "scope pid $outside"
	answer_is outside trapping
	answer_is inside untouched
}

@test "no hit of a scope is lost as its descendants come and go" {
	ctl "scope pid $BASHPID" "p:last $HAZARDS:last do count"
	"$HAZARDS" family 3
	rows last
	same "$REPLY" 40
}

@test "a scope keeps a descendant that runs a set-user-id program" {
	cp "$HAZARDS" other
	chown 1 other
	chmod u+s other
	ctl "scope pid $BASHPID" "p:lines $LIBC:fgets if \$comm == \"other\" do count"
	mkfifo lines
	spawn sh -c 'exec ./other watch <>lines >answers'
	eventually eval 'echo >lines; rows lines; [ "$REPLY" ]'
}

# stalled: a program runs from a file system that no longer answers, under probes that look into it.
stalled() {
	own_mount
	mkdir slow "$T/instances/other"
	: >gate
	spawn "$BIN/stalling" "$BIN/awkward" gate slow
	defer "umount -l $PWD/slow"
	eventually test -e slow/program
	mkfifo lines
	exec 8<>lines
	slow/program serve <lines >answers 3>&- 8>&- &
	spawned+=("$!")
	echo >&8
	eventually holds answers -1
	ctl "p:step $PWD/slow/program:step"
	exec 9<gate
	flock 9
	ctl "p:stack $SEEKER \$ustack if fd == 777" "p:rows $SEEKER if fd == 777 do count by \$ustack"
	echo "p:plain $SEEKER if fd == 777" >"$T/instances/other/ctl"
	echo >&8
	eventually holds answers -2
}

@test "with a hung file system under a traced program every file answers, and umount disarms" {
	local file

	objects_note
	stalled
	for file in probes/rows/{table,folded} probes/{stack,step}/snapshot profile metrics status \
		instances/other/snapshot; do
		is_text "$(timeout "$PATIENCE" cat "$T/$file")"
	done
	like "$(<"$T/probes/rows/folded")" '*program* 1'
	value_is "$T/probes/step/stats" recorded 1
	refused "p:late $PWD/slow/program:main" 'has not answered'
	unmount "$T"
	eventually no_new_objects
}

# bats test_tags=slow
@test "with a hung file system under a traced program kill -9 leaves nothing armed" {
	local daemon

	objects_note
	stalled
	value "$T/status" pid daemon
	spawn cat "$T/probes/rows/table" >/dev/null 2>&1 9<&-
	eventually pgrep -x tracefs-inspect
	kill -KILL "$daemon"
	eventually no_new_objects
	eventually gone "$!"
	# The next mount clears away the dead one's definitions.
	own_mount
}
