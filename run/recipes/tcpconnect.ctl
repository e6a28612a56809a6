# Outgoing TCP connections.
p:tcpconnect tcp_connect socket=sk:socket
