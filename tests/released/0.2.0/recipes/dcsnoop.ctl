# Look-ups in the cache of directory entries, and whether each found its name.
r:dcsnoop __d_lookup_rcu file=name->name:bytes[name->len] hit=($retval != 0)
r:dcsnoop __d_lookup file=name->name:bytes[name->len] hit=($retval != 0)
