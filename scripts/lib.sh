# shellcheck shell=bash disable=SC2034
# Shared by the scripts: paths, progress, packages and builds.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${TRACEFS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tracefs}
# The scripts that fill it change their folder.
[[ $cache = /* ]] || cache=$PWD/$cache

say() { printf '==> %s\n' "$*" >&2; }

die() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
	exit 1
}

# among WORD LIST
among() { [[ " $2 " = *" $1 "* ]]; }

case $(uname -m) in
x86_64) arch=amd64 ;;
aarch64) arch=arm64 ;;
*) die "tracefs runs on x86-64 and arm64, and this is $(uname -m)" ;;
esac

# shellcheck source=scripts/archive.sh
. "$top/scripts/archive.sh"
# shellcheck source=scripts/packages.sh
. "$top/scripts/packages.sh"

# build_in DIR MESON_OPTION...: warnings stop it only if the caller has set TRACEFS_STRICT.
build_in() {
	local dir=$top/$1 again=() werror=false

	shift
	say "building in ${dir#"$top"/}"
	[ -z "${TRACEFS_STRICT-}" ] || werror=true
	[ ! -e "$dir/build.ninja" ] || again=(--reconfigure)
	mkdir -p "$dir"
	meson setup "${again[@]}" -Dwerror=$werror "$@" "$dir" "$top" >"$dir/setup.log" 2>&1 ||
		die "$(cat "$dir/setup.log")"
	ninja -C "$dir" >&2
}

# kernel_arch KERNEL: the processor of a guest that runs it.
kernel_arch() { if [ "$1" = arm64 ]; then echo arm64; else echo "$arch"; fi; }

# emulator ARCH: that of tests/vm/fetch-qemu, or else the installed one.
emulator() {
	local name=qemu-system-x86_64

	[ "$1" = amd64 ] || name='qemu-system-aarch64'
	PATH=$cache/emulator/usr/bin:$PATH command -v $name
}

# Before 8.1, QEMU can run a stale copy of code that the kernel has patched.
emulator_is_old() { [[ $("$1" --version) =~ version\ ([0-7]\.|8\.0) ]]; }

# emulator_crashed CONSOLE: the guest then dies of an int3 that is no longer there.
emulator_crashed() {
	grep -q 'int3: 0000' "$1" && ! grep -q 'Code: .* cc <' "$1" &&
		emulator_is_old "$(emulator amd64)"
}

# guest_prepare KERNEL: gets all that tests/vm/run needs to boot it.
guest_prepare() {
	local qemu=qemu-system-x86

	has_apt || die "a guest's kernel comes through apt, which this system lacks"
	[ "$(kernel_arch "$1")" = amd64 ] || qemu='qemu-system-arm'
	need_packages $qemu busybox-static cpio kmod xz-utils zstd
	"$top/tests/vm/fetch-qemu"
	"$top/tests/vm/fetch-kernel" "$1"
	[ "$(kernel_arch "$1")" = "$arch" ] || "$top/tests/vm/fetch-root"
}

# build_dir KERNEL
build_dir() { if [[ $1 == @(newest|arm64) ]]; then echo "build-$1"; else echo build; fi; }

# build_for_guest KERNEL: the daemon, and the module if that kernel can have it.
build_for_guest() {
	local kernel=$1 options=(-Dkernel_headers=)

	guest_prepare "$kernel"
	[ ! -e "$cache/$kernel/headers" ] || options=(-Dkernel_headers="$cache/$kernel/headers")
	[ "$(kernel_arch "$kernel")" = "$arch" ] || options+=(--cross-file "$cache/root/cross.ini")
	build_in "$(build_dir "$kernel")" "${options[@]}"
}
