# Pages of the page cache that were asked for, missed and dirtied in each second.
# Misses include what is read ahead. The share of hits is 1 - missed / asked.
# The glob has splice too, from Linux 6.5. Its position is the second argument, and read's is in the first.
# The blocks of that file system have the size of a page.
r:cachestat_asked filemap_*read got=$retval end=(($func == "filemap_read") * +8($arg1) + ($func != "filemap_read") * +0($arg2)):u64 page=(super_block)@blockdev_superblock->s_blocksize if got > 0 do sum ((end - 1) / page - (end - got) / page + 1) do interval 1s
# A fault is served by one of these, unless it is to be tried again.
r:cachestat_faults filemap_fault served=($retval & VM_FAULT_RETRY == 0) if served do count do interval 1s
r:cachestat_faults filemap_map_pages served=($retval & VM_FAULT_NOPAGE != 0) if served do count do interval 1s
p:cachestat_entered filemap_*read do begin reading by $tid
p:cachestat_entered filemap_fault do begin reading by $tid
r:cachestat_left filemap_*read do end reading by $tid if 0
r:cachestat_left filemap_fault do end reading by $tid if 0
t:cachestat_missed filemap:mm_filemap_add_to_page_cache do within reading by $tid do sum (1 << order) do interval 1s
# The task's own count has the size of each folio.
p:cachestat_dirtying __folio_mark_dirty before=$task->nr_dirtied do begin dirtying by $tid
r:cachestat_dirtied __folio_mark_dirty do end dirtying by $tid do sum ($task->nr_dirtied - dirtying.before) do interval 1s
