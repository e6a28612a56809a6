# C++ exceptions, counted by command, type and the stack that throws or rethrows them.
# Every way to throw comes to this function. 0x432b2b in the exception's class is "C++".
# The type is 112 bytes before the thrown object, which follows the 32 bytes of the argument.
# An exception that std::rethrow_exception() has made in libstdc++ points to its object instead.
p:throws_raised libgcc_s:_Unwind_RaiseException name=+8(-112((+0($arg1) == 0x474e5543432b2b01) * -80($arg1) + (+0($arg1) != 0x474e5543432b2b01) * ($arg1 + 32))) $ustack:demangled if +1($arg1) & 0xffffff == 0x432b2b do begin flying by $tid,$arg1
# The search for a handler brings the type's name into memory, unless it compares no types.
# An exception that nothing catches comes here too, on its way to std::terminate().
p:throws libstdc++:__cxa_begin_catch type=+0(flying.name):string do end flying by $tid,$arg1 do count by $comm,type,flying.ustack
#also libgcc_s:_Unwind_RaiseException libunwind
#also libstdc++:__cxa_begin_catch libc++abi
