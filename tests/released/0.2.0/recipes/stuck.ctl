# What began to wait and still does at the end: tasks in state D, and block requests.
t:stuck_blocked sched:sched_switch $kstack if prev_state == 2 do begin tasks by prev_pid
t:stuck_resumed sched:sched_switch do end tasks by next_pid if 0
t:stuck_issued block:block_rq_issue disk=rq->q->disk->disk_name sector=rq->__sector:s64 do begin requests by rq
t:stuck_completed block:block_rq_complete do end requests by rq if 0
#show spans/tasks/open
#show spans/requests/open
