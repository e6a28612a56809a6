scope cgroup /sys/fs/cgroup
p:fetches write_null count dev=file->f_inode->i_rdev:x32 reg=%dx half=%edx second=+u1(buf):char before=-1(\0):u8 os=@linux_banner:char[2] then=@linux_banner+6:char n=\7 s=\"hi" third=$arg3 if comm == "subject"
p:variables write_null who=$comm loud=$COMM $uid $gid $func policy=$task->policy nested=$task->se.on_rq op=file->f_op:symstr $kstack if $comm == "subject" && $pid == $tid && $ppid > 0 && $cgroup > 0 && $stack != 0 && $stack0 != 0 && cpu < 64 && common_pid != 0
p:all write_null $arg* if comm == "nobody"
p:numbers write_null a=+0(buf):u8 b=+0(buf):u16 c=+0(buf):u32 d=count:u64 e=\-2:s8 f=\-2:s16 g=\-2:s32 h=\-2:s64 i=+0(buf):x8 j=+0(buf):x16 k=+0(buf):x32 l=count:x64 m=+0(buf):be16 o=+0(buf):be32 high=+0(buf):b4@4/8 bytes=+0(buf):x8[2] if comm == "subject"
p:texts write_null file:path base=file:%pD entry=file->f_path.dentry:%pd op=file->f_op:symbol ip=+0(buf):ip4 lo=@in6addr_loopback:ip6 sig=count:signal err=\-2:errno none=+0(\0):u8 name=$task->comm cut=+0(buf):char[4] if comm == "subject"
p:filters write_null count if comm ~ "s?b[i-k]e*" && count >= 2 && count <= 1k && count != 3 && (count & 4 || count == 2) && !(count > 1m) && count < 1g && file->f_flags != count
p:kernel write_null op=file->f_op->write:symbol if op.function == write_null && comm == "subject"
p:mine/grouped write_null count if comm == "subject"
p:two read_null count if comm == "subject"
p:two read_zero count if comm == "subject"
p:glob write_nul? $func if comm == "subject"
p:module null_blk:null_queue_rq
p:p_write_full_0 write_full
r:open do_sys_openat2 filename user=+0($arg2):ustring err=$retval:errno if err == ENOENT && filename ~ "/no\x20*" && $latency < 1min && $latency > 1ns && comm == "subject"
r64:few write_null count ret=$retval $latency if comm == "subject" && $latency < 60s && $latency < 60000ms && $latency < 60000000us
r:back write_null ret=$retval if comm == "subject"
f:enter write_null count if comm == "subject"
f:leave write_null%return count ret=$retval:errno if comm == "subject"
t:cd syscalls:sys_enter_chdir if comm == "subject" && filename.ustring == "/etc"
t:exec sys_enter_execve argv:argv if comm == "subject"
t:signal signal:signal_gen* sig if sig == 18 && $comm == "subject"
p:user /bin/bash:bind_variable name=+0($arg1):string magic=@+0x1:char if comm == "subject" && name == "answer"
r:userback /bin/bash:cd_builti? ret=$retval:s32 if comm == "subject"
p:stack write_null $ustack if comm == "nobody"
c:tick 99hz $cpu if comm == "nobody"
b:object /run/released/signals.o if signal == 18 && $comm == "subject" do count by signal,outcome
p:run write_null count if comm == "subject" do run /run/released/ancestry.o:ancestry do limit 1
p:count write_null if comm == "subject" do count by $comm,count
p:sum write_null if comm == "subject" do sum count by size=count:x8
p:stats write_null if comm == "subject" do stats count
p:hist write_null if comm == "subject" do hist count by $comm
p:thin write_null count if comm == "subject" do every 2 do rate 100 do limit 2
p:pinned write_null count if comm == "subject" do cpu 0
p:paused write_null count
disable paused
t:last sys_enter_umask mask if comm == "subject" do stop
