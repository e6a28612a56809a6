# System calls of each command, by their numbers.
t:syscount raw_syscalls:sys_enter do count by $comm,id
