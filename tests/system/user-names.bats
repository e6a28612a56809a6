# Names in users' programs: of frames, and of targets.
# configurations: native module ringbuf 6.1
# varies with: kernel processor
# needs: uprobes unwind
# shellcheck disable=SC2016
load helpers

FRAMELESS=$BIN/foreign/frameless
SHOP=$BIN/foreign/shop
MARKED='syscalls:sys_enter_getpriority if who == 7777777'

# serve COMMAND...: starts it as $server, with descriptor 5 for its input.
serve() {
	mkfifo input
	spawn bash -c 'exec "$@" <input' - "$@"
	server=$!
	exec 5>input
}

# pool_bytes: how much the pool's threads have read, into $REPLY. It fails while one is at work.
pool_bytes() {
	local task sum=0

	value "$T/status" pid
	for task in "/proc/$REPLY"/task/*; do
		[ "$(<"$task/comm")" = tracefs-pool ] || continue
		value "$task/io" rchar:
		sum=$((sum + REPLY))
		holds "$task/wchan" futex || return
	done
	REPLY=$sum
}

pool_has_read_since() { pool_bytes && ((REPLY > $1)); }

# hit_and_end: one hit of the server, whose names nobody asks for until it has gone.
hit_and_end() {
	local before

	eventually pool_bytes
	before=$REPLY
	echo >&5
	eventually pool_has_read_since "$before"
	exec 5>&-
	finish "$server"
}

@test "a program in a container has its names after the container has gone" {
	mkdir box
	ctl "t:t $MARKED do count by \$ustack"
	serve unshare --mount --pid --fork sh -c \
		'mount -t tmpfs none box && cp "$0" box/app && exec chroot box /app serve' "$FRAMELESS-static"
	hit_and_end
	rows t
	like "$REPLY" '1 *;getpriority'
}

@test "a program has its names though it was deleted, or another has its path" {
	cp "$FRAMELESS-static" app
	ctl "t:t $MARKED do count by \$ustack"
	serve ./app serve
	eventually holds "/proc/$server/comm" app
	cp "$SHOP" new
	mv new app
	hit_and_end
	rows t
	like "$REPLY" '1 *;getpriority'
}

# names_are PROGRAM GLOB: the stack that it has at bottom().
names_are() {
	ctl "preload $PWD/$1" clear
	"./$1" aligned 100
	fields_are t "ustack=$2"
}

@test "a stripped program has the names of its debug link, unless that is of another build" {
	local named='_start;*;main;aligned;bottom;getpriority' unnamed='*;other+0x*;other+0x*;getpriority'

	ctl "t:t ${MARKED/ if/ \$ustack if}"
	mkdir .debug
	objcopy --only-keep-debug "$FRAMELESS" .debug/app.debug
	objcopy --strip-all --add-gnu-debuglink .debug/app.debug "$FRAMELESS" app
	names_are app "$named"
	objcopy --remove-section .note.gnu.build-id app by-checksum
	names_are by-checksum "$named"
	objcopy --only-keep-debug "$SHOP" .debug/app.debug
	cp app other
	names_are other "$unnamed"
	rm other
	cp by-checksum other
	names_are other "$unnamed"
}

@test "a stripped program has the names of its MiniDebugInfo, for frames and targets" {
	ctl "t:t ${MARKED/ if/ \$ustack if}"
	objcopy --only-keep-debug "$FRAMELESS" mini
	xz mini
	objcopy --strip-all --add-section .gnu_debugdata=mini.xz "$FRAMELESS" app
	names_are app '_start;*;main;aligned;bottom;getpriority'
	ctl "check p $PWD/app:bottom"
}

@test "a debug file is found by the build id, in the process's own root" {
	local id

	id=$(readelf -n "$FRAMELESS-static" | mawk '/Build ID/ { print $3 }')
	mkdir -p "box/usr/lib/debug/.build-id/${id:0:2}"
	objcopy --only-keep-debug "$FRAMELESS-static" "box/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
	objcopy --strip-all "$FRAMELESS-static" box/app
	ctl "t:t $MARKED do count by \$ustack"
	serve chroot box /app serve
	echo >&5
	eventually holds "$T/probes/t/table" getpriority
}

@test "a JIT's code has the name in its list, unless two claim it" {
	local list

	ctl "p:u $FRAMELESS:bottom \$ustack"
	unseen "$FRAMELESS" jit >list
	defer "rm -f $(<list)"
	fields u
	like "$REPLY" 'ustack=...;_start;*;main;jit;*;bottom'
	has "$REPLY" ';JS:*total\x20cart.js:1\x3b;'
	ctl clear
	list=$("$FRAMELESS" jit 1)
	defer "rm -f $list"
	fields_are u 'ustack=...;_start;*;main;jit;0x*;bottom'
}

@test "C++ and Rust functions are targets as they are written, and print so when asked" {
	ctl "p:all $SHOP:shop::Cart::add \$func name=\$func:demangled" \
		"p:one $SHOP:\"shop::Cart::add(char const*, long)\" n=\$arg3:s64 \$ustack:demangled" \
		"r:glob $SHOP:store::till::* \$func:demangled" \
		"p:keys $SHOP:\"shop::Cart::add(long)\" do count by \$ustack"
	"$SHOP"
	fields_are all 'func="_ZN4shop4Cart3addEPKcl" name="shop::Cart::add"' \
		'func="_ZN4shop4Cart3addEl" name="shop::Cart::add"'
	fields_are one 'n=41 ustack=_start;*;main;store::till::open;store::till::close;shop::Cart::add'
	fields_are glob 'func="store::till::close"' 'func="store::till::open"'
	like "$(<"$T/probes/keys/folded")" '*;main;_ZN5store*;_ZN4shop4Cart3addEl 1'
	has "$(<"$T/probes/keys/flame.svg")" '<title>shop::Cart::add' '<title>store::till::open'
	cp "$T/ctl" saved
	ctl '-:*'
	cat saved >"$T/ctl"
	cmp saved "$T/ctl"
	refused "p:x $SHOP:shop::Cart::ad" 'did you mean "shop::Cart::add"?'
	refused "p:x $SHOP:\"shop::Cart::add" 'never closed'
	refused "p:x $SHOP:main \$comm:demangled" 'only a stack or $func'
}

@test "a name in quotes is no glob, and --list gives it so" {
	local gopher=$BIN/foreign/gopher line

	line=$("$DAEMON" --list "$gopher" | grep -F 'main.(*T)')
	same "$line" "p $gopher:\"main.(*T).Add\""
	ctl "p:add ${line#p } \$func"
	"$gopher" 2>/dev/null
	fields add
	same "$REPLY" 'func="main.(*T).Add"'
	refused "p:x $gopher:\"main.*\"" 'no function'
	refused "p:x $gopher:main.(*T).Add" 'double quotes'
}

@test "an indirect function is probed in its implementation" {
	ctl "r:add $FRAMELESS:add n=\$arg1:s64 sum=\$retval:s64 \$func" \
		'p:len libc:strcmp text=+0($arg1):string if $comm == "frameless" && text == "indirect" do limit 1'
	"$FRAMELESS" indirect 41
	fields_are add 'n=41 sum=42 func="add"'
	fields_are len 'text="indirect"'
	has "$(<"$T/probes/add/sites")" 'note add is an indirect function'
	refused "p:x $FRAMELESS:add+4" 'takes no offset'
}

@test "a name with several versions means the default one" {
	local old

	old=$(nm -D "$LIBC" | mawk '$3 ~ /^glob@[^@]/ { sub(/^0*/, "0x"); print $1 }')
	ctl 'p:g libc:glob'
	same "$(grep -c ^attached "$T/probes/g/sites")" 1
	has "$(<"$T/probes/g/sites")" "note glob has an older version too, at $old,"
}

@test "a wide glob tells its sites apart, at entries and at returns" {
	ctl "p:in $FRAMELESS:[abcfms]* do count by \$func" \
		"r:out $FRAMELESS:[abcfs]* \$func \$latency if \$func != \"add\" && \$func ~ \"[cfs][aie][lrc]*[dst]\""
	LD_BIND_NOW=1 "$FRAMELESS" callers
	rows in
	has $'\n'"$REPLY"$'\n' $'\n2 second\n' $'\n1 callers\n' $'\n1 first\n' $'\n1 main\n'
	fields_are out 'func="first" latency=[1-9]*' 'func="second" *' 'func="second" *' 'func="callers" *'
	if [ "$CONFIG" != native ] && "$DAEMON" --check | grep '^uprobe_multi yes' >/dev/null; then
		value "$T/status" pid
		grep -qs '^link_type:.*probe_multi' "/proc/$REPLY"/fdinfo/*
	fi
}
