# Kprobes with so many sites that they may share a kprobe-multi link, beside those with one.
# configurations: ringbuf module 6.17
# varies with: kernel
# shellcheck disable=SC2016
load helpers

OURS='if $arg1:s32 == 777'

is_linked() { like "$(<"$T/probes/$1/sites")" '*share a kprobe-multi link*'; }

# With 64 slots a return probe still takes a link, and misses none of the daemon's own reads.
# both KIND FIELDS: the probes "one" and "wide" must show the same.
both() {
	defer "ctl '-:*'"
	ctl "$1:one $SEEKER $2 $OURS" "$1:wide ksys_* $2 $OURS"
	"$BIN/seek" 1
	fields_are one '*=0x*'
	fields_are wide "$REPLY"
}

# bats test_tags=needs:kprobe-multi
@test "each return finds its own entry, and its caller" {
	defer "ctl '-:*'"
	ctl "r64:wide ksys_* n=\$arg2:s64 \$latency $OURS"
	is_linked wide
	"$BIN/seek" 3
	fields_are wide n={1,2,3}' latency=[1-9]*'
	like "$(<"$T/probes/wide/snapshot")" "* $SEEKER<-*sys*+0x* n=1 *"
}

# bats test_tags=needs:kprobe-multi
@test "a link gives an entry's arguments and stack" {
	both p 'a=%di b=%si c=%dx sp=$stack fp=%bp $kstack'
	is_linked wide
}

# bats test_tags=needs:kprobe-multi
@test "a link gives a return's result" {
	both r64 'result=%ax fp=%bp'
	is_linked wide
}

# bats test_tags=needs:kprobe-multi
@test "an entry's other registers are right too" {
	# Alone, since a plain kprobe on the function would have the kernel save them all.
	defer "ctl '-:*'"
	ctl "p:wide ksys_* %cs %ss $OURS"
	"$BIN/seek" 1
	fields_are wide '*=0x10 *=0x18'
}

# bats test_tags=needs:kprobe-multi
@test "so are a return's, and its stack" {
	both r64 'bx=%bx r12=%r12 r15=%r15 sp=$stack'
}
