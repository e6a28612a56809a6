# Programs as they start, with their arguments.
t:execsnoop syscalls:sys_enter_execve* $ppid filename argv:argv
