# Calls of sync(2), fsync(2) and their relatives.
t:syncsnoop syscalls:sys_enter_*sync*
