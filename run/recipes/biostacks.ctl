# The time of block requests, in ns, by the kernel stack that made them.
# A request is known by its first bio, which a front merge changes.
t:biostacks_made block:block_getrq $kstack do begin bio by bio
t:biostacks_made block:block_bio_frontmerge $kstack do begin bio by bio
t:biostacks block:block_rq_complete first=rq->bio:x64 do end bio by first do hist $latency by bio.kstack
# Devices such as zram take bios and make no requests. One that passes them on is left out.
t:biostacks_bio block:block_bio_queue $kstack if bio->bi_bdev->bd_queue->mq_ops == 0 && bio->bi_bdev->bd_disk->slave_dir->sd->dir.children.rb_node == 0 do begin bio by bio
t:biostacks block:block_bio_complete first=$arg2:x64 do end bio by first do hist $latency by bio.kstack
