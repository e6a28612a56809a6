# Private tracers under instances/.
# configurations: native ringbuf module 6.1
# varies with: transport
# shellcheck disable=SC2016,SC2030,SC2031
load helpers

# make_instance NAME: it goes when the test ends.
make_instance() {
	mkdir "$T/instances/$1"
	defer "[ ! -e '$T/instances/$1' ] || rmdir '$T/instances/$1'"
}

# within NAME COMMAND...: runs a helper with $T at that instance.
within() { T=$T/instances/$1 "${@:2}"; }

no_instances() { silent ls "$T/instances"; }

# holdings: the daemon's descriptors and threads, and what it has mapped of the kernel's. The
# pool's threads are left out, since they start on demand and then stay.
holdings() {
	local pid fds threads

	value "$T/status" pid pid
	fds=("/proc/$pid/fd"/*)
	threads=$(cat "/proc/$pid/task"/*/comm | grep -vcx tracefs-pool)
	echo "${#fds[@]} $threads $(grep -c anon_inode "/proc/$pid/maps")"
}

holdings_are() { same "$(holdings)" "$1"; }

# grows NAME: the probe "n" there records more.
grows() {
	local stats=$T/${1:+instances/$1/}probes/n/stats

	value "$stats" recorded
	eventually has_passed "$stats" "$REPLY"
}

has_passed() { value "$1" recorded && ((REPLY > $2)); }

@test "an instance has the whole tree but instances, with probes and errors of its own" {
	local path

	make_instance a
	same "$(ls "$T/instances/a")" "$(find "$T" -mindepth 1 -maxdepth 1 ! -name instances -printf '%f\n' | sort)"
	numbered n 'do limit 1'
	within a numbered n
	within a refused 'stop now' unexpected
	file_lacks "$T/error" 'stop now'
	"$BIN/seek" 3
	fields_are n n=1
	within a fields_are n n=1 n=2 n=3
	for path in instances/a/instances instances/a/probes/x x; do fails mkdir "$T/$path"; done
	for path in instances/a/probes instances; do fails rmdir "$T/$path"; done
	fails mkdir "$T/instances/a"
	has "$REPLY" 'File exists'
}

@test "two instances and the top scope, stop and clear under load, each for itself" {
	local names=('' a b) name other pid idle

	make_instance a
	make_instance b
	numbered n 'do count'
	within a numbered n 'do count'
	within b numbered n 'do count'
	spawn "$BIN/seek" 0 && pid=$!
	spawn sleep 1000 && idle=$!
	for name in "${names[@]}"; do
		# With no wait for the kernel, a scope's last hits may come after a clear.
		within "${name:-..}" ctl "scope pid $idle" stop clear start
		for other in "${names[@]}"; do
			[ "$other" = "$name" ] || grows "$other"
		done
		value_is "$T/instances/${name:-..}/probes/n/stats" recorded 0
		within "${name:-..}" ctl "scope pid $pid"
		grows "$name"
		within "${name:-..}" ctl stop
		for other in "${names[@]}"; do
			[ "$other" = "$name" ] || grows "$other"
		done
		within "${name:-..}" ctl start
	done
	ctl "scope pid $$"
}

@test "a stream sees every record while its neighbours stop and clear" {
	local reader writer

	make_instance a
	make_instance b
	numbered n
	within a numbered n
	within b numbered n
	spawn cat "$T/instances/a/bpf" >got && reader=$!
	within a readers 1
	spawn "$BIN/seek" 20000 && writer=$!
	until gone "$writer"; do
		ctl stop clear start
		within b ctl stop clear "scope pid $reader" start
	done
	within a ctl stop
	finish "$reader"
	same "$(tally got)" '20000 1..20000 lost 0+0'
}

@test "rmdir gives readers their records and an end of file, and refuses later writes" {
	local reader before

	before=$(holdings)
	make_instance a
	within a numbered n
	spawn cat "$T/instances/a/bpf" >got && reader=$!
	within a readers 1
	"$BIN/seek" 100
	exec 8>"$T/instances/a/ctl" 9<"$T/instances/a/snapshot"
	rmdir "$T/instances/a"
	finish "$reader"
	same "$(tally got)" '100 1..100 lost 0+0'
	same "$(cat <&9 | tally -)" '100 1..100 lost 0+0'
	mkdir "$T/instances/a"
	fails sh -c 'echo stop >&8'
	value_is "$T/instances/a/status" state running
	rmdir "$T/instances/a"
	exec 8>&- 9<&-
	eventually holdings_are "$before"
}

@test "hold instance removes it when its holder is killed" {
	local pid before

	before=$(holdings)
	make_instance a
	within a numbered n
	spawn sh -c 'exec 5>"$1"; echo hold instance >&5; : >held; exec sleep 1000' - \
		"$T/instances/a/ctl"
	pid=$!
	eventually test -e held
	within a ctl 'mark another writer comes and goes'
	[ -d "$T/instances/a" ]
	kill -KILL "$pid"
	eventually no_instances
	eventually holdings_are "$before"
	refused 'hold instance' 'mkdir instances/NAME'
}

@test "an idle instance has no rings, before its first probe or after its last" {
	local idle

	make_instance a
	within a numbered n
	within a ctl -:n
	idle=$(holdings)
	within a numbered n
	fails holdings_are "$idle"
	within a ctl -:n
	holdings_are "$idle"
	make_instance b
	# Its one mapping is its state.
	same "$(holdings | cut -d' ' -f3)" "$((${idle##* } + 1))"
}

@test "an instance cannot see beyond the mount's pid" {
	local pid

	mkfifo gate
	spawn sh -c 'read -r _ <gate; "$1" -f 2 1; :' - "$BIN/seek" && pid=$!
	mkdir confined
	mounted+=("$PWD/confined")
	T=$PWD/confined
	"$DAEMON" -o "transport=$TRANSPORT,pid=$pid" none "$T" 3>&- 4>&-
	mkdir "$T/instances/"{all,wider}
	within all numbered n
	within all ctl 'scope all'
	within wider numbered n
	within wider ctl "scope pid $$"
	value_is "$T/instances/all/status" scope "pid $pid"
	"$BIN/seek" 1
	echo >gate
	finish "$pid"
	within all fields_are n n=2
	within wider fields_are n n=2
}

@test "64 can exist, only root makes them, and ro forbids them" {
	own_mount gid=65534
	mkdir "$T/instances/"{1..64}
	fails mkdir "$T/instances/65"
	has "$(<"$T/error")" 'limit of 64'
	rmdir "$T/instances/64"
	fails mkdir "$T/instances/$(printf 'n%.0s' {1..64})"
	has "$(<"$T/error")" 'limit of 63 bytes'
	cd "$T/instances"
	setpriv --reuid 65534 --regid 65534 --clear-groups sh -c '
		cat 1/status >/dev/null && ! mkdir theirs && ! rmdir 1 && ! cat 1/ctl' 2>/dev/null
	cd /
	own_mount ro
	fails mkdir "$T/instances/a"
	has "$REPLY" Read-only
}

@test "mkdir, rmdir, reads and writes that race leave nothing behind" {
	local before line pids=() name

	# It stays, so that the kernel patches no code that the flood is running: QEMU can get that wrong.
	numbered n
	line=$(grep :n "$T/ctl")
	ctl 'disable n'
	before=$(holdings)
	spawn "$BIN/seek" 0
	for name in a b a b; do
		spawn bash -c 'for _ in {1..6}; do
			mkdir "$1"
			printf "hold\n%s\n" "$2 do count" >"$1/ctl"
			echo "$2 do rate 100" >"$1/ctl"
			timeout 1 cat "$1"/{metrics,snapshot,probes/n/table,bpf} >/dev/null &
			echo clear >"$1/ctl"
			rmdir "$1"
		done 2>/dev/null; wait' - "$T/instances/$name" "$line"
		pids+=("$!")
	done
	finish "${pids[@]}"
	no_instances
	eventually holdings_are "$before"
}
