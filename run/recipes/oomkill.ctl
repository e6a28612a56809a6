# Whom the kernel kills for want of memory, and how many pages there were.
# With memory.oom.group one choice has many victims, and the first may come twice.
p:oomkill_caused oom_kill_process pages=oc->totalpages do begin oom by $tid
p:oomkill_chosen oom_kill_process pages=oc->totalpages do for oc->chosen do begin oom by $tid
p:oomkill __oom_kill_process victim=$arg1->comm target=$arg1->tgid oom.pages if $arg1->signal->oom_mm == 0 do within oom by $tid
r:oomkill_done oom_kill_process do end oom by $tid if 0
