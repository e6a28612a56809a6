recipes = get_option('prefix') / get_option('datadir') / 'tracefs/recipes'
install_subdir('recipes', install_dir: recipes, strip_directory: true)
install_data('completion.bash', rename: 'tracefs-run',
  install_dir: get_option('datadir') / 'bash-completion/completions')

configure_file(input: 'tracefs-run.in', output: 'installed', configuration: {
  'daemon': get_option('prefix') / get_option('sbindir') / 'tracefs', 'recipes': recipes})
install_data(meson.current_build_dir() / 'installed', rename: 'tracefs-run',
  install_dir: get_option('sbindir'), install_mode: 'rwxr-xr-x')

# For use before installing.
configure_file(input: 'tracefs-run.in', output: 'tracefs-run', configuration: {
  'daemon': daemon.full_path(), 'recipes': meson.current_source_dir() / 'recipes'})
