# How long a program's locks are held, in ns by the lock and the stack that took it.
# Follow one process with -p or a command, or else every process traps at each lock meanwhile.
# The word at 4 is a recursive mutex's depth. A robust one is also taken with 130, EOWNERDEAD.
r:mutexes_taken libc:pthread_mutex*[!n]lock lock=$arg1 $ustack:demangled if ($retval:s32 == 0 || $retval:s32 == 130) && +4($arg1):u32 <= 1 do begin held by $tid,lock
p:mutexes libc:pthread_mutex_unlock lock=$arg1 depth=+4($arg1):u32 if depth <= 1 do end held by $tid,lock do stats $latency by $comm,lock,held.ustack
r:mutexes_shared libc:pthread_rwlock*[!n]lock lock=$arg1 $ustack:demangled if $retval:s32 == 0 do begin held by $tid,lock
p:mutexes libc:pthread_rwlock_unlock lock=$arg1 depth=\0:u32 if depth <= 1 do end held by $tid,lock do stats $latency by $comm,lock,held.ustack
r:mutexes_shared libc:pthread_spin*[!n]lock lock=$arg1 $ustack:demangled if $retval:s32 == 0 do begin held by $tid,lock
p:mutexes libc:pthread_spin_unlock lock=$arg1 depth=\0:u32 if depth <= 1 do end held by $tid,lock do stats $latency by $comm,lock,held.ustack
# A wait for a condition lets go of its mutex, and has it again even after 110, ETIMEDOUT.
p:mutexes libc:pthread_cond_*wait lock=$arg2 depth=+4($arg2):u32 if depth <= 1 do end held by $tid,lock do stats $latency by $comm,lock,held.ustack
r:mutexes_woken libc:pthread_cond_*wait lock=$arg2 $ustack:demangled if ($retval:s32 == 0 || $retval:s32 == 110 || $retval:s32 == 130) && +4($arg2):u32 <= 1 do begin held by $tid,lock
#also libc:pthread_mutex_unlock
#show spans/held/open
