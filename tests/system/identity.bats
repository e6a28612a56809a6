# A file has one identity on every file system, and a probe follows its path to another.
# configurations: module 6.1
# varies with: kernel
# shellcheck disable=SC2016
load helpers

MARKED='syscalls:sys_enter_getpriority $ustack if who == 7777777'

# follows PROGRAM: the probe "step" has come to be in the file that has this path now.
follows() {
	local before

	value "$T/probes/step/stats" recorded before
	"$1" steps 1
	value "$T/probes/step/stats" recorded
	((REPLY > before))
}

@test "a program keeps its rules when it is read, whatever that does to its atime" {
	mkdir strict
	mount -t tmpfs -o strictatime none strict
	defer 'umount -l strict'
	cp "$BIN/foreign/frameless" strict/app
	ctl "t:t $MARKED" "preload $PWD/strict/app"
	strict/app aligned 100
	strict/app aligned 100
	fields_are t 'ustack=_start;*;main;aligned;bottom;getpriority'{,}
}

# Loading btrfs into an emulated guest is slow.
# bats test_tags=soak
@test "two programs with one inode number, mtime and path in two subvolumes have their own names" {
	local name pids=()

	modprobe -a btrfs loop
	defer 'eventually modprobe -r btrfs loop'
	truncate -s 120m disk
	mkfs.btrfs -q -K disk
	mkdir pool here
	mount -o loop disk pool
	defer 'eventually umount pool'
	for name in alpha omega; do
		btrfs -q subvolume create "pool/$name"
		cp "$BIN/foreign/twin-$name" "pool/$name/app"
	done
	touch -r pool/{alpha,omega}/app
	same "$(stat -c '%i %y' pool/alpha/app)" "$(stat -c '%i %y' pool/omega/app)"

	ctl "t:t $MARKED" "preload $PWD/pool/alpha/app" "preload $PWD/pool/omega/app"
	for name in alpha omega; do
		mkfifo "$name"
		spawn unshare --mount sh -c 'mount --bind "pool/$0" here && exec here/app serve <"$0"' "$name"
		pids+=("$!")
	done
	exec 5>alpha 6>omega
	eventually holds "/proc/${pids[0]}/wchan" pipe
	eventually holds "/proc/${pids[1]}/wchan" pipe
	echo >&5
	eventually value_is "$T/probes/t/stats" recorded 1
	echo >&6
	eventually value_is "$T/probes/t/stats" recorded 2
	fields_are t 'ustack=_start;*;serve;'{alpha,omega}';getpriority'
}

@test "a probe follows its path through a renamed folder and symbolic links" {
	local name

	mkdir -p links v{1,2,3}/bin
	for name in v?; do cp "$BIN/awkward" "$name/bin/prog"; done
	ln -s ../v1 links/release
	ln -s links/release current
	ctl "p:step $PWD/current/bin/prog:step"
	follows current/bin/prog

	ln -sfn "$PWD/v2" links/release
	eventually follows current/bin/prog
	mv v2 old
	mv v3 v2
	eventually follows current/bin/prog
}

@test "a probe follows its path to what is mounted over it, and back" {
	mkdir bin other
	cp "$BIN/awkward" bin/prog
	cp "$BIN/awkward" other/prog
	ctl "p:step $PWD/bin/prog:step"
	mount --bind other bin
	eventually follows bin/prog
	umount -l bin
	eventually follows bin/prog
}
