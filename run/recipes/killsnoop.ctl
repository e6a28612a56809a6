# Who sends a signal to whom, and with what result.
s:killsnoop kill,tkill,tgkill,rt_sigqueueinfo,rt_tgsigqueueinfo target=pid sig ret
# A pidfd has its process in its file, or from Linux 6.9 in its inode.
s:killsnoop_pidfd pidfd_send_signal target=(pid)(($task->files->fdt->fd[$arg1:s32]->private_data | $task->files->fdt->fd[$arg1:s32]->f_inode->i_private) / (ret != EBADF))->numbers[0].nr sig ret
