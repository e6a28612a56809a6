# A kernel that lacks what every probe needs.
# configurations: 5.10
# varies with: nothing
load helpers

setup_file() { :; }

@test "--check exits 1, names what is missing, and offers no kind of probe" {
	local status=0 kind

	"$DAEMON" --check >said || status=$?
	same "$status" 1
	has "$(<said)" 'atomics no' 'task no' 'ringbuf yes' 'btf yes' 'func_ip no' 'map_walk no' \
		'loop no this kernel lacks bpf_loop (Linux 5.17), needed for a filter with ~'
	for kind in kprobes tracepoints uprobes fentry; do
		has "$(<said)" "$kind no this kernel is too old"
	done
}

@test "the mount names what is missing, and leaves nothing" {
	local transport

	for transport in auto ringbuf module; do
		TRANSPORT=$transport fails mount_at "$PWD/dir"
		has "$REPLY" 'too old' 'fetching atomics' bpf_get_current_task_btf
		lacks "$REPLY" verifier
	done
	lacks "$(</proc/mounts)" fuse.tracefs
}
