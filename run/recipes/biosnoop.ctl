# Each block request, with who issued it and the time it took.
# op is 0 for a read, 1 for a write, 2 for a flush and 3 for a discard.
t:biosnoop_issue block:block_rq_issue who=$comm pid=$pid disk=rq->q->disk->disk_name op=(rq->cmd_flags & 0xff) sector=rq->__sector:s64 bytes=rq->__data_len do begin req by rq
t:biosnoop block:block_rq_complete req.who req.pid req.disk req.op req.sector req.bytes $latency do end req by $arg1
