# Each block request, with who made it and the time that the device took.
# op is 0 for a read, 1 for a write, 2 for a flush and 3 for a discard. A flush has no bio.
t:biosnoop_made block:block_getrq who=$comm pid=$pid do begin maker by bio
t:biosnoop_made block:block_bio_frontmerge who=$comm pid=$pid do begin maker by bio
t:biosnoop_issue block:block_rq_issue maker.who maker.pid disk=rq->q->disk->disk_name op=(rq->cmd_flags & 0xff) sector=rq->__sector:s64 bytes=rq->__data_len do end maker by rq->bio do begin req by rq
t:biosnoop_flush block:block_rq_issue who=$comm pid=$pid disk=rq->q->disk->disk_name op=(rq->cmd_flags & 0xff) sector=rq->__sector:s64 bytes=rq->__data_len if rq->bio == 0 do begin req by rq
t:biosnoop block:block_rq_complete req.who req.pid req.disk req.op req.sector req.bytes $latency do end req by rq
