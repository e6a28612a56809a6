# shellcheck shell=bash disable=SC2034
# Shared by the scripts: paths, progress, packages and builds.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${TRACEFS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tracefs}

build_packages=(gcc libc6-dev make meson ninja-build pkg-config clang pahole
	fuse3 libfuse3-dev libbpf-dev libtraceevent-dev libelf-dev libkmod-dev
	uthash-dev libdw-dev libzydis-dev)
guest_packages=(qemu-system-x86 busybox-static cpio kmod xz-utils gcc-12 libssl3)

# tests/vm/fetch-qemu puts one there.
qemu='qemu-system-x86_64'
[ ! -x "$cache/qemu/usr/bin/$qemu" ] || qemu=$cache/qemu/usr/bin/$qemu

say() { printf '==> %s\n' "$*" >&2; }

die() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
	exit 1
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

is_debian_12() {
	grep -qx 'VERSION_CODENAME=bookworm' /etc/os-release 2>/dev/null
}

apt_update() {
	[ -n "${apt_updated-}" ] || as_root apt-get update -qq
	apt_updated=1
}

# need_packages NAME...: installs those that are missing.
need_packages() {
	local name missing=()

	if ! is_debian_12; then
		say "not Debian 12; install the equivalents of: $*"
		return
	fi
	for name; do
		[ "$(dpkg-query -Wf '${db:Status-Status}' "$name" 2>/dev/null)" = installed ] ||
			missing+=("$name")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	say "installing ${missing[*]}"
	apt_update
	as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -q --no-install-recommends "${missing[@]}" >&2
}

# build_in DIR MESON_OPTION...
build_in() {
	local dir=$top/$1 again=()

	shift
	say "building in ${dir#"$top"/}"
	[ ! -e "$dir/build.ninja" ] || again=(--reconfigure)
	mkdir -p "$dir"
	meson setup "${again[@]}" "$@" "$dir" "$top" >"$dir/setup.log" 2>&1 ||
		die "$(cat "$dir/setup.log")"
	ninja -C "$dir" >&2
}

# emulator_crashed CONSOLE: before 8.1, QEMU can run a stale copy of code that the
# kernel has patched. The guest then dies of an int3 that is no longer there.
emulator_crashed() {
	grep -q 'int3: 0000' "$1" && ! grep -q 'Code: .* cc <' "$1" &&
		"$qemu" --version | grep -qE 'version ([0-7]\.|8\.0)'
}

# Builds the daemon, and the module for the 6.12 guest.
build_for_guest() {
	"$top/tests/vm/fetch-qemu"
	"$top/tests/vm/fetch-kernel" 6.12
	build_in build -Dkernel_headers="$cache/6.12/headers"
}
