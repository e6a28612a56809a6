# The time of block requests, in ns, by the kernel stack that made them.
# A request is known by its first bio, which a front merge changes.
t:biostacks_made block:block_getrq $kstack do begin bio by bio
t:biostacks_made block:block_bio_frontmerge $kstack do begin bio by bio
t:biostacks block:block_rq_complete do end bio by rq->bio do hist $latency by bio.kstack
