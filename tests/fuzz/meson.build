# The seeds for elf are built here, so that no binary is kept with the source.
seeds = {'elf': [libcallee, callee]}

foreach name, needs : {'command': fake_kernel, 'elf': [], 'record': fake_kernel, 'options': options}
  source = 'fuzz_' + name + '.c'
  test('corpus_' + name,
    executable('replay_' + name, source, 'replay.c', dependencies: [needs, core]),
    args: seeds.get(name, meson.current_source_dir() / 'corpus' / name / '*'))

  # As ./run sets the build up.
  if '-fsanitize=fuzzer-no-link' in get_option('c_args')
    executable('fuzz_' + name, source, dependencies: [needs, core],
      link_args: '-fsanitize=fuzzer')
  endif
endforeach
