# s probes, and the types that came with them.
# configurations: native ringbuf module 6.1
# varies with: transport kernel verifier processor
# shellcheck disable=SC2016
load helpers

CALLS=$BIN/foreign/calls
MINE='$comm ~ "calls*"'

# Natively the mount is confined already, and a narrower scope would outlast the test.
confine() { [ "$CONFIG" = native ] || ctl "scope pid $BASHPID"; }

# sites_of NAME: the sites of its records, on one line, into $REPLY.
sites_of() { REPLY=$(cut -d' ' -f7 "$T/probes/$1/snapshot" | xargs); }

@test "calls, their order and their values are what strace says" {
	confine
	like_strace 90 "$CALLS"
	like_strace 15 ls -l /etc
	accounted sys "$(mawk '$6 == "sys"' "$T/probes/sys/snapshot" | wc -l)"
	jq -es 'length > 100 and all(.site != "")' "$T/probes/sys/snapshot.json"
}

# bats test_tags=needs:32-bit-calls
@test "so are those of a 32-bit program, under the same names" {
	confine
	like_strace 90 "${CALLS}32"
	ctl -:sys 's:few mmap,sendto,ftruncate do count by $func' start \
		't:raw raw_syscalls:sys_enter call=id:syscall if call == ftruncate'
	"${CALLS}32"
	rows few
	has "$REPLY"$'\n' $'3 sendto\n' $'2 ftruncate\n' ' mmap'
	fields_are raw call=ftruncate call=ftruncate
}

@test "a filter sees decoded arguments, and a call that lacks one does not match" {
	ctl "s:made * if $MINE && filename == \"a\\x20file\" && flags & O_CREAT" \
		"s:bad close,read,getpid if $MINE && ret == EBADF" \
		"s:data write,pwrite64 buf ret if $MINE && buf ~ \"a?line*\""
	"$CALLS"
	fields_are made 'dfd=AT_FDCWD filename="a\\x20file" flags=O_RDWR|O_CREAT|O_EXCL|O_CLOEXEC mode=0640 ret=3 latency=[1-9]*'
	fields_are bad 'fd=3 ret=EBADF latency=*' 'fd=-1 buf=(unset) count=1 ret=EBADF latency=*'
	fields_are data 'buf="a\\x20line\\x20that*thirt"... ret=47'
	jq -e '.fields | .fd == "3" or .buf == null' "$T/probes/bad/snapshot.json"
}

@test "tables, limits, stacks and spans work as anywhere" {
	ctl "preload $CALLS" "s:n * if $MINE do count by \$func" "s:all * \$func if $MINE" \
		"s:time clock_nanosleep if $MINE do stats \$latency" \
		"s:errors mkdir* if $MINE do count by ret" \
		"s:files fsync,fdatasync if $MINE do count by fd" \
		"s:first close if $MINE do limit 2" "s:where umask \$ustack if $MINE" \
		"s:made memfd_create uname if $MINE do begin file by \$pid,ret" \
		's:closed close file.uname do end file by $pid,fd'
	"$CALLS"
	ctl stop
	rows n
	same "$(sort <<<"$REPLY")" "$(cut -d' ' -f7 "$T/probes/all/snapshot" | sort | uniq -c | sed 's/^ *//' | sort)"
	rows time
	like "$REPLY" '1 [1-9][0-9][0-9][0-9]*'
	rows errors
	same "$(sort <<<"$REPLY")" $'1 0\n1 EEXIST'
	rows files
	same "$REPLY" "2 3<$(pwd -P)/a\\x20file>"
	same "$(wc -l <"$T/probes/first/bpf")" 2
	fields_are where 'ustack=_start;*;main;use_names;*umask'
	fields_are closed 'uname="memory"'
}

@test "a call that never returns is recorded when it is made, and an exec from a thread once" {
	ctl "s:ends exit*,exec* if $MINE"
	fails "$CALLS" exec-from-thread
	sites_of ends
	same "$REPLY" 'execve execve exit_group'
	fields_are ends '* ret=0 *' '* argv={"calls","exit"} envp=0x* ret=0 *' error_code=7
	value_is "$T/spans/ends/stats" open 0
}

@test "a probe that only counts takes a call when it is made, but an exec at its return" {
	mkfifo pipe
	confine
	ctl 's:made openat if $comm == "cat" do count' 's:execs execve,openat do count by $comm,$func' \
		's:returned openat if $comm == "cat" && ret != 1 do count'
	[ ! -e "$T/spans/made" ]
	spawn cat pipe
	eventually process_is $! S
	eventually holds "/proc/$!/wchan" wait_for_partner
	rows returned
	accounted made $((REPLY + 1))
	rows execs
	has "$REPLY"$'\n' $'1 cat execve\n'
}

@test "a call that is interrupted or whose process is killed is closed" {
	confine
	ctl 's:naps clock_nanosleep ret if $comm == "sleep"'
	spawn sleep 600
	eventually value_is "$T/spans/naps/stats" open 1
	kill -KILL $!
	eventually value_is "$T/spans/naps/stats" open 0
	fields_are naps ret=ERESTART_RESTARTBLOCK
}

# copied WORD: the blocked cat gets that line, and blocks again.
copied() { echo "$1" >&5 && eventually holds copy "$1" && eventually process_is "$cat" S; }

@test "a call that ends while nothing is recorded is closed, and paired with no other" {
	mkfifo pipe
	exec 5<>pipe
	confine
	ctl 's:reads read buf if $comm == "cat" && buf ~ "word*"'
	spawn cat pipe >copy
	cat=$!
	copied word1
	ctl clear
	copied word2
	ctl stop
	copied word3
	ctl start
	copied word4
	copied word5
	ctl 'disable reads'
	copied word6
	ctl 'enable reads'
	copied word7
	copied word8
	fields_are reads 'buf="word2\\x0a"' 'buf="word5\\x0a"' 'buf="word8\\x0a"'
	accounted reads 3
}

@test "fd, oflags, octal, sockaddr and timespec serve other kinds of probe" {
	ctl "t:sync sys_enter_fsync fd:fd if $MINE" \
		"t:open sys_enter_openat flags:oflags mode:octal if $MINE && flags & O_CREAT" \
		"t:bind sys_enter_bind to=umyaddr:sockaddr if $MINE" \
		"t:sized sys_enter_bind to=umyaddr:sockaddr[addrlen] if $MINE" \
		"t:nap sys_enter_clock_nanosleep rqtp:timespec if $MINE" \
		"t:raw raw_syscalls:sys_enter call=id:syscall if $MINE && call == umask"
	"$CALLS"
	fields_are sync "fd=3<$(pwd -P)/a\\\\x20file>"
	fields_are open 'flags=O_RDWR|O_CREAT|O_EXCL|O_CLOEXEC mode=0640'
	fields_are bind to=127.0.0.1:0 'to=\[::1\]:0' 'to=a\\x20socket'
	fields_are sized to=127.0.0.1:0 'to=\[::1\]:0' 'to=a\\x20socket'
	fields_are nap rqtp=0.000001500
	fields_are raw call=umask
}

@test "a mistake in an s probe is refused with its cause" {
	refused 's opnat' 'no system call "opnat"' 'did you mean "openat"'
	refused 's sys_read' 'did you mean "read"'
	refused 's read,,write' 'with commas'
	refused 's read,write,nothing*' 'no system call "nothing*"'
	refused 's read filename' 'filename'
	refused 's read,write if nothing == 1' 'nothing'
	refused 's close $arg2' 'close has 1 argument'
	refused 's connect if uservaddr == "x"' 'use grep'
	refused "s read $ARG1" 'register'
	silent find "$T/probes" "$T/spans" -mindepth 1
}

@test "an s probe reads back as it was written" {
	ctl 's:io read,write* fd count if ret > 0 do limit 9' 's close'
	same "$(grep ^s: "$T/ctl")" $'s:io read,write* fd count if ret > 0 do limit 9\ns:s_close close'
	like "$(<"$T/probes/io/sites")" $'attached read\nattached write\nskipped writev *no field "count"*'
}
