install_man('tracefs.8', 'tracefs-run.8', 'tracefs.5', 'tracefs-ctl.5', 'tracefs-probes.5',
  'tracefs-expr.5', 'tracefs-stacks.5', 'tracefs-spans.5', 'tracefs-scopes.5', 'tracefs-bpf.7')
