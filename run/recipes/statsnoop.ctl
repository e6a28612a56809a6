# Paths that stat(2) and its relatives ask about, with the result.
r:statsnoop vfs_statx filename=filename->name ret=$retval:errno
r:statsnoop user_statfs filename=pathname ret=$retval:errno
