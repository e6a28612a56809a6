# Calls that change user ids, with the real one before and the ids after.
p:setuids_called __sys_set*uid was=$uid do begin setuid by $tid
r:setuids __sys_set*uid setuid.was $uid euid=$task->cred->euid.val ret=$retval:errno do end setuid by $tid
