# Paths that stat(2) and its relatives ask about, with the result.
# The path is read at the end, when the kernel has touched its page.
t:statsnoop_called syscalls:sys_enter_*stat* path=filename:x64 do begin stat by $tid
t:statsnoop syscalls:sys_exit_*stat* filename=+0(stat.path):ustring ret:errno do end stat by $tid
