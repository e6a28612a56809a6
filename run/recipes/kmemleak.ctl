# Kernel memory that was allocated and not freed, in bytes by the caller.
# The kernel does not report what kmem_cache_free_bulk() frees, so that shows until it is reused.
# The span keeps its default room, which is allocated ahead; a larger one would trace its own growth.
t:kmemleak_allocated kmem:kmalloc size=bytes_alloc caller=call_site:symbol if ptr != 0 do begin kmemleak by ptr sum size
t:kmemleak_allocated kmem:kmem_cache_alloc size=bytes_alloc caller=call_site:symbol if ptr != 0 do begin kmemleak by ptr sum size
t:kmemleak_freed kmem:kfree do end kmemleak by ptr if 0
t:kmemleak_freed kmem:kmem_cache_free do end kmemleak by ptr if 0
# kfree_rcu() passes the block, or in Linux 6.1 the offset of its first argument in the block.
p:kmemleak_deferred kvfree_call_rcu do end kmemleak by ($arg2 * ($arg2 >= 4096) + ($arg1 - $arg2) * ($arg2 < 4096)) if 0
#show spans/kmemleak/table
