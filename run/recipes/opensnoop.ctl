# Files as they are opened, with the result.
r:opensnoop do_sys_openat2 filename ret=$retval:errno
# The third word of io_uring's request leads to the name, which is freed before the return.
p:opensnoop_asked io_openat2 filename=+0(+0(+16(req))):string do begin opening by $tid
r:opensnoop_uring io_openat2 opening.filename ret=req->cqe.res:errno do end opening by $tid if $retval != EAGAIN
r:opensnoop_handle do_handle_open filename=$task->files->fdt->fd[$retval / ($retval >= 0)]:path ret=$retval:errno
