# Programs as they start, with their arguments.
s:execsnoop execve,execveat $ppid filename argv ret
# The kernel starts its helpers, such as modprobe, with no system call.
r:execsnoop_kernel kernel_execve $ppid filename=kernel_filename cmdline=+u0($task->mm->arg_start):bytes[$task->mm->arg_end - $task->mm->arg_start] ret=$retval:errno
