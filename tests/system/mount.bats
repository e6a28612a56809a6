# Mounting, unmounting, and what is left in the kernel.
# configurations: module ringbuf 6.1
# varies with: transport kernel
# shellcheck disable=SC2016,SC2030,SC2031
load helpers

setup_file() { :; }

@test "mount -t works with no kernel tracefs mounted, and umount leaves nothing" {
	objects_note
	T=$PWD/trace
	mkdir "$T"
	mounted+=("$T")
	mount -t fuse.tracefs -o "transport=$TRANSPORT" none "$T" 3>&- 4>&-
	value_is "$T/status" transport "$TRANSPORT"
	value_is "$T/status" state running
	ctl 'p:open do_sys_openat2' 'r:back do_sys_openat2 filename' 't:exec sched_process_exec'
	lacks "$(</proc/mounts)" ' tracefs '
	kernel_tracefs
	has "$(<"$K/kprobe_events")" tracefs/open
	if [ "$TRANSPORT" = module ]; then
		fails rmmod tracefs_bpf
		has "$REPLY" 'in use'
	fi

	unmount "$T"
	is_empty "$K/kprobe_events"
	eventually no_new_objects
	[ "$TRANSPORT" = ringbuf ] || eventually rmmod tracefs_bpf
}

@test "auto takes the module where the kernel can, and status and --check say why" {
	local check wanted=module answer=yes

	[ "$CONFIG" != 6.1 ] || wanted=ringbuf answer=no
	TRANSPORT=auto own_mount
	value_is "$T/status" transport "$wanted"
	value "$T/status" reason
	[ -n "$REPLY" ]
	check=$("$DAEMON" --check | tr -s ' ' || :)
	has "$check" {root,fuse,btf,bpf,kprobes,tracepoints,uprobes,fentry}' yes' "module $answer"
	if [ "$CONFIG" = 6.1 ]; then
		TRANSPORT=module fails mount_at "$PWD/other"
		has "$REPLY" module
	fi
}

@test "a mount that fails says why, and leaves no mount" {
	local inside='mount --bind /run/tmp "$1" && exec "$2" none "$3"'

	mkdir dir
	fails mount_at "$PWD/dir" bufsize=lots
	has "$REPLY" lots
	fails mount_at "$PWD/dir" nosuchoption
	has "$REPLY" nosuchoption
	echo 'p:x vfs_raed' >commands
	fails mount_at "$PWD/dir" "init=$PWD/commands"
	has "$REPLY" vfs_raed
	fails "$DAEMON" none "$PWD/absent"
	has "$REPLY" absent
	# By descriptor, since the build may be in a directory that nobody cannot enter.
	fails setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/8 none /trace 8<"$DAEMON"
	has "$REPLY" root
	fails unshare --mount sh -c "$inside" - /dev "$DAEMON" "$PWD/dir"
	has "$REPLY" /dev/fuse
	# Without BTF only the module is out of reach.
	fails unshare --mount sh -c "$inside -o transport=module" - /sys/kernel/btf "$DAEMON" "$PWD/dir"
	has "$REPLY" BTF
	lacks "$(</proc/mounts)" fuse.tracefs
}

@test "two mounts use one name, and truncating ctl removes nobody's probe" {
	local first

	kernel_tracefs
	echo 'p:other/a vfs_read' >>"$K/kprobe_events"
	defer "echo -:other/a >>$K/kprobe_events"
	own_mount
	first=$T
	numbered a
	own_mount
	numbered a
	: >"$T/ctl"
	"$BIN/seek" 3
	fields_are a n=1 n=2 n=3
	ctl -:a
	"$BIN/seek" -f 4 1
	T=$first fields_are a n=1 n=2 n=3 n=4
	ctl '-:*'
	has "$(<"$K/kprobe_events")" other/a tracefs/a
}

@test "after kill -9 the readers are released, nothing stays armed, and mounting works" {
	local cat

	objects_note
	own_mount
	numbered n
	spawn cat "$T/bpf" && cat=$!
	readers 1
	value "$T/status" pid
	kill -KILL "$REPLY"
	eventually gone "$cat"
	eventually no_new_objects

	mount_at "$T"
	kernel_tracefs
	is_empty "$K/kprobe_events"
	numbered n
	"$BIN/seek" 1
	fields_are n n=1
	unmount "$T"
	lacks "$(</proc/mounts)" fuse.tracefs
}
