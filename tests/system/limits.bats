# The limits that take thousands of steps to reach, which is slow under emulation.
# configurations: native
# varies with: nothing
# shellcheck disable=SC2016
load helpers

@test "the limit on probes is named" {
	printf 't:n%d syscalls:sys_enter_lseek\n' {1..1025} >many
	fails dd if=many of="$T/ctl" bs=1M status=none
	has "$(<"$T/error")" limit 1024
	silent ls "$T/probes"
}

@test "the longest sum fits, whatever the limit on the stack" {
	local ones count=2000

	! is_sanitized || count=1000
	printf -v ones '%*s' $count ''
	ulimit -s 1024
	own_mount
	ctl "t:sum syscalls:sys_enter_lseek x=(fd${ones// /+1}) if fd == 777 do limit 1"
	"$BIN/seek" 1
	fields_are sum x=$((777 + count))
}

@test "the limit on open files is named" {
	ulimit -n 8192
	"$BIN/reader" exhaust "$T/bpf"
	# The refused process is gone, and this one has no error of its own.
	readers 0
	has "$(<"$T/error")" limit 4096
}

@test "an endless line is refused at its limit, within a cap on the daemon's memory" {
	local pid

	own_mount
	value "$T/status" pid pid
	value "/proc/$pid/status" VmData:
	prlimit --pid "$pid" --data=$(((${REPLY% kB} + 32768) * 1024))
	fails timeout "$PATIENCE" sh -c 'tr "\0" x </dev/zero >"$1"' - "$T/ctl"
	has "$REPLY" 'write error'
	has "$(<"$T/error")" limit 4096
	numbered n
}

@test "ctl answers beside 1,000 blocked readers, and each gets the next record" {
	local crowd

	numbered n
	spawn "$BIN/reader" crowd "$T/probes/n/bpf" >out && crowd=$!
	readers 1000
	ctl 'mark crowded' 't:other syscalls:sys_enter_tee' -:other
	"$BIN/seek" 1
	ctl stop
	finish "$crowd"
	same "$(grep -c ' n=1$' out)" 1000
}
