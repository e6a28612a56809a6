# A histogram of the time that tasks wait for a CPU, in ns.
# $arg4 is the state of the task that leaves the CPU; 0 is running.
# With a scope, only the waits that its own tasks begin.
t:runqlat_woken sched:sched_wakeup* do begin runq by p
t:runqlat_preempted sched:sched_switch if (preempt || $arg4 == 0) && $tid != 0 do begin runq by prev
t:runqlat sched:sched_switch do end runq by next do hist $latency
