# Files as they are opened, with the result.
r:opensnoop do_sys_openat2 filename ret=$retval:errno
