# Flushes of software RAID devices.
p:mdflush md_mod:md_flush_request disk=(bio)$arg2->bi_bdev->bd_disk->disk_name
