# Files for other tools, read by those tools.
# configurations: native module
# varies with: processor
# shellcheck disable=SC2016
load helpers

@test "trace-cmd report finds in snapshot.dat the records of snapshot" {
	numbered n
	ctl "t:open syscalls:sys_enter_openat filename if $SUBJECT"
	"$BIN/seek" -c 0 -c 1 1000
	"$BIN/workload" open /no/file
	ctl stop
	cp "$T/snapshot.dat" trace.dat
	trace-cmd report -t -i trace.dat >report.txt
	mawk '$1 ~ /-[0-9]+$/ { gsub(/\[|\]|[":]/, ""); print $3, $2 + 0, $1, $4, $NF }' report.txt >got
	mawk '{ gsub(/"/, ""); print $1, $2, $5 "-" $4, $6, $NF }' "$T/snapshot" >wanted
	same "$(wc -l <wanted)" 1001
	cmp got wanted || fail "$(diff got wanted | head -n 5)" "$(head -n 5 report.txt)"
}

@test "trace-cmd report shows names, stacks, faults and marks as snapshot does" {
	ctl "t:in syscalls:sys_enter_openat filename flags bad=@0x10:u32 \$ustack if $SUBJECT" \
		"t:out syscalls:sys_exit_openat err=ret:errno if $SUBJECT"
	"$BIN/workload" open $'/no such\n%s"'
	ctl 'mark the end' stop
	cp "$T/snapshot.dat" trace.dat
	trace-cmd report trace.dat | sed -nE 's/^[^(]*\(([^ ]*)\) /\1 /p' >got
	same "$(<got)" "$(cut -d ' ' -f 7- "$T/snapshot")"
	has "$(<got)" 'bad=(fault)' err=ENOENT 'text="the\x20end"'
}

@test "metrics and flame.svg stay valid with hostile process names" {
	local name

	ctl 't:names syscalls:sys_enter_openat if filename == "/no/x" do count by $comm' \
		't:flags syscalls:sys_enter_openat if filename == "/no/x" do hist flags by $comm'
	for name in 'a"b\c' $'x\n# TYPE y' $'\xff\x01' '</text><script>' '} 1' plain plain; do
		"$BIN/workload" -n "$name" open /no/x
	done
	cat "$T/metrics" >metrics.txt
	"$TRACEFS_PROMTOOL" check metrics <metrics.txt
	grep -qE '^[a-z_]+\{.*"plain".*\} 2$' metrics.txt || fail "$(<metrics.txt)"
	xmllint --noout "$T/probes/names/flame.svg"
	has "$(<"$T/probes/names/flame.svg")" plain '&lt;script'
}
