# Programs that hit inside each other's locks, rings and maps.
# configurations: ringbuf module 6.1
# varies with: transport kernel verifier processor
# shellcheck disable=SC2016
load helpers

# bats test_tags=needs:spinlock-functions
@test "user stacks can be taken in the locks that taking one needs" {
	local kind=f

	"$DAEMON" --check | grep -q '^fentry yes' || kind=p
	ctl "$kind:locks _raw_spin_*_irq* do count by \$ustack"
	"$BIN/foreign/frameless" callers
	"$BIN/awkward" remap 20
	ctl stop
	value "$T/probes/locks/stats" recorded
	((REPLY > 20))
}
