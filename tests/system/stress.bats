# A short run of tests/stress: floods, and each kind of fault once.
# configurations: module ringbuf
load helpers

setup_file() { :; }

@test "under floods and faults every sum is exact and no record is torn" {
	local said

	said=$(TRACEFS_SEED=$SEED "$HERE/../stress/stress" "$TRANSPORT" 20000 0 2>&1 3>&- 4>&-) || fail "$said"
	has "$said" 'lines verified'
}
