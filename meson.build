project('tracefs', 'c',
  version: '0.3.0',
  license: 'GPL-2.0-only',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'])

add_project_arguments('-D_GNU_SOURCE', '-DTRACEFS_VERSION="@0@"'.format(meson.project_version()),
  # Records are read in place, through whichever type fits.
  '-fno-strict-aliasing',
  '-Wno-unused-parameter', '-Wshadow', '-Wmissing-prototypes', '-Wformat=2', '-Wno-format-nonliteral',
  language: 'c')

cc = meson.get_compiler('c')
# core/base/number.c spells its tables of bytes as strings.
add_project_arguments(cc.get_supported_arguments('-Wno-unterminated-string-initialization'),
  language: 'c')
cc.has_header('uthash.h', required: true)
libraries = [
  dependency('libbpf', version: '>= 1.1'),
  dependency('libtraceevent', include_type: 'system'),
  dependency('libelf'),
  dependency('libdw'),
  dependency('libkmod'),
  dependency('json-c', include_type: 'system'),
  dependency('liblzma'),
  dependency('zlib'),
  cc.find_library('iberty'),
  dependency('threads'),
]
processor = host_machine.cpu_family()
assert(processor in ['x86_64', 'aarch64'], 'tracefs runs on x86-64 and arm64')
if processor == 'x86_64'
  libraries += cc.find_library('Zydis', has_headers: 'Zydis/Decoder.h')
endif
fuse = dependency('fuse3', version: '>= 3.14', include_type: 'system')
clang = find_program('clang', native: true)
werror = get_option('werror') ? ['-Werror'] : []
kbuild_env = {'KCFLAGS': ' '.join(werror)}
public_includes = include_directories('include')

subdir('core')
subdir('fs')
subdir('include')
daemon = executable('tracefs', fs_sources, dependencies: [core, fuse],
  install: true, install_dir: get_option('sbindir'))
subdir('kmod')
subdir('man')
subdir('run')
subdir('examples')

if get_option('tests')
  subdir('tests')
endif
