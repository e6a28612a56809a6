# What the scripts say on systems without apt, whose package managers are played by scripts.
# configurations: native
# varies with: nothing
# shellcheck disable=SC2016
load helpers

setup_file() { :; }

# demo_with [PROGRAM BODY]...: runs scripts/demo with those for its only package managers.
demo_with() {
	local tool

	mkdir bin
	for tool in dirname uname sort; do ln -s "$(command -v $tool)" bin; done
	while [ $# -gt 0 ]; do
		printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"
		chmod +x "bin/$1"
		shift 2
	done
	fails env PATH="$PWD/bin" "$HERE/../../scripts/demo"
}

@test "on Fedora the missing packages are named in its words" {
	demo_with dnf 'exit 9' rpm 'case $3 in dwarves | fuse3-devel | meson) exit 1 ;; esac'
	same "$REPLY" 'demo: packages are missing; as root, run: dnf install dwarves fuse3-devel meson'
}

@test "on Arch too, each once" {
	demo_with pacman 'case $2 in libelf | ninja) exit 127 ;; esac'
	same "$REPLY" 'demo: packages are missing; as root, run: pacman -S libelf ninja'
}

@test "with an unknown package manager it stops, with Debian's names" {
	demo_with
	has "$REPLY" 'what Debian calls' libbpf-dev TRACEFS_HAS_PACKAGES
}
