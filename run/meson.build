recipes = get_option('prefix') / get_option('datadir') / 'tracefs/recipes'
sbin = get_option('prefix') / get_option('sbindir')
install_subdir('recipes', install_dir: recipes, strip_directory: true)
install_data('completion.bash', rename: 'tracefs-run',
  install_dir: get_option('datadir') / 'bash-completion/completions')
configure_file(input: 'tracefs-run@.service.in', output: 'tracefs-run@.service',
  configuration: {'sbin': sbin}, install_dir: get_option('prefix') / 'lib/systemd/system')

run_paths = files('paths.c')
run = declare_dependency(
  link_whole: static_library('run', 'also.c', 'command.c', 'main.c', 'mount.c', 'options.c',
    'output.c', 'recipe.c', 'remarks.c', pic: false, dependencies: core),
  dependencies: core)

# For use before installing.
executable('tracefs-run', run_paths, dependencies: run, c_args: [
  '-DDAEMON_PATH="@0@"'.format(daemon.full_path()),
  '-DRECIPES_PATH="@0@"'.format(meson.current_source_dir() / 'recipes')])
subdir('install')
