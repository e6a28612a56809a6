# Look-ups of host names through the C library, with the time they took.
r:gethostlatency libc:getaddrinfo host=+0($arg1):string $latency
r:gethostlatency libc:gethostbyname host=+0($arg1):string $latency
r:gethostlatency libc:gethostbyname2 host=+0($arg1):string $latency
# Those call the next two themselves. A result of 34 only asks for a larger buffer.
p:gethostlatency_entered libc:getaddrinfo do begin resolving by $tid
p:gethostlatency_entered libc:gethostbyname do begin resolving by $tid
p:gethostlatency_entered libc:gethostbyname2 do begin resolving by $tid
r:gethostlatency_left libc:getaddrinfo do end resolving by $tid if 0
r:gethostlatency_left libc:gethostbyname do end resolving by $tid if 0
r:gethostlatency_left libc:gethostbyname2 do end resolving by $tid if 0
r:gethostlatency_r libc:gethostbyname*_r host=+0($arg1):string $latency if $retval:s32 != 34 do outside resolving by $tid
# Every look-up of an address's name comes here, also that of getnameinfo().
r:gethostlatency_address libc:gethostbyaddr_r host=+0($arg1):ip4 $latency if $retval:s32 != 34 && $arg3:s32 == 2
r:gethostlatency_address6 libc:gethostbyaddr_r host=+0($arg1):ip6 $latency if $retval:s32 != 34 && $arg3:s32 == 10
#also libc:getaddrinfo
