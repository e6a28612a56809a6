# Histograms of the time in OpenSSL's handshakes, reads and writes, in ns.
r:ssllatency libssl:SSL_do_handshake do hist $latency by $func
r:ssllatency libssl:SSL_read do hist $latency by $func
r:ssllatency libssl:SSL_write do hist $latency by $func
