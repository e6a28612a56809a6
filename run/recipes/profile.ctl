# Where the CPUs' time goes, in samples by command and stack, 99 a second.
c:profile 99hz if $pid != 0 do count by $comm,$ustack:demangled,$kstack
