# A histogram of the time that tasks wait for a CPU, in ns.
# With a scope, only the waits that its own tasks begin.
t:runqlat_woken sched:sched_wakeup* do begin runq by pid
t:runqlat_preempted sched:sched_switch if prev_pid != 0 && prev_state & 0xff == 0 do begin runq by prev_pid
t:runqlat sched:sched_switch do end runq by next_pid do hist $latency
