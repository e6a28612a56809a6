# OpenSSL's handshakes, with the result and the time they took.
r:sslsnoop libssl:SSL_do_handshake ret=$retval:s32 $latency
# A read or a write makes the handshake itself if there was none. The result and time are then its own.
r:sslsnoop_begun libssl:SSL_in_before if $retval:s32 != 0 do begin shaking by $tid
r:sslsnoop_asked libssl:SSL_do_handshake do end shaking by $tid if 0
r:sslsnoop_implied libssl:SSL_read* ret=$retval:s32 $latency do end shaking by $tid if shaking.latency <= $latency
r:sslsnoop_implied libssl:SSL_peek* ret=$retval:s32 $latency do end shaking by $tid if shaking.latency <= $latency
r:sslsnoop_implied libssl:SSL_write* ret=$retval:s32 $latency do end shaking by $tid if shaking.latency <= $latency
#also libssl:SSL_do_handshake
