# The kernel's own structs, beside uname, their members read one by one, and pahole.
# configurations: module ringbuf 6.1
# varies with: transport kernel verifier processor
# debug kernel: no
# shellcheck disable=SC2016
load helpers

@test "large structs with names pass the verifier as keys and as what a span keeps" {
	local uts='$task->nsproxy->uts_ns->name'

	ctl "p:t $SEEKER if fd == 777 do count by uts=$uts,task=*\$task,@runqueues.cpu" \
		"p:b $SEEKER kept=*\$task if fd == 777 do begin s by $uts" \
		"r:e $SEEKER s.kept uts=$uts if fd == 777 do end s by $uts"
	"$BIN/seek" 1
	rows t
	like "$REPLY" "1 {sysname=Linux,nodename=*,release=$RELEASE,*} {thread_info={*}... [0-9]"
	fields_are e "kept={thread_info={*}... uts={sysname=\"Linux\",*,release=\"$RELEASE\",*}"
	refused "p $SEEKER do begin u by *\$task" 'not cut'
}

# NAME TARGET POINTER: a connection to a closed port, and a read of a file, reach each target.
unlike_structs() {
	cat <<'END'
file vfs_read file
path vfs_read (&file->f_path)
inode vfs_read file->f_inode
dentry vfs_read file->f_path.dentry
super_block vfs_read file->f_inode->i_sb
file_operations vfs_read file->f_op
cred vfs_read $task->cred
mm_struct vfs_read $task->mm
signal_struct vfs_read $task->signal
task_struct vfs_read $task
tcp_sock tcp_connect ((tcp_sock)sk)
sk_buff ip_output skb
END
}

# bats test_tags=needs:pahole,soak
@test "twelve unlike structs agree with their members read one by one, and types/ with pahole" {
	unlike_structs >structs
	REPLY=$(python3 "$HERE/compare-structs.py" "$T" structs) || fail "$REPLY"
	echo "# $REPLY" >&3
	[[ $REPLY =~ ^12\ structs,\ [0-9]{4}\ values,\ [0-9]{3,}\ offsets$ ]] || fail "$REPLY"
}
