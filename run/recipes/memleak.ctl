# Heap memory that was allocated and not freed, in bytes by the stack.
# Follow one process with -p or a command, or else every process traps in malloc() meanwhile.
r:memleak_malloc libc:malloc size=$arg1:u64 $ustack if $retval != 0 do begin memleak by $pid,$retval sum size do keys 1m
r:memleak_calloc libc:calloc size=($arg1 * $arg2) $ustack if $retval != 0 do begin memleak by $pid,$retval sum size do keys 1m
r:memleak_realloc libc:realloc size=$arg2:u64 $ustack if $retval != 0 do begin memleak by $pid,$retval sum size do keys 1m
r:memleak_aligned libc:aligned_alloc size=$arg2:u64 $ustack if $retval != 0 do begin memleak by $pid,$retval sum size do keys 1m
r:memleak_boundary libc:memalign size=$arg2:u64 $ustack if $retval != 0 do begin memleak by $pid,$retval sum size do keys 1m
r:memleak_paged libc:*valloc size=$arg1:u64 $ustack if $retval != 0 do begin memleak by $pid,$retval sum size do keys 1m
r:memleak_memalign libc:posix_memalign size=$arg3:u64 $ustack if $retval:s32 == 0 do begin memleak by $pid,+0($arg1) sum size do keys 1m
p:memleak_freed libc:free do end memleak by $pid,$arg1 if 0
# Another thread may get the old address before realloc() returns. So the block is set aside at the call, and put back if that fails.
p:memleak_resizing libc:realloc memleak.size memleak.ustack do end memleak by $pid,$arg1 do begin resizing by $tid
r:memleak_resized libc:realloc if $retval != 0 || $arg2 == 0 do end resizing by $tid if 0
r:memleak_unchanged libc:realloc resizing.size resizing.ustack if $retval == 0 && $arg2 != 0 do end resizing by $tid do begin memleak by $pid,$arg1 sum size do keys 1m
#also libc:malloc libjemalloc libtcmalloc libtcmalloc_minimal libmimalloc
#same malloc mallocx _Zn[wa]m*
#same realloc rallocx
#same free dallocx sdallocx _Zd[la]Pv*
#show spans/memleak/table
