# A histogram of the time that block devices take over a request, in ns.
t:biolatency_issue block:block_rq_issue do begin io by $arg1
t:biolatency block:block_rq_complete do end io by $arg1 do hist $latency
