# Look-ups in the cache of directory entries, and whether each found its name.
# The kernel looks up to three times for a name that it lacks, and then makes one entry for it.
p:dcsnoop_asked __d_lookup_rcu asked=name:x64 do begin lookup by $tid
p:dcsnoop_asked __d_lookup asked=name:x64 do begin lookup by $tid
r:dcsnoop __d_lookup_rcu file=name->name:bytes[name->len] hit=($retval != 0) if $retval != 0 do end lookup by $tid if lookup.asked == name
r:dcsnoop __d_lookup file=name->name:bytes[name->len] hit=($retval != 0) if $retval != 0 do end lookup by $tid if lookup.asked == name
r:dcsnoop __d_alloc file=name->name:bytes[name->len] hit=($retval == 0) if $retval != 0 do end lookup by $tid if lookup.asked == name
t:dcsnoop_exited sched:sched_process_exit do end lookup by $tid if 0
