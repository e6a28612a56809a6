# Reads, writes, opens and syncs in each second.
p:vfsstat vfs_read do count by $func do interval 1s
p:vfsstat vfs_write do count by $func do interval 1s
p:vfsstat vfs_open do count by $func do interval 1s
p:vfsstat vfs_fsync_range do count by $func do interval 1s
