# The module's ABI version.
# configurations: module
# varies with: nothing
load helpers

setup_file() { :; }

@test "a module of another ABI version is named, and not used" {
	[ ! -d /sys/module/tracefs_bpf ] || eventually rmmod tracefs_bpf
	insmod "${DAEMON%/*}/tests/kmod/other-abi.ko"
	defer 'rmmod tracefs_bpf'
	TRANSPORT=module fails mount_at "$PWD/dir"
	has "$REPLY" 'has ABI 99'
	TRANSPORT=auto own_mount
	value_is "$T/status" transport ringbuf
	holds "$T/status" 'has ABI 99'
}
