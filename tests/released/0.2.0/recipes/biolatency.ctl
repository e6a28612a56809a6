# A histogram of the time that block devices take over a request, in ns.
t:biolatency_issue block:block_rq_issue do begin io by $arg1
t:biolatency block:block_rq_complete do end io by $arg1 do hist $latency
# Under a scope, a request that was queued may be issued by a task outside it.
t:biolatency_queued block:block_rq_insert do begin queued by $arg1
t:biolatency_later block:block_rq_issue do end queued by $arg1 do begin io by $arg1
