# New threads, with the function that each starts in.
p:threadsnoop libc:pthread_create start=$arg3:usymbol
