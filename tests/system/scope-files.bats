# Under a scope, a probe goes in the files that the scope's processes have, wherever their roots are.
# configurations: native ringbuf
# varies with: kernel
# needs: uprobes
# shellcheck disable=SC2016
load helpers
load image

# container NAME SCRIPT: runs a shell on an overlay of ./image, as $!, with a fifo NAME as its input.
container() {
	mkdir -p "$1.rw"/{upper,work,root}
	[ -p "$1" ] || mkfifo "$1"
	spawn unshare --mount sh -c 'exec <>"$1"; cd "$1.rw" &&
		mount -t overlay -o "lowerdir=$3,upperdir=$PWD/upper,workdir=$PWD/work" none root &&
		cd root && pivot_root . old && exec /bin/dash -c "echo >/ready; $2"' - "$1" "$2" "$PWD/image"
	eventually test -e "$1.rw/upper/ready"
	rm "$1.rw/upper/ready"
}

# Layers cannot be on an overlay, as a test's folder may be.
layers() {
	mkdir layers
	mount -t tmpfs none layers
	defer "cd / && umount -l $PWD/layers"
	cd layers || return
	image_make image /bin/dash "$BIN/seek" "$BIN/callee"
	cp "$BIN/libcallee.so" "image/${LIBC%/*}"
}

restart() {
	container a 'seek -f 4 1'
	finish $!
}

@test "a library's name is that of two containers from one image, once, and through a restart" {
	local a b

	layers
	container a 'read x; seek -f 1 2'
	a=$!
	container b 'read x; seek -f 3 1'
	b=$!
	ctl "scope pid $BASHPID" 'p:n libc:syscall n=$arg3:s64 if $arg2:s32 == 777'
	has "$(<"$T/ctl")" 'p:n libc:syscall '
	has "$(<"$T/probes/n/sites")" "attached $PWD/image$LIBC:syscall"
	echo >a
	finish "$a"
	echo >b
	finish "$b"
	# With the daemon held, nothing can be armed in time for this one.
	unseen restart
	"$BIN/seek" -f 5 1
	fields_are n n=1 n=2 n=3 n=4 n=5
}

@test "a path or a name that only the scope has, in the same write as the scope" {
	layers
	ln -s /bin/callee image/app
	container a 'read x; /app'
	refused 'p /nowhere:greet' 'cannot open /nowhere'
	printf '%s\n' "scope pid $!" 'p:g /app:greet n=$arg2:s64' 'r:d libcallee.so:library_double $retval:s64' >lines
	cat lines >"$T/ctl"
	refused 'p /app:nothing' 'no function'
	echo >a
	finish $!
	fields_are g n=7
	fields_are d '*=42'
	has "$(<"$T/ctl")" 'p:g /app:greet '
	has "$(<"$T/probes/g/snapshot")" ' /app:greet '
}

@test "a library that is mapped later from a folder of its own gets the probe, and sites says so" {
	mkdir own bad
	cp "$LIBC" own
	cp "$BIN/libcallee.so" bad/libc.so.9
	ctl "scope pid $BASHPID" 'p:n libc:syscall n=$arg3:s64 if $arg2:s32 == 777'
	LD_LIBRARY_PATH=$PWD/own LD_PRELOAD=$PWD/bad/libc.so.9 spawn sleep 600
	eventually holds "$T/probes/n/sites" "note a process mapped $PWD/own/libc.so.6 before"
	eventually holds "$T/probes/n/sites" "skipped $PWD/bad/libc.so.9 "
	# The same file by its own path is no second site.
	ctl "p:n $PWD/own/libc.so.6:syscall n=\$arg3:s64 if \$arg2:s32 == 777"
	LD_LIBRARY_PATH=$PWD/own "$BIN/seek" 1
	fields_are n n=1
}

seek_with_own_libc() {
	LD_LIBRARY_PATH=$PWD/own "$BIN/seek" 1
	rm own/libc.so.6
}

@test "sites says that a library was mapped and went before it could be found" {
	mkdir own
	cp "$LIBC" own
	ctl "scope pid $BASHPID" 'p:n libc:syscall n=$arg3:s64 if $arg2:s32 == 777' "p:other $BIN/seek:main"
	"$BIN/seek" -f 2 1
	ctl 'p:later libc:mkfifo'
	lacks "$(<"$T/probes/n/sites")" 'out of reach'
	unseen seek_with_own_libc
	eventually holds "$T/probes/n/sites" 'out of reach a moment later, so its calls may be missing'
	lacks "$(<"$T/probes/other/sites")" 'out of reach'
	fields_are n n=2
}
