# A histogram of the time that block devices take over a request, in ns.
# Under a scope, a request that was queued may be issued by a task outside it.
t:biolatency_queued block:block_rq_insert do begin queued by $arg1
t:biolatency_issue block:block_rq_issue do outside queued by $arg1 do begin io by $arg1
t:biolatency_later block:block_rq_issue do end queued by $arg1 do begin io by $arg1
t:biolatency_merged block:block_rq_merge do end queued by $arg1 if 0
t:biolatency block:block_rq_complete what=$arg1:x64 do end io by what do hist $latency
# Devices such as zram take bios and make no requests. One that passes them on is left out.
# Linux 6.1 gives zram single pages, as for swap, with no bio, and those are not seen.
t:biolatency_bio block:block_bio_queue at=bio:x64 if bio->bi_bdev->bd_queue->mq_ops == 0 && bio->bi_bdev->bd_disk->slave_dir->sd->dir.children.rb_node == 0 do begin io by bio
t:biolatency_passed block:block_bio_remap do end io by bio if 0
t:biolatency block:block_bio_complete what=bio:x64 do end io by what do hist $latency
