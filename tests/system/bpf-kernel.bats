# Users' own programs on kprobes and in interrupts, and those in examples/bpf.
# configurations: module ringbuf 6.1
# varies with: transport kernel verifier processor
# shellcheck disable=SC2016
load helpers

@test "a program is attached as its section says, with CO-RE" {
	ctl "b:own $OBJECTS/kinds.o"
	"$BIN/seek" -f 7 1
	fields_are own 'n=7 name="seek"' 'size=20 raw_data={0xfeedface,0x7,0xffffffff}' returned=-9
	has "$(<"$T/probes/own/snapshot")" " seek own $SEEKER n=7"
	has "$(<"$T/probes/own/sites")" "attached fexit/$SEEKER by_fexit" 'skipped kprobe/no_such_function'
}

@test "a kprobe and a kretprobe run a program, whose data follows a string" {
	numbered entry "do run $OBJECTS/run.o:on_kprobe"
	ctl "r:back do_sys_openat2 filename if $SUBJECT do run $OBJECTS/run.o:always"
	"$BIN/seek" -f 3 4
	"$BIN/workload" open /no/one
	fields_are entry 'n=3 echo=3' n=4 n=6
	fields_are back 'filename="/no/one" first=1 middle={0,*,0} last=2'
}

# bats test_tags=needs:interruptible-kprobes
@test "a task's extra data and that of an interrupt inside its hit stay apart" {
	numbered task "do run $OBJECTS/nested.o:task"
	ctl "t:timer timer:hrtimer_expire_entry now:s64 do run $OBJECTS/nested.o:timer" \
		"b:intruder $OBJECTS/nested.o"
	"$BIN/seek" -c 0 200
	ctl stop
	mawk '
		function check(good) { if (!good) { print "wrong: " $0; exit } }
		$6 == "intruder" {
			check($8 " " $9 == "extra=-22 drop=-22" && NF == 9)
			if ($2 == 0) interrupted = $1 * 1e9
		}
		$6 == "timer" { check($9 == "then=" substr($8, 5) && NF == 9); timers++ }
		$6 == "task" {
			check($8 == "n=" ++n && (n % 2 ? $9 == "echo=" n && NF == 10 : NF == 8))
			nested += n % 2 && interrupted > substr($10, 7) + 0
		}
		END { print n, (timers ? "timers" : "no timers"), (nested ? "nested" : "none nested") }
	' "$T/snapshot" >verdict
	same "$(<verdict)" '200 timers nested'
}

@test "the examples show a signal, a wait for a CPU and a process's ancestors" {
	local seek

	ctl "b:signals $OBJECTS/signals.o" "b:waits $OBJECTS/waits.o" \
		"p:rm vfs_unlink file=dentry->d_name.name do run $OBJECTS/ancestry.o:ancestry"
	spawn taskset -c 1 "$BIN/seek" 0 && seek=$!
	eventually holds "/proc/$seek/comm" seek
	# A batch job that is woken waits for a tick, which may come within the millisecond.
	spawn taskset -c 1 chrt --batch 0 sh -c 'while sleep 0.01; do :; done'
	eventually grep -qE ' seek waits sched_switch tid=[0-9]+ comm="sleep" waited_us=[1-9][0-9]{3}' \
		"$T/probes/waits/snapshot"
	kill -TERM "$seek"
	: >victim
	rm victim
	has "$(<"$T/probes/signals/snapshot")" "signal_generate signal=15 to.pid=$seek to.comm=\"seek\" outcome=delivered"
	fields_are rm "file=\"victim\" up.0.pid=$$ up.0.comm=\"$(</proc/$$/comm)\" up.1.pid=$PPID *up.2.comm=*"
}
