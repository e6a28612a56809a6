# Where tasks wait, in ns off the CPU by command and stack.
# 0x30 are the states of a task that has exited.
t:offcputime_off sched:sched_switch comm=$comm $ustack $kstack if prev_pid != 0 && prev_state & 0x30 == 0 do begin waiting by prev_pid
t:offcputime sched:sched_switch do end waiting by next_pid do sum $latency by waiting.comm,waiting.ustack,waiting.kstack
