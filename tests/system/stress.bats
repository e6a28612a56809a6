# A short run of tests/stress: floods, and each kind of fault once.
# configurations: module ringbuf 6.1
# varies with: transport kernel verifier processor
load helpers

setup_file() { :; }

@test "under floods and faults every sum is exact and no record is torn" {
	stress_holds
}
