# What earlier versions wrote, shipped or was built with, under today's daemon.
# configurations: module ringbuf
# varies with: transport
# debug kernel: no
# shellcheck disable=SC2016,SC2034,SC2154
load helpers
load scripts

RELEASED=$HERE/../released/0.1.0
EXAMPLES=$RELEASED/examples
BUILT=$BIN/../released

# agrees_with RELEASED NOW: today's files may have further lines, and no line may differ.
agrees_with() {
	diff --unchanged-line-format= --new-line-format= "$1" "$2" >changed || (($? == 1)) || return
	is_empty changed
}

# shows_as_released VERSION
shows_as_released() {
	local saved=$HERE/../released/$1/saved.ctl

	ln -sfn "$BUILT" /run/released
	ln -sfn "$BIN/.." /run/built
	"$HERE/../released/show" "$T" "$saved" >shown || fail "$(<shown)" || return
	agrees_with "$HERE/../released/$1/shown" shown || return
	ctl start
	same "$(<"$T/ctl")" "$(<"$saved")"
}

# bats test_tags=needs:reference-kernel
@test "a saved ctl with every construct of 0.1.0 loads, reads back, and gives the same lines, JSON and tables" {
	own_mount
	shows_as_released 0.1.0
}

# bats test_tags=needs:reference-kernel
@test "so does one with every construct that 0.2.0 added" {
	own_mount
	shows_as_released 0.2.0
}

# bats test_tags=soak,needs:reference-kernel
@test "the recipes of 0.2.0 load, and have the same fields and columns" {
	modprobe -a xfs raid0
	own_mount
	"$HERE/../released/show-recipes" "$T" "$HERE"/../released/0.2.0/recipes/* >shown || fail "$(<shown)"
	agrees_with "$HERE/../released/0.2.0/recipes-shown" shown
}

# bats test_tags=soak,needs:reference-kernel
@test "the saved ctl of 0.1.0 works through the module of that release" {
	unmount "$T"
	[ ! -d /sys/module/tracefs_bpf ] || eventually rmmod tracefs_bpf
	insmod "$BUILT/released.ko"
	defer 'unmount "$T" && eventually rmmod tracefs_bpf && mount_at "$BATS_FILE_TMPDIR/trace" && mounted=()'
	TRANSPORT=module own_mount
	shows_as_released 0.1.0
}

# bats test_tags=needs:reference-kernel
@test "an object built with the released header sends structs and raw bytes" {
	ctl "b:own $BUILT/output.o"
	"$BIN/seek" -f 2 1
	"$BIN/seek" -f 1012 1
	fields_are own value=-2 'size=12 raw_data={0x1122334455667788,0xffffffff}'
}

# bats test_tags=needs:reference-kernel
@test "the released scripts that stream" {
	start opensnoop "ret < 0 && $SUBJECT"
	readers 1
	"$BIN/workload" open /no/file
	streams 'filename="/no/file" ret=ENOENT'

	start execsnoop
	readers 1
	/bin/true one 'two words'
	streams "ppid=$BASHPID"' filename="/bin/true" argv={"/bin/true","one","two\x20words"}'

	start killsnoop 'sig == SIGCONT'
	readers 1
	kill -CONT $$
	streams "target=$$ sig=SIGCONT"

	start tcpconnect 'port == 4660'
	readers 1
	fails eval ': </dev/tcp/127.0.0.1/4660'
	streams 'to=::ffff:127.0.0.1 port=4660'

	start slowcalls do_nanosleep 100ms '$comm'
	readers 1
	sleep 0.2
	streams ' arg1="sleep" latency='
}

# bats test_tags=needs:reference-kernel
@test "the released scripts that count" {
	start funccount 'write_nul?'
	eventually asleep
	for _ in 1 2 3; do echo >/dev/null; done
	times_out
	like "$(<out)" '#* count func*   3 write_null*'

	start funclatency write_null
	eventually asleep
	for _ in 1 2 3; do echo >/dev/null; done
	times_out
	same "$(total 3)" 3

	start flamegraph
	eventually asleep
	dd if=/dev/zero of=/dev/null bs=1M count=300 status=none
	times_out
	has "$(<out)" '<svg' read_zero '</svg>'

	modprobe null_blk irqmode=2 completion_nsec=20000000
	defer 'rmmod null_blk'
	own_mount self
	start biolatency
	eventually asleep
	readers 1
	dd if=/dev/nullb0 of=/dev/null iflag=direct bs=4k count=5 status=none
	times_out
	same "$(total 2)" 5
}

# bats test_tags=needs:reference-kernel
@test "the released flight recorder" {
	start flightrec do_mkdirat 'ret == EEXIST' syscalls:sys_enter_mkdir
	eventually asleep
	fails mkdir first first last
	finish "$script"
	like "$(<out)" '*pathname="first"*pathname="first"* ret=EEXIST kstack=*'
	lacks "$(<out)" '"last"'
}
