# Who asks to sleep, and for how many ns or until when.
t:naptime syscalls:sys_enter_*nanosleep ns=(+0(rqtp) * 1s + +8(rqtp))
