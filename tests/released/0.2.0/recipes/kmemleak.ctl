# Kernel memory that was allocated and not freed, in bytes by the caller.
# The kernel reports no frees in bulk, so what kfree_rcu() takes shows here too.
t:kmemleak_allocated kmem:kmalloc size=bytes_alloc caller=call_site:symbol if ptr != 0 do begin kmemleak by ptr sum size
t:kmemleak_allocated kmem:kmem_cache_alloc size=bytes_alloc caller=call_site:symbol if ptr != 0 do begin kmemleak by ptr sum size
t:kmemleak_freed kmem:kfree do end kmemleak by ptr if 0
t:kmemleak_freed kmem:kmem_cache_free do end kmemleak by ptr if 0
#show spans/kmemleak/table
