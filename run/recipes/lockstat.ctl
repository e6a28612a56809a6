# How long tasks wait for the kernel's locks, in ns by the kind, the stack and the lock.
t:lockstat_began lock:contention_begin kind=flags $kstack if flags != 32 do outside slept by $tid,lock_addr do begin contended by $tid,lock_addr
# A wait for a mutex begins again each time that it turns from spinning to sleeping, which is 32, or back.
t:lockstat_slept lock:contention_begin if flags == 32 do begin slept by $tid,lock_addr
t:lockstat_woke lock:contention_end do end slept by $tid,lock_addr if 0
t:lockstat lock:contention_end lock=lock_addr:symbol do end contended by $tid,lock_addr do stats $latency by contended.kind,contended.kstack,lock
