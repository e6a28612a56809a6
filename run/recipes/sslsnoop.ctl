# OpenSSL's handshakes, with the result and the time they took.
r:sslsnoop libssl:SSL_do_handshake ret=$retval:s32 $latency
# A read or a write makes the handshake itself if there was none. The result and time are then its own.
r:sslsnoop_begun libssl:SSL_in_before if $retval:s32 != 0 do begin shaking by $tid
r:sslsnoop_asked libssl:SSL_do_handshake do end shaking by $tid if 0
p:sslsnoop_called libssl:SSL_read* do end shaking by $tid if 0
p:sslsnoop_called libssl:SSL_peek* do end shaking by $tid if 0
p:sslsnoop_called libssl:SSL_write* do end shaking by $tid if 0
r:sslsnoop_implied libssl:SSL_read* ret=$retval:s32 $latency do end shaking by $tid
r:sslsnoop_implied libssl:SSL_peek* ret=$retval:s32 $latency do end shaking by $tid
r:sslsnoop_implied libssl:SSL_write* ret=$retval:s32 $latency do end shaking by $tid
#also libssl:SSL_do_handshake
