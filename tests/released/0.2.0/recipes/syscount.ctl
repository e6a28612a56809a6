# How often each command makes each system call.
s:syscount * do count by $comm,$func
