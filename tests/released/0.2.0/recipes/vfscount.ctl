# Calls of each vfs_ function.
p:vfscount vfs_* do count by $func
