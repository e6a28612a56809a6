# Programs as they start, with their arguments.
s:execsnoop execve,execveat $ppid filename argv ret
