# How many tasks wait for a CPU, by samples of each.
c:runqlen 99hz n=$task->se.cfs_rq->rq->nr_running do hist (n - (n > 0)) step 1
