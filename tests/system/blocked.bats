# The system calls that are blocked now. Listing them takes a BPF iterator.
# configurations: module ringbuf 6.1
# varies with: kernel
# shellcheck disable=SC2016
load helpers

@test "a blocked call shows in open with its arguments, until it returns" {
	mkfifo pipe
	ctl "scope pid $BASHPID" 's:sys * if $comm == "head"'
	spawn head -c 2 pipe >copy
	eventually holds "$T/spans/sys/open" ' head sys openat '
	like "$(grep ' head ' "$T/spans/sys/open")" \
		"* $! $! head sys openat *age=[1-9]* dfd=AT_FDCWD filename=\"pipe\" flags=O_RDONLY mode=0"
	exec 5>pipe
	eventually holds "$T/spans/sys/open" ' head sys read '
	jq -es --arg fd "3<$(pwd -P)/pipe>" 'any(.comm == "head" and .fields.fd == $fd and .fields.count == 2)' \
		"$T/spans/sys/open.json"
	printf ab >&5
	finish $!
	file_lacks "$T/spans/sys/open" ' head '
	holds "$T/probes/sys/snapshot" 'buf="ab" count=2 ret=2 '
}
