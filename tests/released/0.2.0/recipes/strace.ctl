# Every system call, with its arguments and its result.
s:strace *
