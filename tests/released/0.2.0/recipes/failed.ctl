# System calls that fail, and with what.
s:failed * if ret < 0
