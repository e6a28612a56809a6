# A folder can have only one program of a name.
executable('tracefs-run', run_paths, dependencies: run, install: true, install_dir: sbin,
  c_args: ['-DDAEMON_PATH="@0@"'.format(sbin / 'tracefs'), '-DRECIPES_PATH="@0@"'.format(recipes)])
