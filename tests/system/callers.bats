# $caller, and stacks with offsets, against the kernel's own tracer and a disassembler.
# configurations: module 6.1
# varies with: kernel verifier processor
# shellcheck disable=SC2016
load helpers

# last_field NAME: the value of the last field of the probe's only record, into $REPLY.
last_field() { fields_are "$1" '*=*' && REPLY=${REPLY##*=}; }

@test "the kernel's callers and offsets are those that its own tracer prints" {
	local own="if \$pid == $BASHPID" frames name target by_pointers=1

	! grep -q ' __start_orc_unwind$' /proc/kallsyms || by_pointers=0

	kernel_tracefs
	ctl "p:first write_null \$caller $own" "p:stack write_null \$kstack:offsets $own"
	echo 'p:outside/null write_null' >>"$K/kprobe_events"
	defer 'echo -:outside/null >>$K/kprobe_events'
	echo 1 | tee "$K"/options/{stacktrace,sym-offset} "$K/events/outside/enable" >tee.out
	defer 'echo 0 | tee $K/events/outside/enable $K/options/{stacktrace,sym-offset} >tee.out; : >$K/trace'
	echo "common_pid == $BASHPID" >"$K/events/outside/null/filter"
	ctl clear
	: >"$K/trace"
	echo >/dev/null
	frames=$(sed -n 's/^ => \([^/]*\).*/\1/p' "$K/trace" | sed -n '/^write_null/,$p' | tac | paste -sd';')
	last_field stack
	# Where the kernel follows frame pointers, its stack at an entry lacks the caller.
	((by_pointers)) || same "$REPLY" "$frames"
	like "$REPLY" "${frames%;*};*write_null+0x?"
	like "$REPLY" '*;vfs_write+0x*;write_null+0x?'
	frames=${REPLY%;*}

	# A trampoline's frame has room for a result only while it has an fexit probe.
	for target in write_null write_null%return; do
		ctl "f:fstack $target \$kstack:offsets $own" "f:fcaller write_null \$caller $own" clear
		echo >/dev/null
		last_field fstack
		same "${REPLY%;write_null+0x?}" "$frames"
		last_field fcaller
		same "$REPLY" "${frames##*;}"
		ctl -:fstack -:fcaller
	done

	# The return probe's hook is in the return address's place by the time that "first" looks.
	ctl "r:back write_null \$caller $own"
	ctl "f:f write_null \$caller $own" "f:exit write_null%return \$caller $own"
	ctl "p:last write_null \$caller $own" clear
	echo >/dev/null
	for name in last back f exit first; do
		last_field "$name"
		# Frame pointers do not lead to a caller that the hook has hidden.
		[[ "$by_pointers $name $REPLY" = '1 '@(f|exit|first)' (fault)' ]] ||
			same "$name $REPLY" "$name ${frames##*;}"
	done
	refused 't sched_switch $caller' 'use $kstack:offsets'
}

# return_in CALLER CALLEE: where the program's call returns to, by its disassembly, into $REPLY.
return_in() {
	REPLY=$(objdump -d --no-show-raw-insn --disassemble="$1" "$BIN/shop" | gawk -v callee="<$2>" '
		/^[0-9a-f]+ </ { start = strtonum("0x" $1) }
		follows { printf "0x%x", strtonum("0x" $1) - start; exit }
		$NF == callee { follows = 1 }')
	is_text "$REPLY" && REPLY=$1+$REPLY
}

# bats test_tags=needs:reference-kernel
@test "a program's callers and offsets are those of its disassembly" {
	local inner outer name

	return_in serve price_of
	inner=$REPLY
	return_in main serve
	outer=$REPLY
	mkdir -p /run/stock
	touch /run/stock/tea
	defer 'rm -r /run/stock'
	ctl "p:in $BIN/shop:price_of \$caller" "r:out $BIN/shop:price_of \$caller" \
		"p:stack $BIN/shop:price_of \$ustack:offsets" "r:back $BIN/shop:price_of \$ustack:offsets" \
		"p:keys $BIN/shop:price_of do count by \$caller,\$ustack:offsets"
	"$BIN/shop" tea >/dev/null
	for name in in out; do fields_are $name "caller=$inner"; done
	fields_are stack "ustack=*;$outer;$inner;price_of+0x0"
	fields_are back "ustack=*;$outer;$inner"
	rows keys
	like "$REPLY" "1 $inner *;$outer;$inner;price_of+0x0"

	ctl "p:both $BIN/foreign/shop:shop::Cart::add \$caller:demangled (\$ustack:offsets):demangled do limit 1"
	"$BIN/foreign/shop" >/dev/null
	fields_are both 'caller=store::till::close+0x* *;store::till::close+0x*;shop::Cart::add+0x0'
}
