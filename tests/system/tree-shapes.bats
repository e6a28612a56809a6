# Call trees beside the shapes that tests/kmod/branches.c makes, and beside function_graph.
# configurations: module ringbuf
# varies with: transport kernel
# debug kernel: no
# shellcheck disable=SC2016
load helpers

TWISTED=0 TYPED=1 SOFT=2 WIDE=3 DEEP=4 HANDLED=5 NOTHING_FOUND=6

setup_file() {
	insmod "${DAEMON%/*}/tests/kmod/branches.ko"
	mount_at "$T"
}

teardown_file() { unmount "$T" && eventually rmmod branches; }

follow() { ctl "g:tree branch_root via branch_* $*"; }

# grow SHAPE: leaves the tree's lines in $REPLY, without their durations and the functions' prefix.
grow() {
	ctl 'clear tree'
	echo "$1" >/sys/module/branches/parameters/call
	REPLY=$(sed -En 's/branch_//; s/^ +[-0-9]+ ([|>] )/\1/p' "$T/probes/tree/tree")
}

# bats test_tags=needs:kprobe-multi
@test "a tree is what function_graph shows, through recursion, tail calls, a move and an interrupt" {
	kernel_tracefs
	defer "echo 1 >$K/options/funcgraph-irqs; echo nop >$K/current_tracer; echo >$K/set_ftrace_filter"
	echo 'branch_*' >"$K/set_ftrace_filter"
	echo function_graph >"$K/current_tracer"
	echo 0 >"$K/options/funcgraph-irqs"
	follow
	ctl 'p:irq branch_interrupt do count' 'r:leaf branch_leaf $cpu'
	grow $TWISTED
	ours=$(sed 's/^..//; s/ =.*//' <<<"$REPLY")
	same "$ours" "$(sed -En 's/^.*\|  ( *)branch_([a-z]+)( \[branches\])?\(.*/\1\2/p' "$K/trace")"
	same "$(wc -l <<<"$ours")" 30
	rows irq
	same "$REPLY" 1
	same "$(cut -d' ' -f8 "$T/probes/leaf/snapshot" | sort -u | xargs)" 'cpu=0 cpu=1'
	fields_are tree 'ret=EDOM latency=* cause=branch_root;branch_tail;branch_leaf'
	jq -e '.tree | .result == "EDOM" and (.calls | map(.function[7:]) ==
		["recurse", "tail", "move", "interrupted", "tail"]) and .calls[0].result == 21 and
		.calls[2].duration >= 20000000 and .duration > .calls[2].duration and
		(.calls | map(.cause)) == [null, null, null, null, true]' "$T/probes/tree/tree.json"
}

# bats test_tags=needs:kprobe-multi
@test "a kernel without kprobe sessions gives the same tree" {
	follow
	grow $TWISTED
	wanted=$REPLY
	FORGET=bpf_session_is_return DAEMON=${DAEMON%/*}/tests/programs/tracefs-lacking own_mount
	follow
	grow $TWISTED
	same "$REPLY" "$wanted"
}

# bats test_tags=needs:kprobe-multi
@test "results show by their C types, and the chain of the cause is marked" {
	follow
	grow $TYPED
	same "$REPLY" "$(printf '%s\n' '> root = ENOENT' '|   bool = true' '|   narrow = -2' \
		'|   unsigned = 4294967294' '|   pointer = 0x40' '>   pointer = ENOENT')"
	grow $HANDLED
	same "$REPLY" "$(printf '%s\n' '> root = EDOM' '|   handles = 0' '|     leaf = EDOM' \
		'>   tail = EDOM' '>     leaf = EDOM')"
	grow $NOTHING_FOUND
	fields_are tree 'ret=ESRCH latency=* cause=branch_root;branch_finds;branch_pointer'
}

# bats test_tags=needs:kprobe-multi
@test "a softirq is no part of the task's tree, but can have its own" {
	follow
	ctl 'g:soft branch_softirq via branch_*'
	grow $SOFT
	same "$REPLY" $'| root = 0\n|   interrupted'
	fields_are tree 'ret=0 latency=* cause=""'
	like "$(<"$T/probes/soft/tree")" '* | branch_softirq*|   branch_leaf = EINTR'
}

# bats test_tags=needs:kprobe-multi
@test "a tree with too many calls keeps the failed and the slow, and counts the rest where they were" {
	follow
	grow $WIDE
	like "$REPLY" $'> root = EDOM\n|   tail = 0\n*\n|   ... * not shown\n|   move\n*\n>   tail = EDOM\n>     leaf = EDOM'
	jq -e '[.tree | recurse(.calls[]) | .not_shown // 1] | add == 2005 and length <= 512' \
		"$T/probes/tree/tree.json"
	fields_are tree '* cause=branch_root;branch_tail;branch_leaf'
}

# bats test_tags=needs:kprobe-multi
@test "depth leaves out what is deeper, and the limit on it shows as a gap" {
	follow
	grow $DEEP
	like "$(tail -n 2 <<<"$REPLY" | tr -s ' ')" $'| recurse = 8\n| ... 8 not shown'
	ctl -:tree
	follow 'do depth 2'
	grow $DEEP
	same "$REPLY" $'| root = 0\n|   recurse = 70\n|     recurse = 69'
}

# bats test_tags=needs:kprobe-multi
@test "a call of the root inside its own tree is part of that" {
	ctl 'g:tree branch_recurse via branch_leaf depth'
	grow $TWISTED
	same "$(wc -l <<<"$REPLY")" 22
	fields_are tree 'depth=20 ret=21 *'
	value_is "$T/probes/tree/stats" hits 1
}

# bats test_tags=needs:kprobe-multi
@test "folded and the flame graph add up each call's own time" {
	follow
	for shape in $TWISTED $HANDLED $WIDE; do echo "$shape" >/sys/module/branches/parameters/call; done
	same "$(mawk '{ sum += $2 } END { printf "%.0f", sum }' "$T/probes/tree/folded")" \
		"$(jq -s 'map(.tree.duration) | add' "$T/probes/tree/tree.json")"
	read -r _ ns < <(grep '^branch_root;branch_move ' "$T/probes/tree/folded")
	((ns >= 40000000))
	xmllint --noout "$T/probes/tree/flame.svg"
	holds "$T/probes/tree/flame.svg" '<title>branch_handles '
	[ ! -e "$T/probes/tree/table" ]
	cp "$T/snapshot.dat" trace.dat
	has "$(trace-cmd report)" 'cause=branch_root;branch_tail;branch_leaf'
	jq -e '.traceEvents | any(.args.fields.cause[2]? == "branch_leaf")' "$T/snapshot.perfetto.json"
}
