# Heap memory that was allocated and not freed, in bytes by the stack.
# Every process traps in malloc() meanwhile, whatever the scope. Follow one with -p or a command.
r:memleak_malloc libc:malloc size=$arg1:u64 $ustack if $retval != 0 do begin memleak by $pid,$retval sum size
r:memleak_calloc libc:calloc size=($arg1 * $arg2) $ustack if $retval != 0 do begin memleak by $pid,$retval sum size
r:memleak_realloc libc:realloc size=$arg2:u64 $ustack if $retval != 0 do begin memleak by $pid,$retval sum size
r:memleak_aligned libc:aligned_alloc size=$arg2:u64 $ustack if $retval != 0 do begin memleak by $pid,$retval sum size
r:memleak_memalign libc:posix_memalign size=$arg3:u64 $ustack if $retval:s32 == 0 do begin memleak by $pid,+0($arg1) sum size
p:memleak_freed libc:free do end memleak by $pid,$arg1 if 0
p:memleak_freed libc:realloc do end memleak by $pid,$arg1 if 0
#show spans/memleak/table
