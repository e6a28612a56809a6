# Restrictions that last until the guest ends, so this file runs last.
# configurations: ringbuf
# varies with: kernel
# debug kernel: no
# shellcheck disable=SC2016
load helpers

setup_file() { :; }

@test "where modules must be signed, auto falls back and module names the cause" {
	[ ! -d /sys/module/tracefs_bpf ] || eventually rmmod tracefs_bpf
	echo 1 >/sys/module/module/parameters/sig_enforce
	TRANSPORT=module fails mount_at "$PWD/dir"
	has "$REPLY" sign ringbuf
	TRANSPORT=auto own_mount
	value_is "$T/status" transport ringbuf
	value "$T/status" reason
	has "$REPLY" sign
	numbered n
	"$BIN/seek" 1
	fields_are n n=1
}

@test "lockdown is named as the cause" {
	mount -t securityfs none /sys/kernel/security
	echo confidentiality >/sys/kernel/security/lockdown
	has "$("$DAEMON" --check 2>&1 || :)" lockdown
	if own_mount 2>errors; then
		refused 'p:x vfs_read count' lockdown
	else
		has "$(<errors)" lockdown
	fi
}
