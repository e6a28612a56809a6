# A histogram of block requests' sizes, for each command that makes them.
# A request is known by its first bio, which a front merge changes.
t:bitesize_made block:block_getrq comm=$comm bytes=bio->bi_iter.bi_size do begin sized by bio
t:bitesize_made block:block_bio_frontmerge comm=$comm bytes=bio->bi_iter.bi_size do begin sized by bio
t:bitesize block:block_rq_issue first=rq->bio:x64 size=rq->__data_len do end sized by first do hist size by sized.comm
# Devices such as zram take bios and make no requests. One that passes them on is left out.
t:bitesize_bio block:block_bio_queue comm=$comm bytes=bio->bi_iter.bi_size if bio->bi_bdev->bd_queue->mq_ops == 0 && bio->bi_bdev->bd_disk->slave_dir->sd->dir.children.rb_node == 0 do begin sized by bio
t:bitesize block:block_bio_complete first=bio:x64 size=sized.bytes do end sized by first do hist size by sized.comm
