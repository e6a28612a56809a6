# shellcheck shell=bash disable=SC2016,SC2034
# What the tests of Python's frames share. They start the interpreter by the words in $INTERPRETER.

INTERPRETER=(/usr/bin/python3)
MARKS='t:m syscalls:sys_enter_getpriority $ustack:lines'

# service VERB [ARGUMENT]: starts tests/programs/foreign/service.py as the scope, and holds it.
service() {
	rm -f gate said
	mkfifo gate
	spawn service_exec "$@"
	service=$!
	eventually holds said ready
	ctl '-:*' clear "scope pid $service"
}

service_exec() { exec "${INTERPRETER[@]}" -W ignore - "$@" <"$HERE/../programs/foreign/service.py" 5<>gate >said; }

# served LINE...: defines the probes, and lets the service run to its end.
served() {
	ctl "$@"
	echo >gate
	finish "$service"
}

# marks_agree: each stack of probe m is whole, and has the frames and lines that the service saw.
marks_agree() {
	cut -d= -f2 "$T/probes/m/snapshot" >stacks
	same "$(mawk -F';' '{
		line = ""
		for (i = 1; i <= NF; i++)
			if ($i ~ /^(py:|\.\.\.|_PyEval_)/)
				line = line (line ? ";" : "") $i
		print line
	}' stacks)" "$(sed 1d said)"
}

# ways_agree: so it is for each way to call, and the native frames lie in order between them.
ways_agree() {
	local stacks

	service ways
	served "$MARKS"
	marks_agree
	mapfile -t stacks < <(sed 's/@[^;]*//g' stacks)
	like "${stacks[0]}" '*;__libc_start_main;*;py:<module>;py:ways;*;py:Cart.prices;py:Cart.taxed;py:mark;*getpriority'
	like "${stacks[2]}" '*;py:Handle._run;*@(_asyncio|task_step)*;py:by_asyncio.<locals>.handle;*'
	like "${stacks[3]}" '*;py:by_callback;*ffi*;*qsort*;*ffi*;py:by_callback.<locals>.compare;py:mark;*'
}

# samples_agree SECONDS: of a service that is busy for so long in each way, 95% of the samples have
# a stack that it has seen, and each way has its share of them.
samples_agree() {
	service busy "$1"
	served 'c:cpu 499hz if $comm == "busy" do count by $ustack'
	mawk -f "$HERE/compare-python.awk" said "$T/probes/cpu/folded"
}

# future_make FILE: a copy of the interpreter that claims to be 3.99.
future_make() {
	local address start offset

	# The minor version is the third byte of Py_Version, which is among the constants.
	cp /usr/bin/python3 "$1"
	read -r address _ < <(nm -D "$1" | grep ' Py_Version$')
	read -r _ _ _ start _ offset _ < <(objdump -h "$1" | grep ' \.rodata ')
	printf c | dd of="$1" bs=1 seek=$((0x$address - 0x$start + 0x$offset + 2)) conv=notrunc status=none
}

# fleeting_agrees: so it is for code that is made and freed, in records and in a table.
fleeting_agrees() {
	service fleeting 200
	served "$MARKS" "${MARKS/t:m/t:n} do count by \$ustack"
	marks_agree
	same "$(mawk 'match($1, /py:f[0-9]+;/) { sums[substr($1, RSTART, RLENGTH)] += $2 }
		END { for (name in sums) twice += sums[name] == 2; print twice }' "$T/probes/n/folded")" 100
}
