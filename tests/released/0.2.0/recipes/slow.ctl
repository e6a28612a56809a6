# System calls that take more than 10 ms, waits among them.
s:slow * if latency > 10ms
