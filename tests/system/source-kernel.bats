# Probes in the kernel and in a module by their debug information.
# configurations: module
# varies with: kernel processor
# debug kernel: no
# shellcheck disable=SC2016
load helpers

MODULES=${DAEMON%/*}/tests/kmod
VMLINUX=${TRACEFS_CACHE:?}/6.12-debug/vmlinux

setup_file() { :; }

# plug FILE: loads that version of the module, as its developer would have it in a folder.
plug() {
	cp "$MODULES/$1.ko" quota.ko
	insmod quota.ko
	defer '[ ! -d /sys/module/quota ] || eventually rmmod quota'
}

call() { echo >/sys/module/quota/parameters/call; }

line_of() { grep -nF -m1 "$1" "$HERE/../kmod/quota.c" | cut -d: -f1; }

@test "a module has its lines, locals, globals and inlined functions" {
	local line refusal

	line=$(line_of 'the line') refusal=$(line_of 'the refusal')
	plug quota
	own_mount "debug=$PWD"
	ctl "p:at quota:quota.c:$line amount room used=account->used limit=quota_house.limit" \
		'p:room quota:quota_room used=account->used' 'p:trail quota_charge:* $line if amount == 500' \
		'p:stack quota_note $kstack:lines if amount == 1' "t:house syscalls:sys_enter_getppid limit=@quota_house.limit do limit 1"
	call
	fields_are at 'amount=5 room=100 used=0 limit=100' 'amount=50 room=95 used=5 limit=100' 'amount=500 room=45 used=55 limit=100'
	[ "$HOSTTYPE" = x86_64 ] || fields_are room used=0 used=5 used=55 used=55
	# The kernel decodes the padding after call_all, and its last instruction may lie in no page.
	if [ "$HOSTTYPE" = x86_64 ]; then
		fields_are room used=0 used=5 used=55
		has "$(<"$T/probes/room/sites")" 'skipped quota:call_all+' 'last function of its module'
		refused 'p quota:call_all+9' 'last function of its module'
	fi
	fields trail
	like "$REPLY" "*quota.c:$line\"*quota.c:$((refusal - 1))\"*"
	lacks "$REPLY" "quota.c:$((refusal + 1))"
	fields stack
	has "$REPLY" "quota_charge@quota.c:$((line - 1));quota_room@quota.c:$(line_of 'quota_note(1)');quota_note@quota.c:"
	bash -c :
	fields_are house limit=100
	has "$("$DAEMON" --list quota:quota_charge -o "debug=$PWD")" "quota.c:$line account amount room"
	refused 'p vfs_write:12' 'has no debug information' "linux-image-$RELEASE-dbg"
	ctl 'p:entry quota_charge $line $vars if amount == 5'
	call
	fields_are entry "line=\"*quota.c:*\" account=0xffff* amount=5"
	rmmod quota
	eventually holds "$T/probes/stack/sites" waiting
	plug quota-rebuilt
	eventually holds "$T/probes/trail/sites" attached
}

@test "a line stays probed while its module is rebuilt, and another build's lines are refused" {
	local line

	line=$(line_of 'the line')
	own_mount "debug=$PWD"
	ctl "p:at quota:quota.c:$line room limit=account->limit if amount == 50"
	plug quota
	eventually holds "$T/probes/at/sites" attached
	call
	rmmod quota
	plug quota-rebuilt
	eventually holds "$T/probes/at/sites" attached
	call
	fields_are at 'room=95 limit=100' 'room=95 limit=100'
	cp "$MODULES/quota.ko" .
	refused "p quota:quota.c:$line" 'only of another build'
}

# bats test_tags=soak,needs:reference-kernel
@test "with Debian's vmlinux, a probe has every copy of a function, as perf probe finds them" {
	local calls=() site

	own_mount "debug=${VMLINUX%/*}"
	ctl 'p:sync vfs_fsync datasync if $comm == "sync"' 'p:get kref_get kref'
	touch file
	for _ in {1..100}; do calls+=(file); done
	sync "${calls[@]}"
	fields sync
	same "$(uniq -c <<<"$REPLY" | xargs)" '100 datasync=0'
	perf probe -k "$VMLINUX" --max-probes 1000 -D kref_get 2>/dev/null | cut -d' ' -f2 >theirs
	between 200 "$(wc -l <theirs)" 300
	while read -r _ site _; do
		[[ $site == *+0x* ]] || site+=+0
		printf '%s+%d\n' "${site%+*}" "${site#*+}"
	done <"$T/probes/get/sites" | sort >ours
	sort -o theirs theirs
	silent comm -23 ours theirs
	for site in $(comm -13 ours theirs); do refused "p ${site%+*}" 'only during boot'; done
}

# bats test_tags=soak,needs:reference-kernel
@test "with Debian's vmlinux, the lines of copy_process show the check that refused a call" {
	local thread handlers

	own_mount "debug=${VMLINUX%/*}"
	ctl 'p:why copy_process:* $line flags=args->flags if $comm == "python3"' \
		'p:task do_exit name=@init_task.comm $kstack:lines if $comm == "python3"'
	# CLONE_THREAD needs CLONE_SIGHAND, and the next check is that this needs CLONE_VM.
	/usr/bin/python3 -c 'import ctypes; [ctypes.CDLL(None).syscall(56, f, 0, 0, 0, 0) for f in (0x10000, 0x800)]'
	fields why
	thread=$(grep 'flags=65536$' <<<"$REPLY") handlers=$(grep 'flags=2048$' <<<"$REPLY")
	same "$(sed '$d; s/ .*//' <<<"$handlers")" "$(cut -d' ' -f1 <<<"$thread")"
	between 5 "$(wc -l <<<"$handlers")" 20
	fields_are task 'name="swapper/0" kstack=*;do_group_exit@exit.c:*;do_exit@exit.c:*'
}
