# A histogram of block requests' sizes, for each command that makes them.
# A request is known by its first bio, which a front merge changes.
t:bitesize_made block:block_getrq comm=$comm do begin sized by bio
t:bitesize_made block:block_bio_frontmerge comm=$comm do begin sized by bio
t:bitesize block:block_rq_issue do end sized by rq->bio do hist rq->__data_len by sized.comm
