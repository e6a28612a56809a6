# Checks for capabilities, with the numbers of capabilities(7) and the answer.
r:capable cap_capable $uid cap ret=$retval:errno
