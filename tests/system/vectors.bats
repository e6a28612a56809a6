# Linux 6.12 takes some AVX instructions under a breakpoint for jumps, and skips them.
# configurations: harsh
# varies with: nothing
load helpers

@test "with a probe on every function of libm, sines and powers are right" {
	[ "$HOSTTYPE" != x86_64 ] || holds /proc/cpuinfo ' fma '
	# The kernel decodes a probed instruction at once only if some process has the file.
	mkfifo never
	spawn mawk 1 never
	eventually holds "/proc/$!/maps" libm.so
	ctl "p:all ${LIBC%/*}/libm.so.6:* do count by \$func" "p:sine ${LIBC%/*}/libm.so.6:sinf"
	same "$("$BIN/foreign/hazards" sine 10)" '-0.5440 1000.0'
	value_is "$T/probes/sine/stats" recorded 1
	has "$(<"$T/probes/all/table")" powf
}
