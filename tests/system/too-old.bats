# A kernel that lacks what every probe needs.
# configurations: 5.10
# varies with: nothing
load helpers

setup_file() { :; }

@test "--check exits 1, names what is missing, and offers no kind of probe" {
	local status=0 kind

	"$DAEMON" --check >said || status=$?
	same "$status" 1
	has "$(<said)" 'btf yes' 'bpf yes' 'atomics no' 'task no' 'func_ip no' 'map_walk no' \
		'loop no this kernel is too old: tracefs needs the BPF of Linux 6.1'
	for kind in kprobes tracepoints uprobes fentry; do
		has "$(<said)" "$kind no this kernel is too old"
	done
}

@test "the mount names what is missing, and leaves nothing" {
	local transport

	for transport in auto ringbuf module; do
		TRANSPORT=$transport fails mount_at "$PWD/dir"
		has "$REPLY" 'too old' 'Linux 6.1'
		lacks "$REPLY" verifier
	done
	lacks "$(</proc/mounts)" fuse.tracefs
}
