# Calls of sync(2), fsync(2) and their relatives.
t:syncsnoop syscalls:sys_enter_*sync*
# Those tracepoints skip 32-bit programs, and io_uring makes no such call.
s:syncsnoop_32 f*sync,sync?* fd=$arg1:s32 ret latency if $task->mm->task_size <= 4g
s:syncsnoop_32_memory sync,msync if $task->mm->task_size <= 4g
r:syncsnoop_uring io_fsync file=req->file:path if $retval != EAGAIN
r:syncsnoop_uring io_sync_file_range file=req->file:path if $retval != EAGAIN
