# USDT probes, and tracefs --list.
# configurations: native module ringbuf 6.1
# varies with: kernel verifier processor
# needs: uprobes
# shellcheck disable=SC2016
load helpers

@test "arguments have their sizes and signs, wherever the compiler has put them" {
	local marked

	for marked in "$BIN"/foreign/marked{0,2}; do
		ctl "u:sold $marked:sold item=\$arg1:string \$arg2 \$arg3" "u:all $marked:shop:widths" \
			"u:star $marked:shop:wid* \$arg* if \$arg1 < 0 && arg3 == -1" \
			"u:global $marked:stocked" "u:n $marked:* do count by \$func"
		"$marked" tea >/dev/null
		fields_are sold 'item="tea" arg2=-250 arg3=42' 'item="gift" arg2=0 arg3=43'
		fields_are all 'arg1=-1 arg2=65535 arg3=-1 arg4=18446744073709551615'
		fields_are star "$REPLY"
		fields_are global 'arg1=5 arg2=-6'
		like "$(<"$T/probes/all/snapshot")" "* all $marked:shop:widths arg1=*"
		rows n
		same "$REPLY" $'2 shop:sold\n1 shop:stocked\n1 shop:weighed\n1 shop:widths'
		ctl '-:*' clear
	done
}

@test "a semaphore counts the probe while it is there, and ctl reads back" {
	local marked=$BIN/foreign/marked2

	ctl "u $marked:shop:sold"
	# The kernel adds one for each of the probe's two sites.
	same "$("$marked" tea)" 2
	cp "$T/ctl" saved
	ctl '-:*'
	same "$("$marked" tea)" 0
	cat saved >"$T/ctl"
	cmp saved "$T/ctl"
}

@test "an argument that cannot be read is refused alone, and so is a wrong name" {
	local marked=$BIN/foreign/marked2

	refused "u:w $marked:weighed \$arg1" 'arg1 of shop:weighed' 'cannot read'
	ctl "u:w $marked:weighed"
	"$marked" tea >/dev/null
	fields_are w arg2=1
	has "$(<"$T/probes/w/sites")" 'note arg1 of shop:weighed cannot be read'
	refused "u:x $marked:weighed \$arg3" 'has 2 arguments'
	refused "u:x $marked:shop:sodl" 'did you mean "sold"?'
	refused "u:x $BIN/seek:sold" 'has no USDT probes'
	refused "u:x no-such-program:sold" 'FILE:[PROVIDER:]PROBE'
	refused "u:x $marked:sold%return" 'no return'
}

@test "--list prints lines that ctl takes" {
	local marked=$BIN/foreign/marked0 lines

	"$DAEMON" --list "$marked" >list
	has "$(<list)" "p $marked:main" "u $marked:shop:sold"$'\n'"u $marked:shop:stocked"
	mapfile -t lines <list
	ctl "${lines[@]/#/check }"
	has "$("$DAEMON" --list libc)" $'/libc.so.6:malloc\n'
	fails "$DAEMON" --list list
	has "$REPLY" 'not an ELF program'
	fails "$DAEMON" --list no-such-thing
	has "$REPLY" 'cannot find'
}
