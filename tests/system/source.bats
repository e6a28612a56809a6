# Probes in programs by their debug information, beside gdb, gcov and addr2line.
# configurations: native ringbuf 6.1
# varies with: nothing
# needs: uprobes
# debug kernel: no
# shellcheck disable=SC2016
load helpers

SOURCES=$HERE/../programs/foreign
LEDGER=$BIN/foreign/ledger
FUNCTIONS=(sink clamp fee fill distance weigh classify walk descend work)

# line_of FILE TEXT: its number.
line_of() { grep -nF -m1 "$2" "$SOURCES/$1" | cut -d: -f1; }

# trace_all PROGRAM FIELDS: leaves a record for each line that it runs in records.json.
trace_all() {
	local name

	for name in "${FUNCTIONS[@]}"; do ctl "p:$name $1:$name:* \$line $2"; done
	setarch -R "$1"
	cp "$T/snapshot.json" records.json
	ctl '-:*' clear
}

# like_gdb BUILD: no value differs, and of those that are not floats in registers few are missing.
like_gdb() {
	local shown printable floats lines

	trace_all "$LEDGER-$1" '$func $vars'
	RECORDS=records.json gdb -q -nx -batch -x "$HERE/compare-gdb.py" "$LEDGER-$1" >said 2>&1
	silent mawk '!/^(counts |\[|Using host)/' said
	read -r _ shown printable floats lines < <(grep ^counts said)
	echo "# $1: $shown of $printable values at $lines lines; $floats of the rest are floats" >&3
	between "${#FUNCTIONS[@]}" "$lines" 100
	between $(((printable - floats) * 9 / 10)) "$shown" "$printable"
}

@test "a variable at a line is unavailable or what gdb prints" {
	local FUNCTIONS=(clamp distance descend)

	like_gdb gcc2
}

# bats test_tags=soak
@test "so is every variable at every line, from gcc and clang, with DWARF 4 and 5" {
	local build

	for build in gcc0 gcc2 clang0 clang2 gcc2-4 clang2-4; do like_gdb $build; done
}

@test "a line's probe fires as often as gcov says that the line runs" {
	local build

	cp "$SOURCES/ledger.c" .
	gcc --coverage -DFOLDED= -o counted ledger.c
	./counted
	gcov -t counted-ledger.gcda |
		mawk -F: '$3 ~ /^int main/ { exit } $1 + 0 > 0 && $3 ~ /^\t/ && $3 !~ /^\t(case|default)/ { print $2 + 0, $1 + 0 }' >wanted
	for build in gcc0 clang0 gcc2; do
		trace_all "$LEDGER-$build" ''
		jq -r '.fields.line | sub(".*:"; "")' records.json | sort | uniq -c >got
		# The optimiser makes a conditional move of one assignment, which then has no place.
		[ $build != gcc2 ] || sed -i "/^$(line_of ledger.c 'value = most;') /d" wanted
		silent mawk 'NR == FNR { got[$2] = $1; next } $1 in got && ++compared && got[$1] != $2 { print $0, got[$1] }
			END { if (compared < 70) print "only", compared, "lines" }' got wanted
	done
}

@test "a function is probed at its symbol and at each copy, with its arguments" {
	local build

	for build in gcc0 gcc2 clang0; do
		ctl "p:fee $LEDGER-$build:fee id=order->id percent" "p:most $LEDGER-$build:clamp do count by \$func,most" \
			"p:weigh $LEDGER-$build:weigh a seventh if a == 5" "p:raw $LEDGER-$build:fee \$arg2:u8"
		"$LEDGER-$build"
		fields_are fee 'id=100 percent=2' 'id=101 percent=3' 'id=102 percent=4' 'id=103 percent=5' \
			'id=104 percent=6' 'id=105 percent=7' 'id=100 percent=9'
		fields_are raw arg1={2,3,4,5,6,7,9}
		fields_are weigh 'a=5 seventh=-5'
		rows most
		like "$REPLY" $'7 clamp 900\n6 clamp 3\n*'
		ctl '-:*' clear
	done
	ctl "r:fee $LEDGER-gcc2:fee" "p:register $LEDGER-gcc2:fee $ARG1"
	has "$(<"$T/probes/fee/sites")" 'skipped ' 'this inlined copy of fee has no return'
	has "$(<"$T/probes/register/sites")" 'skipped ' 'not in their registers'
}

@test "a return has the entry's arguments and the globals, and a line reads back" {
	local line

	line=$(line_of ledger.c 'sink((long)length);')
	ctl "r:walk $LEDGER-gcc2:walk id=first->next->id scale=rounds \$retval:s64" \
		"p:at $LEDGER-gcc0:foreign/ledger.c:$line whole=*order x=(point)(&order->at)->x if order->state == SHIPPED"
	"$LEDGER-gcc2"
	"$LEDGER-gcc0"
	fields_are walk 'id=101 scale=6 arg3=-*'
	fields_are at 'whole={id=102,state=SHIPPED,rush=0,zone=6,name="oats",price=5,at={x=102,y=-102},next=0x0} x=102' '*x=105'
	has "$(<"$T/probes/at/sites")" "ledger.c:$line"
	cp "$T/ctl" saved
	ctl '-:*'
	cat saved >"$T/ctl"
	same "$(<"$T/ctl")" "$(<saved)"
}

@test "C++ has this, bases, references, enums, templates and namespaces" {
	local cart=$BIN/foreign/cart

	ctl "p:add $cart:shop::Cart::add sku own=this->id items=this->items kind=order.kind next=next->id taken" \
		"r:back $cart:shop::Cart::add sku id=next->id" "p:twice $cart:shop::twice amount" \
		"p:tax $cart:shop::tax amount" "p:line $cart:cart.cc:$(line_of cart.cc 'the line') due"
	"$cart"
	fields_are add 'sku="tea" own=80 items=3 kind=Tool next=42 taken=5' 'sku="jam" own=80 items=5 kind=Food next=(fault) taken=137'
	fields_are back 'sku="tea" id=42'
	fields_are twice amount=41 amount=42
	fields_are tax amount=82 amount=84
	fields_are line due=82 due=84
}

@test "Rust and Go have their variables by name" {
	cat >sum.rs <<-'END'
		struct Order { id: u64, count: i16 }
		#[inline(never)]
		fn price(order: &Order, name: &str, rate: u32) -> u64 {
		    let base = order.id * rate as u64;
		    base + name.len() as u64 + order.count as u64
		}
		fn main() { println!("{}", price(&Order { id: 7, count: 2 }, "tea", 3)); }
	END
	rustc -g sum.rs
	ctl "p:rust $PWD/sum:sum::price:2 id=order->id length=name.length rate base"
	./sum
	fields_are rust 'id=7 length=3 rate=3 base=21'
	cat >sum.go <<-'END'
		package main
		type Order struct { id uint64; count int16 }
		//go:noinline
		func price(order *Order, name string, rate uint32) uint64 {
			return order.id*uint64(rate) + uint64(len(name))
		}
		func main() { println(price(&Order{7, 2}, "tea", 3)) }
	END
	GOCACHE=$TRACEFS_BUILD/tests/programs/foreign/go-cache CGO_ENABLED=0 go build -o gopher sum.go
	ctl "p:go $PWD/gopher:main.price id=order->id length=name.len rate"
	./gopher
	fields_are go 'id=7 length=3 rate=3'
}

@test "what cannot be had is refused with the cause" {
	local line

	line=$(line_of ledger.c 'calls++;')
	refused "p $LEDGER-gcc0:ledger.c:$((line - 1))" 'has no code' "ledger.c:$((line - 2));" "below is ledger.c:$line"
	refused "p $LEDGER-gcc0:classify:4" 'classify:4 has no code' 'below is classify:5'
	refused "p $LEDGER-gcc0:absent.c:4" 'no code from a file "absent.c"'
	refused "p $LEDGER-gcc0:absent:4" 'no function "absent"'
	refused "p $LEDGER-gcc0:classify:5 scor" 'no variable "scor"' 'it has state count calls score' 'did you mean "score"'
	refused "p $LEDGER-gcc0:classify:3 score" 'no variable "score"'
	refused "p $LEDGER-gcc2:fill price" 'unavailable at every site'
	refused "r $LEDGER-gcc0:classify:5" 'only a p probe'
	refused "p $LEDGER-gcc0:ledger.c:*" 'is a file'
	strip -g -o bare "$LEDGER-gcc2"
	refused "p $PWD/bare:walk:3" 'has no debug information' -dbgsym
	refused "p $PWD/bare:walk first" 'has no debug information'
	ctl "p:bare $PWD/bare:walk"
	has "$(<"$T/probes/bare/sites")" 'note inlined copies cannot be seen'
}

@test "separate and shared debug files serve, but not those of another build" {
	cp "$LEDGER-gcc2" one
	cp "$LEDGER-gcc0" other
	dwz -m common.debug -r one other
	objcopy --only-keep-debug --compress-debug-sections one one.debug
	objcopy --strip-debug --add-gnu-debuglink=one.debug one
	ctl "p:fee $PWD/one:fee id=order->id if percent == 9"
	./one
	fields_are fee id=100
	mv common.debug away
	refused "p $PWD/one:walk:3" 'needs common.debug'
	objcopy --only-keep-debug other one.debug
	refused "p $PWD/one:walk:3" 'only of another build'
}

@test "damaged or huge debug information is refused, and the symbols still take probes" {
	own_mount memory=256m
	objcopy --dump-section .debug_info=info "$LEDGER-gcc2" copy
	head -c 900 info >damage
	tr '\0-\377' '\377' <info | tail -c +901 >>damage
	objcopy --update-section .debug_info=damage "$LEDGER-gcc2" damaged
	refused "p $PWD/damaged:walk:3" 'is damaged'
	cp "$LEDGER-gcc2" huge
	objcopy --compress-debug-sections huge
	# A compressed section's header has the size that it claims in its second word.
	printf '\0\0\0\0\1' | dd of=huge bs=1 conv=notrunc status=none \
		seek=$((0x$(readelf -SW huge | sed -n 's/.* \.debug_info  *PROGBITS  *[0-9a-f]* \([0-9a-f]*\) .*/\1/p') + 8))
	refused "p $PWD/huge:walk:3" 'too large for the limit on memory'
	ctl "p:damaged $PWD/damaged:walk" "p:huge $PWD/huge:walk"
	./damaged
	./huge
	fields_are damaged ''
	value_is "$T/probes/huge/stats" recorded 1
	has "$(<"$T/probes/damaged/sites")" 'inlined copies cannot be seen' damaged
}

@test "--list gives lines that ctl takes, with their variables" {
	"$DAEMON" --list "$LEDGER-gcc0:descend" >listed
	like "$(<listed)" "p $LEDGER-gcc0:descend:1 # *ledger.c:$(($(line_of ledger.c 'long descend(') + 1)) depth"$'\n*:9 # * depth below marks\n*'
	cat listed >"$T/ctl"
	same "$(wc -l <"$T/ctl")" "$(wc -l <listed)"
}

@test "--list keeps apart the variables of functions that share a name" {
	printf 'static int twin(int %s)\n{\n\treturn %s;\n}\nint %s(void) { return twin(1); }\n' left left main >a.c
	sed 's/left/right/; s/main/other/' a.c >b.c
	gcc -g a.c b.c -o twins
	"$DAEMON" --list ./twins:twin >listed
	like "$(grep twin:2 listed)" "p $PWD/twins:twin:2 # @(a.c:3 left; b.c:3 right|b.c:3 right; a.c:3 left)"
	cat listed >"$T/ctl"
}

# like_addr2line PROBE FILE FUNCTION: compares its record's frames from that function on.
like_addr2line() {
	local frame address wanted='' name place

	for frame in $(jq -r '.fields.offsets[]' "$T/probes/$1/snapshot.json" | sed -n "/^$3+/,\$p"); do
		address=$(nm "$2" | mawk -v name="${frame%+*}" '$3 == name && !n++ { print $1 }')
		# Each frame but the last is named by the instruction before its return address.
		[[ $frame == *+0x0 ]] || frame+=-1
		while read -r place && read -r name; do
			wanted+=";${name#__GI_}@${place% (*}"
		done < <(addr2line -fis -e "$2" "$(printf %x $((0x$address + ${frame#*+})))" | tac)
	done
	like ";$(jq -r '.fields.lines | join(";")' "$T/probes/$1/snapshot.json")" "*$wanted"
	is_text "$wanted"
}

@test "\$ustack:lines agrees with addr2line, in a record and in a table" {
	local build

	for build in gcc2 gcc0; do
		ctl "p:one $LEDGER-$build:sink offsets=\$ustack:offsets lines=\$ustack:lines if value == -1 do limit 1" \
			"p:all $LEDGER-$build:sink do count by \$ustack:lines"
		"$LEDGER-$build"
		like_addr2line one "$LEDGER-$build" work
		has "$(<"$T/probes/all/folded")" "$(jq -r '.fields.lines | join(";") | sub(".*;work@"; "")' "$T/probes/one/snapshot.json") "
		ctl '-:*' clear
	done
}

@test "Debian's debug files give libc's arguments, members and lines" {
	local id

	debug_files_show
	id=$(readelf -n "$LIBC" | sed -n 's|.*Build ID: \(..\)|\1/|p')
	ctl 'p:open libc:fopen filename mode if filename == "wanted"' \
		'p:close libc:fclose fd=fp->_fileno if $comm == "cksum" && fp->_fileno > 2' \
		'p:read libc:_IO_file_read offsets=$ustack:offsets lines=$ustack:lines if $comm == "cksum" do limit 1'
	echo text >wanted
	/usr/bin/cksum wanted 3>&- 4>&-
	fields_are open 'filename="wanted" mode="r"'
	fields_are close fd=3
	like_addr2line read "/usr/lib/debug/.build-id/$id.debug" _IO_file_xsgetn
}

@test "Debian's debug files give a server's arguments and members" {
	local root=$TRACEFS_CACHE/fleet

	own_mount "debug=$root/usr/lib/debug"
	ctl "p:get $root/usr/sbin/vsftpd:handle_retr file=p_sess->ftp_arg_str.PRIVATE_HANDS_OFF_p_buf:string guest=p_sess->is_anonymous"
	mkdir served
	echo text >served/wanted
	printf '%s\n' listen=YES listen_address=127.0.0.1 anonymous_enable=YES "anon_root=$PWD/served" \
		run_as_launching_user=YES ftp_username=root seccomp_sandbox=NO >settings
	LD_LIBRARY_PATH=$root/usr/lib/$HOSTTYPE-linux-gnu unshare --net --pid --fork bash -c '
		ip link set lo up
		"$0" settings &
		curl -s --retry 60 --retry-connrefused --retry-delay 1 ftp://127.0.0.1/wanted' "$root/usr/sbin/vsftpd" >got
	same "$(<got)" text
	fields_are get 'file="wanted" guest=1'
}
