# g probes on the kernel's own failures.
# configurations: ringbuf module 6.1 6.17
# varies with: kernel
# shellcheck disable=SC2016
load helpers

# hooks_are COUNT: of the kernel's functions that start with "shmem_".
hooks_are() { same "$(grep -c '^shmem_' "$K/enabled_functions" || :)" "$1"; }

# sleepers_are PID COUNT
sleepers_are() { same "$(cat "/proc/$1"/task/*/stat | grep -c ') S ')" "$2"; }

full_folder() {
	mkdir memory
	mount -t tmpfs none memory
	defer 'umount memory'
	mkdir -p memory/full/up
}

# direct_read_fails GLOBS ORIGIN: the second is for a kernel that has a short way for small reads.
direct_read_fails() {
	local origin=iomap_dio_bio_iter good=2048 cut=

	# All of the debug kernel's functions are its checks too, which are slow and overfill a tree.
	[[ $1$RELEASE != '*'*-debug ]] || good=64 cut=';...'
	modprobe brd rd_nr=1 rd_size=8192
	mkdir disk
	mke2fs -q -t ext4 /dev/ram0
	mount /dev/ram0 disk
	defer 'umount disk; eventually rmmod brd'
	! grep -q ' __iomap_dio_read_simple' /proc/kallsyms || origin=$2
	dd if=/dev/zero of=disk/file bs=512k count=2 conv=fsync status=none
	defer "ctl '-:*'"
	ctl "scope pid $BASHPID" "g:dio vfs_read via $1 count if ret < 0"
	dd if=disk/file of=/dev/null iflag=direct bs=512 count=$good status=none
	fails dd if=disk/file of=/dev/null iflag=direct bs=100
	ctl 'disable dio'
	fields_are dio "count=100 ret=EINVAL latency=* cause=vfs_read;ext4_file_read_iter;*$origin$cut"
	like "$(<"$T/probes/dio/tree")" "* > vfs_read = EINVAL*>  * $origin = EINVAL*"
	[ "$cut" ] || lacks "$(<"$T/probes/dio/tree")" ...
	value "$T/probes/dio/stats" filtered
	((REPLY > good))
	accounted dio 1
}

# bats test_tags=needs:kprobe-multi,slow
@test "a misaligned direct read is traced to iomap_dio_bio_iter, and good ones leave no tree" {
	direct_read_fails 'ext4_*,iomap_*' ext4_dio_read_iter
	tar -xf "$T/capture.tar" probes/dio/{tree,folded}
	same "$(cat probes/dio/{tree,folded})" "$(cat "$T"/probes/dio/{tree,folded})"
}

# bats test_tags=needs:kprobe-multi,slow
@test "so it is through all of the kernel's functions" {
	direct_read_fails '*' __iomap_dio_read_simple
}

# bats test_tags=needs:kprobe-multi
@test "a missing route is found through error pointers, and so is a folder that is full" {
	full_folder
	ctl "scope pid $BASHPID" 'g:net __sys_connect via inet_*,ip*,__ip* if ret == ENETUNREACH' \
		'g:fs vfs_rmdir via vfs_*,shmem_*,simple_* if ret < 0'
	fails unshare -n bash -c 'echo >/dev/udp/127.0.0.1/9'
	fails rmdir memory/full
	fields_are net '* cause=__sys_connect;*;ip_route_output_key_hash_rcu*'
	like "$(<"$T/probes/net/tree")" '*> * ip_route_output_key_hash_rcu = ENETUNREACH*'
	fields_are fs 'ret=ENOTEMPTY latency=* cause=vfs_rmdir;shmem_rmdir'
	like "$(<"$T/probes/fs/sites")" $'attached vfs_rmdir\n*it follows [1-9][0-9][0-9]* functions*MiB'
}

# bats test_tags=needs:kprobe-multi
@test "its hooks are out while it is at its limit or disabled" {
	kernel_tracefs
	full_folder
	ctl 'g:fs vfs_rmdir via shmem_rmdir,shmem_unlink do limit 2'
	hooks_are 2
	for _ in 1 2 3; do fails rmdir memory/full; done
	same "$(wc -l <"$T/probes/fs/bpf")" 2
	eventually hooks_are 0
	eventually holds "$T/probes/fs/sites" 'waiting vfs_rmdir for "clear", since it has reached its limit'
	same "$(grep -c shmem_rmdir.= "$T/probes/fs/tree")" 2
	ctl clear
	hooks_are 2
	fails rmdir memory/full
	fields_are fs '*;shmem_rmdir'
	ctl 'disable fs'
	hooks_are 0
	same "$(<"$T/probes/fs/sites")" 'waiting vfs_rmdir while it is disabled'
	ctl 'enable fs'
	hooks_are 2
	ctl -:fs
	hooks_are 0
}

# bats test_tags=needs:kprobe-multi
@test "a call that finds no tree free says so, and a task that dies in one gives it back" {
	ctl "scope pid $BASHPID" 'g:nap hrtimer_nanosleep via schedule if $comm == "provoke"' \
		'g:signal get_signal via dequeue_signal if $comm == "dash"'
	spawn "$BIN/provoke" crowd
	eventually sleepers_are $! 601
	kill $!
	eventually value_is "$T/probes/nap/stats" recorded 600
	whole=$(grep -c 'cause=hrtimer_nanosleep' "$T/probes/nap/snapshot")
	((whole > 400 && whole <= 512))
	same "$(grep -c 'cause=\.\.\.$' "$T/probes/nap/snapshot")" $((600 - whole))
	same "$(grep -c 'calls not followed' "$T/probes/nap/tree")" $((600 - whole))

	# They have all died in get_signal().
	eventually gone $!
	for _ in {1..10}; do dash -c 'trap : USR1; kill -USR1 $$'; done
	same "$(grep -c 'dequeue_signal = 10' "$T/probes/signal/tree")" 10
}

# bats test_tags=needs:kprobe-multi
@test "a g probe reads back, and a mistake in one is refused with its cause" {
	ctl 'g vfs_rmdir via shmem_*,simple_* dentry:%pd if ret < 0 do depth 3'
	same "$(<"$T/ctl")" 'g:g_vfs_rmdir vfs_rmdir via shmem_*,simple_* dentry:%pd if ret < 0 do depth 3'
	refused 'g vfs_read' 'say which functions'
	refused 'g vfs_read via if ret < 0' 'say which functions'
	refused 'g vfs_* via *' 'one function'
	refused 'g vfs_read via ext4_*, iomap_*' 'no blanks'
	refused 'g vfs_read via vfs_*,nothing_*' 'no function matches "nothing_*"'
	refused 'g vfs_read via migrate_disable' 'can be followed'
	refused 'g vfs_read via vfs_* do count' 'use an r probe'
	refused 'g vfs_read via vfs_* do depth 64' 'limit of 63'
	refused 'g vfs_read via vfs_* if cause == "x"' 'use grep'
	refused 'r vfs_read do depth 2' 'goes with a g probe'
}

@test "a g probe is accepted just where --check finds kprobe-multi" {
	if grep -Eq '^multi +no' <<<"$("$DAEMON" --check)"; then
		refused 'g vfs_read via vfs_*' 'needs kprobe-multi'
	else
		ctl 'check g vfs_read via vfs_*'
	fi
}
