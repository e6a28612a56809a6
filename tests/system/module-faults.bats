# The module's first user, when an allocation in the kernel fails.
# configurations: module
# varies with: nothing
# debug kernel: only
load helpers

setup_file() { :; }

INJECT=/sys/kernel/debug/fail_function

setup_module() {
	own_mount
	unmount "$T"
	eventually holds /sys/module/tracefs_bpf/refcnt 0
}

@test "whichever allocation fails, a ring is refused whole, and the module can be unloaded" {
	setup_module
	[ -d $INJECT ] || mount -t debugfs none /sys/kernel/debug
	echo 0 | tee /sys/kernel/debug/fail{slab,_page_alloc}/{ignore-gfp-wait,verbose} $INJECT/verbose
	echo 0 | tee /sys/kernel/debug/{fail_page_alloc/min-order,fail_usercopy/verbose}
	echo tracefs_bpf_cpus_alloc >$INJECT/inject

	"$BIN/ring-abuse" starve >refusals
	echo >$INJECT/inject
	echo "# $(sort refusals | uniq -c | tr -s ' \n' ' ')" >&3
	has "$(<refusals)" 'open ENOMEM' 'aux ENOMEM'
	eventually rmmod tracefs_bpf
}
