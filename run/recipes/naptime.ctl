# Who asks to sleep, and for how long or until when.
# The sites of a probe need fields alike, and the division lets the first fault as the others can.
p:naptime hrtimer_nanosleep ns=((rqtp / (rqtp >= 0)):u64):ns
p:naptime alarm_timer_nsleep ns=((tsreq->tv_sec * 1s + tsreq->tv_nsec):u64):ns
p:naptime do_cpu_nanosleep ns=((rqtp->tv_sec * 1s + rqtp->tv_nsec):u64):ns
