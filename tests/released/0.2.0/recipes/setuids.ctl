# Calls that change user ids, with the real one before and the ids after.
t:setuids_called syscalls:sys_enter_set*uid was=$uid do begin setuid by $tid
t:setuids syscalls:sys_exit_set*uid setuid.was $uid euid=$task->cred->euid.val ret:errno do end setuid by $tid
