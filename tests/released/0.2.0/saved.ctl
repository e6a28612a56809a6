scope cgroup /sys/fs/cgroup
p:sums write_null half=(count / 2) rest=(count % 4 - 9):s8 bits=(~count & 0xff ^ 1 | 1 << 8 >> 1):x16 times=(-count * 3 + 1) none=(1 / (count - 6)) writes=(file->f_flags & O_WRONLY != 0) late=($time > 0) if comm == "subject" && (count + 1) * 2 > 4 && !(count % 2)
p:indexed write_null first=$task->comm[0]:char nth=$task->comm[count - 2]:char cast=(file)$arg1->f_inode->i_rdev:dev whole=(file)($arg1 + 0)->f_flags:oflags text=buf:bytes[count - 1] mode=file->f_inode->i_mode:octal out=\1:fd call=\0:syscall if comm == "subject"
p:spellings write_null count if comm == "subject" && cpu & CPUS{0-1} && SIGCONT == 18 && ENOENT < 0 && IPPROTO_TCP == 6
p:names write_null $func:demangled if comm == "subject"
p:pointers __sys_connect to=uservaddr:sockaddr all=uservaddr:sockaddr[addrlen] if comm == "subject"
t:naps sys_enter_clock_nanosleep rqtp:timespec if comm == "sleep" do limit 1
r:pointer do_filp_open ret=$retval:errno if $retval < 0 && pathname->name == "/no\x20file" && comm == "subject"
p:program /usr/bin/bash:cd_builtin at=%ip:usymbol if comm == "subject"
p:library /lib/x86_64-linux-gnu/libc.so.6:chdir path=+0($arg1):string if comm == "subject"
r:quoted /lib/x86_64-linux-gnu/libc.so.6:"chdir" ret=$retval:s32 if comm == "subject"
p:frames /lib/x86_64-linux-gnu/libc.so.6:chdir $ustack:demangled if comm == "nobody"
p:source /run/built/programs/foreign/shop:shop::Cart::add $func:demangled
u:marks /run/built/programs/foreign/marked2:shop:widths
u:sold /run/built/programs/foreign/marked2:sol? item=+0($arg1):string $arg2 $arg3
s:calls chdir,kill,openat if comm == "subject" && (filename == "/etc" || filename == "/no\x20file" || sig == SIGCONT)
s:chosen writ? fd buf ret if comm == "subject" && fd == 1 && ret < 7
s:totals write if comm == "subject" && ret > 0 do sum ret by $func
g:tree vfs_write via write_nul?,rw_verify_area count if comm == "subject" && ret == 4 do depth 2
t:raw sched:sched_process_exec old=$arg2:s32 name=bprm->filename if comm == "nobody"
t:entered sys_enter_chdir filename if comm == "subject" do begin cd by $tid do keys 64
t:left sys_exit_chdir cd.filename ret:errno latency=cd.latency do end cd by $tid if ret == 0
p:held write_null count if comm == "subject" do begin held by $comm,count sum count
t:inside sys_enter_chdir held.count if comm == "subject" do within held by $comm,\4
p:spread write_null if comm == "subject" do percentiles count by $comm
p:steps write_null if comm == "subject" do hist count step 5
p:sum write_null if comm == "subject" do sum (count * 2) by odd=(count % 3) do keys 16
p:periods write_null if comm == "subject" do sum count by $comm do interval 60s
b:own /run/released/output-0.2.0.o
b:settings /run/built/bpf/maps.o byte=0xff prints=false colour=GREEN name="a b\x22" ports={80,443} nested.low=-8
b:samples /run/built/bpf/buffers.o way=PERF samples:event
t:last sys_enter_umask mask if comm == "subject" do stop
