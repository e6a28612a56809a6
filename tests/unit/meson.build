cmocka = dependency('cmocka', required: false, disabler: true)
fake_kernel = declare_dependency(
  link_with: static_library('fake_kernel', 'fake_kernel.c', dependencies: core),
  include_directories: '.')
check = declare_dependency(
  link_with: static_library('check', 'check.c', dependencies: [core, cmocka]))
export_fixture = declare_dependency(sources: 'export_fixture.c')
options = declare_dependency(sources: options_source, include_directories: '../../fs')

foreach name, needs : {
  'code': check,
  'container': check,
  'export_records': [check, export_fixture],
  'export_tables': [check, export_fixture],
  'expressions': [check, fake_kernel],
  'format': [check, fake_kernel],
  'glob': check,
  'infer': check,
  'ksyms': check,
  'lines': check,
  'number': check,
  'options': [check, options],
  'parse': check,
  'pretty': [check, export_fixture],
  'resolve': [check, fake_kernel],
  'runtime': check,
  'stream': check,
  'structs': [check, fake_kernel],
  'unwind': check,
  'usyms': check,
}
  test(name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [needs, core, cmocka],
      # cmocka 2 deprecates assertions whose successors the older versions lack.
      c_args: '-Wno-deprecated-declarations'),
    timeout: 120)
endforeach
