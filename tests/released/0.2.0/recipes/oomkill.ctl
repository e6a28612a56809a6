# Whom the kernel kills for want of memory, and how many pages there were.
p:oomkill oom_kill_process victim=oc->chosen->comm target=oc->chosen->tgid pages=oc->totalpages
