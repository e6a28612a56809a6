# $context. tests/kmod/overrun.c calls one function from each context, with that one's number.
# configurations: module ringbuf
# varies with: transport kernel processor
# debug kernel: no
# shellcheck disable=SC2016
load helpers

@test "each kind of probe knows the context, and a hit in an NMI is recorded" {
	local name names=(p r f) wanted='0=task 1=softirq 2=irq'

	insmod "${DAEMON%/*}/tests/kmod/overrun.ko"
	defer "ctl '-:*' && eventually rmmod overrun"
	ctl 'p:p limit_set limit $context' 'r:r limit_set limit $context' 'f:f limit_set limit $context' \
		'p:irq limit_set limit if $context == irq'
	if [ "$HOSTTYPE" = x86_64 ]; then
		# Past the hook, a kprobe that is not optimized is a breakpoint, which looks like an NMI.
		echo 0 >/proc/sys/debug/kprobes-optimization
		defer 'echo 1 >/proc/sys/debug/kprobes-optimization'
		ctl 'p:trap limit_set+5 n=%di:s32 $context' 'p:inside limit_set+5 $caller $kstack:offsets'
		names+=(trap) wanted+=' 3=nmi'
	fi
	echo >/sys/module/overrun/parameters/poke
	for name in "${names[@]}"; do
		fields "$name"
		same "$(sed 's/^[a-z]*=//; s/ context//' <<<"$REPLY" | xargs)" "$wanted"
	done
	fields_are irq limit=2
	[ "$HOSTTYPE" != x86_64 ] ||
		like "$(<"$T/probes/inside/snapshot")" '* caller=from_nmi+0x*;from_nmi+0x*;limit_set+0x5'
}
