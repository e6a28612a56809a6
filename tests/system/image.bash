# shellcheck shell=bash
# image_make FOLDER PROGRAM...: a container's root, with those programs and a libc of its own.
image_make() {
	[[ $(ldd /bin/dash) =~ /[^[:space:]]*/ld-linux[^[:space:]]* ]] || return
	mkdir -p "$1"/{bin,old,"${LIBC%/*}","${BASH_REMATCH%/*}"}
	cp "${BASH_REMATCH[0]}" "$1${BASH_REMATCH[0]}"
	cp "${@:2}" "$1/bin"
	cp "$LIBC" "$1$LIBC"
}
