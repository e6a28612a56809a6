# Python's frames in user stacks, held to those that its own traceback module finds.
# configurations: native module ringbuf 6.1
# varies with: kernel verifier processor
# needs: uprobes unwind
# debug kernel: no
# shellcheck disable=SC2016,SC2034,SC2154
load helpers
load python

@test "generators, asyncio, a callback, a thread and a worker have their frames and lines" {
	ways_agree
	has "$(<"$T/probes/m/snapshot.json")" '","py:Cart.taxed@<stdin>:'
}

@test "so have 95% of a busy program's samples, in a virtual environment" {
	/usr/bin/python3 -m venv --without-pip --copies own
	INTERPRETER=(own/bin/python)
	samples_agree 0.2
	has "$(<"$T/probes/cpu/flame.svg")" '<title>py:&lt;module&gt; (' '>Python</text>'
}

@test "each of many threads has its own frames" {
	service crowd 40
	served "$MARKS"
	marks_agree
}

@test "code that is made and freed in a loop never gets another's name or line" {
	fleeting_agrees
}

@test "names of any kind stay one word, and a line is found far into its function" {
	service odd
	served "$MARKS"
	same "$(grep -o 'py:named@[^;]*;[^;]*' "$T/probes/m/snapshot" | sed 's/.*;//; s/:[0-9]*$//')" \
		"py:größe@ü.py
py:价格@😀.py
py:a\\x20b\\x3bc\\x1b\\x00@\\xed\\xb3\\xbf.py
py:...$(printf 'x%.0s' {1..255})y@...$(printf 'z%.0s' {1..256})
py:$(printf 'n%.0s' {1..32})@"
	has "$(<"$T/probes/m/snapshot")" ';py:far@<string>:5802;'
}

@test "a stack past the limit keeps the frames next to its leaf, and is marked" {
	local hundred

	printf -v hundred 'py:descend;%.0s' {1..100}
	service descend 100
	served "${MARKS%:lines}"
	fields_are m "ustack=_start;*;py:<module>;${hundred}!(py:*)"
	service descend 900
	served "${MARKS%:lines}"
	fields_are m "ustack=...;${hundred}*getpriority"
}

@test "a library that cannot be unwound leaves a marked gap, with Python's frames on both sides" {
	local outer='py:<module>;...;py:ways;*;py:by_callback;...;libffi'

	# On arm64 frame pointers lead through it, though not for certain.
	[ "$HOSTTYPE" != aarch64 ] || outer='_start;*;py:<module>;py:ways;*;py:by_callback;*libffi'
	mkdir bare
	objcopy --remove-section .eh_frame --remove-section .eh_frame_hdr "${LIBC%/*}/libffi.so.8" bare/libffi.so.8
	INTERPRETER=(env LD_LIBRARY_PATH=bare /usr/bin/python3)
	service ways
	served "${MARKS%:lines}"
	like "$(grep by_callback "$T/probes/m/snapshot")" \
		"* ustack=...;$outer*;py:by_callback.<locals>.compare;py:mark;*"
}

@test "an unknown version keeps its native frames, and sites says so" {
	future_make future
	own_mount
	ctl "preload $PWD/future" "$MARKS"
	PYTHONHOME=/usr ./future -Sc 'import posix; posix.getpriority(0, 0)'
	fields_are m 'ustack=_start;*;_PyEval_EvalFrameDefault*;getpriority*'
	has "$(<"$T/probes/m/sites")" 'note future has only native frames; use a release of Python 3.11 to 3.14'
}
