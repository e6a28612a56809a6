# A name is that of the moment of the hit, or else an address.
# configurations: 6.1 module
# varies with: kernel
# debug kernel: no
# shellcheck disable=SC2016
load helpers

stacks() {
	ctl "preload $BIN/awkward" "p:keys $SEEKER if fd == 777 do count by \$ustack" \
		"p:records $SEEKER \$ustack if fd == 777"
}

# as_pid PID COMMAND...: at the same addresses each time.
as_pid() {
	echo $(($1 - 1)) >/proc/sys/kernel/ns_last_pid
	setarch -R "${@:2}" 3>&- &
	same "$!" "$1" && wait "$!"
}

@test "a reused pid lends no names to its former owner's stacks" {
	stacks
	as_pid 20000 "$BIN/awkward" steps 2
	has "$(<"$T/probes/keys/folded")" ';main;verb_steps;step;'
	as_pid 20000 "$BIN/awkward-rebuilt" recurse 1
	fields_are records '*;main;verb_steps;step;*' '*;main;verb_steps;step;*' '*;main;recurse;*'
	same "$(grep -c ';main;recurse;.* 1$' "$T/probes/keys/folded")" 1
	# The first program's row has its own names or none.
	REPLY=$(grep ' 2$' "$T/probes/keys/folded")
	[[ $REPLY == *';main;verb_steps;step;'* || $REPLY =~ ^(0x[0-9a-f]+;|\[libc[^;]*;|_[a-z_]*;)*[^\;]*$ ]] ||
		fail "$REPLY"
}

@test "two rows with the same pid and addresses are each named for their own time" {
	objcopy --redefine-sym recurse=descend "$BIN/awkward" renamed
	ctl "preload $PWD/renamed"
	stacks
	as_pid 20000 "$BIN/awkward" recurse 1
	as_pid 20000 ./renamed recurse 2
	REPLY=$(<"$T/probes/keys/folded")
	same "$(grep -c ';main;descend;descend;' <<<"$REPLY") $(grep -c descend <<<"$REPLY")" '1 1'
}

@test "a program that is rebuilt on its inode lends no names to the earlier runs" {
	ctl "p:records $SEEKER at=\$task->mm->start_code \$ustack if fd == 777"
	cp "$BIN/awkward" prog
	unseen sh -c './prog recurse 2; cp "$1" prog' - "$BIN/awkward-rebuilt"
	./prog recurse 2
	fields_are records '*;prog+0x*;prog+0x*' '*;main;recurse;recurse;*'
	cp "$BIN/awkward" prog
	./prog recurse 2
	fields_are records '*;prog+0x*' '*;main;recurse;recurse;*' '*;main;recurse;recurse;*'
}

@test "records keep a module's names when another takes its place, and sites is true" {
	local before

	modprobe dummy numdummies=0
	defer 'modprobe -r dummy brd'
	ctl 'p:d dummy:dummy_* $kstack' 'p:keys dummy:dummy_setup do count by $kstack'
	ip link add d0 type dummy
	ip link del d0
	before=$(<"$T/snapshot")
	has "$before" ';dummy_setup'
	rmmod dummy
	eventually holds "$T/probes/d/sites" 'waiting dummy:dummy_setup'
	modprobe brd rd_nr=0
	ctl 'p:n brd:brd_* $kstack'
	same "$(<"$T/probes/d/snapshot")" "$before"
	lacks "$(<"$T/probes/keys/folded")" brd_
}
