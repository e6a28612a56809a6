install_man('tracefs.8', 'tracefs-run.8', 'tracefs.5', 'tracefs-ctl.5', 'tracefs-bpf.7')
