# Named arguments of functions of every shape, beside the values that tests/kmod/shapes.c passes.
# configurations: module
# varies with: kernel processor
# debug kernel: no
# shellcheck disable=SC2016
load helpers

setup_file() {
	insmod "${DAEMON%/*}/tests/kmod/shapes.ko"
	mount_at "$T"
}

teardown_file() { unmount "$T" && eventually rmmod shapes; }

# FUNCTION|FIELDS|WANTED
shapes() {
	cat <<'END'
many|a f g h i x=$arg9|a=1 f=6 g=7 h=8 i=9 x=0x9
narrow|a b c d e f g h i|a=-1 b=-2 c=-3 d=252 e=65531 f=4294967290 g=-7 h=-8 i=-9
word|a b=s.low c=s.high d|a=1 b=2 c=3 d=4
pair|a b=s.first c=s.second d x=$arg3|a=1 b=2 c=3 d=4 x=0x4
late_pair|e f=s.first g=s.second h i|e=5 f=6 g=7 h=8 i=9
large|a b=s.first d=s.third e f|a=1 b=2 d=4 e=5 f=6
tight|a b=s.first d|a=1 b=2 d=4
wide|a w:s64 c|a=1 w=2 c=3
late_wide|g w:s64 i|g=7 w=8 i=9
last_pair|g h=s.first i=s.second j|g=7 h=8 i=9 j=10
last_large|h i=s.first k=s.third l|h=8 i=9 k=11 l=12
returns_pair|a b|a=1 b=2
returns_large|a e f x=$arg1|a=1 e=5 f=6 x=0x1
variadic|a b=$arg2:s64 c=$arg3:s64|a=1 b=2 c=3
END
}

# compare KIND [SUFFIX]: each shape is right, or is refused for a reason of the kernel's.
compare() {
	local name fields wanted accepted=''

	while IFS='|' read -r -u 8 name fields wanted; do
		if echo "$1:$name shape_$name${2-} $fields" 2>/dev/null >"$T/ctl"; then
			accepted+=" $name"
		elif [[ $name == @(*wide|returns_large) && $(<"$T/error") == *'no BTF'* ]]; then
			# Newer versions of pahole leave such a function out.
			[[ $RELEASE != 6.* ]]
		else
			[ "$1" = f ] || fail "$(<"$T/error")"
			has "$(<"$T/error")" 'p or r'
		fi
	done 8< <(shapes)
	has "$accepted" word ' pair'
	# On arm64, 6.12 has no trampoline for arguments on the stack.
	[ "$HOSTTYPE" = aarch64 ] || has "$accepted" many narrow
	echo 1 >/sys/module/shapes/parameters/call
	while IFS='|' read -r -u 8 name fields wanted; do
		[[ "$accepted " != *" $name "* ]] || fields_are "$name" "$wanted"
	done 8< <(shapes)
}

@test "a kprobe finds each argument where the ABI puts it" { compare p; }

@test "a kretprobe has them as they were on entry" { compare r; }

@test "an f probe has them too, or says that the kernel cannot" {
	compare f
	ctl '-:*'
	compare f %return
}
