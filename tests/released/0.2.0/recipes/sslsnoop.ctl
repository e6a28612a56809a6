# OpenSSL's handshakes, with the result and the time they took.
r:sslsnoop libssl:SSL_do_handshake ret=$retval:s32 $latency
