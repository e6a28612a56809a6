# Each version of Python, which tests/packaging/fetch-pythons has put in the cache.
# configurations: native ringbuf
# varies with: nothing
# needs: unwind
# debug kernel: no
# shellcheck disable=SC2016,SC2034
load helpers
load python

PYTHONS=${TRACEFS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tracefs}/pythons

# layout_agrees VERSION INCLUDE_FOLDER
layout_agrees() {
	cc -w -I"$2/python$1" -idirafter "$2" -I"$HERE/../../core" -o layout \
		"$HERE/../programs/foreign/python-layout.c"
	same "$(./layout)" "checked $1"
}

version_agrees() {
	layout_agrees "$@"
	ways_agree
	samples_agree 0.3
	service crowd 40
	served "$MARKS"
	marks_agree
	service nested
	served "$MARKS"
	marks_agree
	fleeting_agrees
}

# contained VERSION: Debian's build runs in its own root and its own namespaces.
contained() {
	INTERPRETER=(unshare --pid --mount --kill-child --root "$PYTHONS/$1" "python$1")
	version_agrees "$1" "$PYTHONS/$1/usr/include"
}

# bats test_tags=soak
@test "Debian's 3.11, in a container" { contained 3.11; }

# bats test_tags=soak
@test "Debian's 3.13, in a container" { contained 3.13; }

# bats test_tags=soak
@test "Debian's 3.14, in a container" { contained 3.14; }

# bats test_tags=soak,needs:micromamba
@test "conda-forge's 3.12" {
	INTERPRETER=("$PYTHONS/3.12/bin/python")
	version_agrees 3.12 "$PYTHONS/3.12/include"
}

# bats test_tags=soak,needs:micromamba
@test "a free-threaded build keeps its native frames, and sites says so" {
	INTERPRETER=("$PYTHONS/free-threaded/bin/python")
	own_mount
	service descend 1
	served "$MARKS"
	fields_are m 'ustack=[!.]*;_PyEval_EvalFrameDefault*;getpriority*'
	has "$(<"$T/probes/m/sites")" 'note python3.14' ' has only native frames; use an ordinary'
}

# bats test_tags=soak
@test "names that outgrow their share of the memory are forgotten, and never mixed up" {
	own_mount memory=32m,bufsize=1m,history=1m
	service fleeting 16000
	served "${MARKS/t:m/t:first} do limit 1" "$MARKS"
	fields_are first 'ustack=*;py:fleeting@*;py:(unknown);py:mark@*'
	same "$(tail -n 500 "$T/probes/m/snapshot" | grep -o 'py:f[0-9][^;]*')" \
		"$(tail -n 500 said | grep -o 'py:f[0-9][^;]*')"
}
