# shellcheck shell=bash disable=SC2034,SC2154
# The packages that the scripts need, by the system's package manager. Part of lib.sh.

build_packages=(gcc libc6-dev make meson ninja-build pkg-config clang pahole
	fuse3 libfuse3-dev libbpf-dev libtraceevent-dev libelf-dev libkmod-dev
	uthash-dev libdw-dev liblzma-dev libiberty-dev zlib1g-dev libjson-c-dev)
[ "$arch" != amd64 ] || build_packages+=(libzydis-dev)

# What the system tests run, on this machine or in a guest.
tool_packages=(bats jq gawk mawk dash less 'linux-perf|linux-tools-generic' trace-cmd iproute2
	rust-coreutils libxml2-utils util-linux binutils procps e2fsprogs xfsprogs busybox-static kmod
	libbpf-tools systemtap-sdt-dev xz-utils strace rsync tcpdump)

has_apt() { command -v apt-get >/dev/null && [ -s /var/lib/dpkg/status ]; }

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

apt_update() {
	[ -n "${apt_updated-}" ] || as_root apt-get update -qq
	apt_updated=1
}

# apt_first 'NAME|NAME...': prints the first that apt has.
apt_first() {
	local name

	for name in ${1//|/ }; do
		[[ $(apt-cache "${archive[@]}" show "$name" 2>/dev/null) != *Version:* ]] || break
	done
	echo "$name"
}

apt_provide() {
	local choice names missing=()

	for choice; do
		IFS='|' read -r -a names <<<"$choice"
		[[ $(dpkg-query -Wf ' ${db:Status-Status}' "${names[@]}" 2>/dev/null) == *' installed'* ]] ||
			missing+=("$choice")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	apt_update
	mapfile -t names < <(archive=() && for choice in "${missing[@]}"; do apt_first "$choice"; done)
	say "installing ${names[*]}"
	as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -q --no-install-recommends "${names[@]}" >&2
}

# packages_missing COLUMN QUERY NAME...: prints, in that column's words, those that fail the query.
packages_missing() {
	local name row

	for name in "${@:3}"; do
		while read -r -a row; do
			[ "${row[0]}" = "$name" ] || continue
			name=${row[$1]}
			break
		done <"$top/scripts/packages.tsv"
		[ "$name" = - ] || $2 "$name" >/dev/null 2>&1 || echo "$name"
	done | sort -u
}

# need_packages NAME...: with apt, installs those that are missing. Elsewhere it names them and stops.
need_packages() {
	local missing install

	if has_apt; then
		apt_provide "$@"
		return
	elif command -v dnf >/dev/null; then
		missing=$(packages_missing 1 'rpm -q --whatprovides' "$@") install='dnf install'
	elif command -v pacman >/dev/null; then
		missing=$(packages_missing 2 'pacman -T' "$@") install='pacman -S'
	else
		[ "${TRACEFS_HAS_PACKAGES-}" ] ||
			die "install what Debian calls: $*; then run this with TRACEFS_HAS_PACKAGES=1"
		return 0
	fi
	[ -z "$missing" ] || die "packages are missing; as root, run: $install ${missing//$'\n'/ }"
}
