# shellcheck shell=bash disable=SC2154
# Unpacks packages into the cache, also those of other suites and processors. Part of lib.sh.
# Installing them would start servers, or change how the machine boots.

# Options for apt. With none, it sees the machine's own sources.
archive=()

# mirror LABEL: where the machine's sources have Debian or Debian-Security.
mirror() {
	if [ "${TRACEFS_MIRROR-}" ]; then
		echo "${TRACEFS_MIRROR%/}/${1,,}"
		return
	fi
	# shellcheck disable=SC2016
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Label: $1" | sed -n 1p
}

has_mirror() {
	has_apt || return
	[ "$(mirror Debian)" ] || apt_update
	[ "$(mirror Debian)" ] && [ "$(mirror Debian-Security)" ]
}

# The suite of the machine's own packages.
own_suite() { sed -n 's/^VERSION_CODENAME=//p' /etc/os-release; }

# cache_begin DIR [PACKAGE...]: ends the script if this version of it has made DIR, with those
# packages. Else DIR is this script's alone until it exits, and counts as made after cache_end.
cache_begin() {
	stamp=$(echo "${@:2}" | cat - "$0" | cksum)
	stamp_file=$1/ready
	mkdir -p "$cache"
	exec 9>"$1.lock"
	flock 9
	! grep -qsx "$stamp" "$stamp_file" || exit 0
	rm -f "$stamp_file"
}

cache_end() { echo "$stamp" >"$stamp_file"; }

# As cache_begin, and DIR is then the new, empty, current folder.
fetch_begin() {
	cache_begin "$@"
	has_apt || die "this gets Debian's or Ubuntu's packages, and so needs a system with apt"
	rm -rf "$1"
	mkdir -p "$1"/{apt/debs,usr/{bin,sbin,lib,lib64}}
	cd "$1" || exit
	ln -s usr/{bin,sbin,lib,lib64} .
}

fetch_end() {
	rm -r apt
	cache_end
}

# archive_use ARCH SUITE...: with lists of its own, so that the machine's stay as they are.
archive_use() {
	local dir=$PWD/apt suite label

	has_mirror || die "the machine's sources lack Debian's archive; set TRACEFS_MIRROR to a" \
		"server that has debian/ and debian-security/"
	need_packages debian-archive-keyring
	for suite in "${@:2}"; do
		label=Debian
		[[ $suite != *-security ]] || label=Debian-Security
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(mirror $label) $suite main"
	done >"$dir/sources.list"
	mkdir -p "$dir/lists/partial"
	archive+=(-o Dir::Etc::SourceList="$dir/sources.list" -o Dir::Etc::SourceParts=-
		-o Dir::State::Lists="$dir/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$dir"
		-o APT::Architecture="$1" -o APT::Architectures="$1")
	archive_get update --error-on=any
}

archive_get() {
	apt-get "${archive[@]}" -qq -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=true "$@" >&2
}

debs_unpack() {
	local deb

	for deb in apt/debs/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink --no-same-owner
		rm "$deb"
	done
}

# archive_unpack NAME...: into the current folder.
archive_unpack() {
	(cd apt/debs && archive_get download "$@") && debs_unpack
}

# The same, with all that they need and the essential ones.
archive_unpack_whole() {
	archive_get -o Dir::Cache::archives="$PWD/apt/debs" install -y --download-only \
		--no-install-recommends '?essential' "$@"
	debs_unpack
}
