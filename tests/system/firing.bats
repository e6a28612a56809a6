# A site in a program that is attached fires, and one that cannot is refused.
# configurations: native 6.1
# varies with: nothing
# needs: uprobes
# shellcheck disable=SC2016
load helpers

CLONED=$BIN/foreign/cloned

@test "a function that the compiler has cloned is found by its name, but not its arguments" {
	like "$(nm "$CLONED")" '*4bill*.isra.0*'
	ctl "p:bill $CLONED:shop::bill do count" "r:ship $CLONED:ship do count" \
		"p:whole $CLONED:\"shop::bill(long, Order const*, long)\" do count"
	same "$("$CLONED" | wc -l)" 6
	accounted bill 3
	accounted ship 3
	accounted whole 3
	refused "p:x $CLONED:shop::bill \$arg3" 'may have moved'
	refused "p:x $CLONED:$(nm "$CLONED" | mawk '/4bill/ { print $3 }') \$arg3" 'may have moved'
	refused "r:x $CLONED:ship \$retval" 'may have dropped'
	refused "p:x $CLONED:ship+4" 'only a part or a clone'
}

@test "a semaphore that the kernel would raise in another copy of its page is refused" {
	refused "u:x $BIN/foreign/shadowed:shop:sold" 'shares a page of the file'
	# Given the offsets, the kernel does just that.
	[[ $REPLY =~ FILE(:0x[0-9a-f]+\(0x[0-9a-f]+\)) ]]
	ctl "p:raw $BIN/foreign/shadowed${BASH_REMATCH[1]}"
	same "$("$BIN/foreign/shadowed" tea)" 0
}

@test "a call that began before its return probe is seen" {
	local pid

	cp "$BIN/foreign/twin-alpha" app
	mkfifo input
	spawn bash -c 'exec ./app serve <input'
	pid=$!
	exec 5>input
	eventually holds "/proc/$pid/comm" app
	eventually process_is "$pid" S
	ctl "r:plain $PWD/app:serve"
	exec 5>&-
	finish "$pid"
	value_is "$T/probes/plain/stats" recorded 1
}
