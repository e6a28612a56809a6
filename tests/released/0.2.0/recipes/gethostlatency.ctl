# Look-ups of host names through the C library, with the time they took.
r:gethostlatency libc:getaddrinfo host=+0($arg1):string $latency
r:gethostlatency libc:gethostbyname host=+0($arg1):string $latency
r:gethostlatency libc:gethostbyname2 host=+0($arg1):string $latency
