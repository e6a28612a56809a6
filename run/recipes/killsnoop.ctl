# Who calls kill(2) on whom, and with what result.
t:killsnoop_called syscalls:sys_enter_kill target=pid:s32 sig:signal do begin kill by $tid
t:killsnoop syscalls:sys_exit_kill kill.target kill.sig ret:errno do end kill by $tid
