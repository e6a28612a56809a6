# A histogram of the time that tasks wait for a CPU, in ns.
# A task can be woken before it has left its CPU. A state of 0 is running.
t:runqlat_woken sched:sched_wakeup* if p->on_cpu == 0 do for p do begin runq by p
t:runqlat_preempted sched:sched_switch if (preempt || prev->__state == 0) && $tid != 0 do begin runq by prev
t:runqlat sched:sched_switch do end runq by next do hist $latency
