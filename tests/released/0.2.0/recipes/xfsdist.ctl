# Histograms of the time in XFS's reads, writes, opens and syncs, in ns.
r:xfsdist xfs:xfs_file_read_iter do hist $latency by $func
r:xfsdist xfs:xfs_file_write_iter do hist $latency by $func
r:xfsdist xfs:xfs_file_open do hist $latency by $func
r:xfsdist xfs:xfs_file_fsync do hist $latency by $func
