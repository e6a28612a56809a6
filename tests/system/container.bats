# A daemon in a privileged container, with pid, mount and time namespaces of its own.
# configurations: ringbuf module 6.1
# varies with: kernel
# shellcheck disable=SC2016,SC2030,SC2031
load helpers

setup_file() { :; }

# contained FUNCTION: runs it as the container's first process, with a mount at $T there.
contained() {
	T=$PWD/trace
	mkdir "$T"
	unshare --fork --pid --mount-proc --time --monotonic 86400 --boottime 86400 \
		env "T=$T" "DAEMON=$DAEMON" "BIN=$BIN" "SEEKER=$SEEKER" "CONFIG=$CONFIG" \
		"PATIENCE=$PATIENCE" bash -ec "
		$(declare -f "$1" ctl numbered fields fields_are same like has lacks is_text fail eventually nap holds value)
		\"\$DAEMON\" -o transport=$TRANSPORT none \"\$T\"
		value \"\$T/status\" pid daemon
		trap 'cd / && eventually umount \"\$T\" && eventually test ! -e /proc/\$daemon' EXIT
		$1" 3>&- 4>&-
}

records_inside() {
	local before=$EPOCHSECONDS

	numbered n
	ctl 'p:w vfs_write'
	"$BIN/seek" 1
	fields_are n n=1
	REPLY=$(date +%s -d "$(head -n 1 "$T/probes/n/bpf.json" | jq -r .wall)")
	((before <= REPLY && REPLY <= EPOCHSECONDS))
	# The daemon and the readers are left out, though the programs know them by other ids.
	echo >/dev/null
	dd if="$T/bpf" of=/dev/null count=1 status=none
	lacks "$(cut -d' ' -f5 "$T/snapshot")" tracefs
	lacks "$(cut -d' ' -f5 "$T/snapshot")" dd
}

@test "records come, with the right wall, and without the daemon's own" { contained records_inside; }

scopes_inside() {
	numbered n
	mkfifo gate
	sh -c 'read -r _ <gate; "$1" -f 2 1; :' - "$BIN/seek" &
	ctl "scope pid $!"
	"$BIN/seek" 1
	echo >gate
	wait "$!"
	ctl 'scope cgroup /sys/fs/cgroup/inner'
	"$BIN/seek" -f 3 1
	sh -c 'echo $$ >/sys/fs/cgroup/inner/cgroup.procs; exec "$1" -f 4 1' - "$BIN/seek"
	fields_are n n=2 n=4
}

@test "a scope takes the container's pids, and a cgroup" {
	mkdir /sys/fs/cgroup/inner
	defer 'eventually rmdir /sys/fs/cgroup/inner'
	contained scopes_inside
}

stacks_inside() {
	ctl "p:records $SEEKER \$ustack \$kstack if fd == 777" \
		"p:keys $SEEKER if fd == 777 do count by \$ustack"
	"$BIN/awkward" steps 1
	echo >outside
	eventually holds "$T/probes/records/stats" 'recorded 2'
	# The outsider's stack is whole only if the daemon had read the program during the first run.
	fields_are records "ustack=*;main;verb_steps;step;* kstack=*;$SEEKER" \
		"ustack=?(...;)0x*;0x* kstack=*;$SEEKER"
	has "$(<"$T/probes/keys/folded")" ';main;verb_steps;step;'
}

@test "stacks have names, but for those of processes that it cannot see" {
	mkfifo outside
	spawn sh -c 'read -r _ <outside; exec "$1" recurse 3' - "$BIN/awkward"
	contained stacks_inside
}

@test "a /proc of another pid namespace is refused" {
	mkdir dir
	fails unshare --fork --pid "$DAEMON" none dir
	has "$REPLY" '/proc does not show this pid namespace'
}

@test "in a time namespace, records come and wall is right" {
	local offset before

	for offset in 86400 -5; do
		T=$PWD/trace$offset
		mkdir "$T"
		mounted+=("$T")
		unshare -T --monotonic "$offset" -f "$DAEMON" -o "transport=$TRANSPORT" none "$T" 3>&- 4>&-
		numbered n
		before=$EPOCHSECONDS
		"$BIN/seek" 1
		REPLY=$(date +%s -d "$(head -n 1 "$T/bpf.json" | jq -r .wall)")
		((before <= REPLY && REPLY <= EPOCHSECONDS))
	done
}
