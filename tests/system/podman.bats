# A real runtime, with an image that is made here.
# configurations: ringbuf
# varies with: nothing
# debug kernel: no
# shellcheck disable=SC2016
load helpers
load image

# Where tests/packaging/fetch-runtime has unpacked it, on Debian.
RUNTIME=${TRACEFS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tracefs}/runtime

setup_file() {
	trap - DEBUG
	cd "$BATS_FILE_TMPDIR" || return
	# The guest's changes to its root go with it.
	[ ! -e "$RUNTIME/usr/bin/podman" ] || cp -rn "$RUNTIME"/{usr,etc} /
	mkdir -p /var/lib/containers /etc/containers
	mount -t tmpfs none /var/lib/containers
	printf '%s\n' '[engine]' 'cgroup_manager = "cgroupfs"' 'events_logger = "none"' 'runtime = "crun"' \
		>/etc/containers/containers.conf
	image_make image /bin/dash "$BIN/seek"
	tar -cf image.tar -C image .
	podman import -q image.tar own 3>&- 4>&-
	mount_at "$T"
}

# create NAME SCRIPT [OPTION...]
create() {
	podman create --pull never --network none --no-hosts --log-driver none --name "$1" "${@:3}" own /bin/dash -c "$2" 3>&- 4>&-
	defer "podman rm -ft 0 $1 3>&- 4>&-"
}

start() { podman start "$@" 3>&- 4>&-; }

# awaited NAME FOLDER: runs the container to its end, once probe n of that mount is in its libc.
awaited() {
	podman init "$1" 3>&- 4>&-
	eventually value_is "$2/status" scope "container $1"
	eventually holds "$2/probes/n/sites" 'attached /var/lib/containers/'
	start -a "$1"
}

has_reader() { grep -qsx 'readers 1' "/proc/$1"/fd/*/status; }

# bats test_tags=soak
@test "a scope by name has podman's container and its libc, through a restart" {
	create web 'exec seek -f 1 2'
	create other 'exec seek -f 7 1'
	mkdir "$T/instances/all"
	defer "rmdir $T/instances/all"
	T=$T/instances/all ctl "p:k $SEEKER if fd == 777 do count by \$container,\$nspid"
	ctl 'scope container web' 'p:n libc:syscall n=$arg3:s64 $container if $arg2:s32 == 777'
	value_is "$T/status" scope 'container web waiting'
	awaited web "$T"
	start -a other
	eventually value_is "$T/status" scope 'container web waiting'
	awaited web "$T"
	fields_are n 'n='{1,2,1,2}' container=web'
	T=$T/instances/all rows k
	same "$REPLY" $'4 web 1\n1 other 1'
	# The machine's own libc is spared only for as long as the scope lasts.
	lacks "$(<"$T/probes/n/sites")" " $LIBC:"
	ctl clear 'scope all'
	"$BIN/seek" 1
	fields_are n 'n=1 container=-'
}

# bats test_tags=soak
@test "memleak finds the block that a process in a container keeps, and not the one that it frees" {
	local script

	mkdir shared
	mkfifo shared/gate
	create leaky 'read x </s/gate; x=$(printf %0300000d 1); y=$(printf %0500000d 1); unset y
		echo >/s/done; read z </s/gate' -v "$PWD/shared:/s"
	start leaky
	REPLY=$(podman inspect -f '{{.State.Pid}}' leaky)
	# These two are enough, and each probe takes seconds under emulation.
	grep -E '^#(also|show)|:memleak_(malloc|freed) ' "$HERE/../../run/recipes/memleak.ctl" >memleak.ctl
	spawn "$TRACEFS_BUILD/run/tracefs-run" -o "transport=$TRANSPORT" -p "$REPLY" ./memleak.ctl >out 4>&-
	script=$!
	eventually has_reader "$script"
	echo >shared/gate
	eventually test -e shared/done
	kill "$script"
	finish "$script"
	like "$(mawk '$1 ~ /^[35]0000[0-9]$/ { print $1 }' out)" '30000?'
}

# bats test_tags=soak
@test "tracefs-run -c follows podman's container through a restart" {
	local script top

	create db 'exec seek 1'
	spawn "$TRACEFS_BUILD/run/tracefs-run" -o "transport=$TRANSPORT" -c db \
		'p:n libc:syscall $container if $arg2:s32 == 777 do limit 2' >out 4>&-
	script=$!
	eventually has_reader "$script"
	top=$(dirname "/proc/$script"/fd/*/status)
	awaited db "$top"
	awaited db "$top"
	finish "$script"
	same "$(grep -c 'container=db' out)" 2
}
