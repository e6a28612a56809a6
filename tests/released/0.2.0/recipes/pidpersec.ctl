# New processes and threads in each second.
t:pidpersec sched:sched_process_fork do count do interval 1s
