# New threads, with the function that each starts in.
p:threadsnoop libc:pthread_create start=$arg3:usymbol
# Go and others make their threads by themselves, and only the id is known. 0x10000 is CLONE_THREAD.
p:threadsnoop_entered libc:pthread_create do begin creating by $tid
r:threadsnoop_left libc:pthread_create do end creating by $tid if 0
t:threadsnoop_clone task:task_newtask thread=pid if clone_flags & 0x10000 != 0 do outside creating by $tid
#also libc:pthread_create
