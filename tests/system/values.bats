# Values that are easy to get plausibly wrong.
# configurations: 6.1 module ringbuf
# varies with: kernel processor
# shellcheck disable=SC2016
load helpers

@test "only an error pointer is below 0" {
	local mine='name ~ "/[en]*"'

	ctl "r:typed do_fil[ep]_open name=pathname->name e=\$retval:errno if e < 0 && $mine" \
		"r:plain do_fil[ep]_open name=pathname->name if \$retval < 0 && $mine"
	: </etc/passwd
	fails eval ': </none'
	fields_are typed 'name="/none" e=ENOENT'
	fields_are plain 'name="/none"'
}

@test "a filter means the same at every site, and any name that is printed can be compared" {
	ctl 'r:e path_[ol]*at if $retval == ENOENT' \
		't:restart raw_syscalls:sys_exit e=ret:errno if e == ERESTARTSYS'
	has "$(<"$T/probes/e/sites")" 'attached path_openat'
	fails eval ': </none'
	has "$(<"$T/probes/e/snapshot")" ' path_openat<-'
}

@test "a descriptor of -1 matches, though the kernel calls it unsigned long" {
	ctl 't:anonymous sys_enter_mmap len if fd == -1 && len == 12345'
	"$BIN/awkward" map 12345
	fields_are anonymous len=12345
}

@test "a 32-bit register is only the low half, as an address too" {
	ctl "p:text do_sys_openat2 whole=+0($ARG2):ustring half=+0($HALF2):ustring if whole == \"/none\""
	fails eval ': </none'
	fields_are text 'whole="/none" half=(fault)'
}

@test "no argument's name is trusted where functions share a name" {
	# The debug kernel's build tree has DWARF, which does say whose arguments it has.
	if [[ $RELEASE == *-debug ]]; then
		mount -t tmpfs none "/lib/modules/$RELEASE/build/"
		defer "umount -l /lib/modules/$RELEASE/build/"
	fi
	refused 'p type_show buf' 'several functions are named type_show'
}

@test "a path is what /proc shows, for any kind of file" {
	local wanted

	ctl "p:name $SEEKER path=\$task->files->fdt->fd[777]:path if fd == 777" \
		"p:null $SEEKER path=\$task->files->fdt->fd[776]:path if fd == 777 do limit 1"
	wanted=$("$BIN/awkward" files | sed 's/ /\\x20/; s/.*/path="&"/')
	fields name
	same "$REPLY" "$wanted"
	fields_are null 'path=(null)'
}

@test "a stack that is cut says so" {
	ctl "preload $BIN/awkward" "p:deep $SEEKER \$ustack if fd == 777" \
		"p:keys $SEEKER if fd == 777 do count by \$ustack"
	"$BIN/awkward" recurse 200
	"$BIN/awkward" recurse 2
	fields_are deep 'ustack=...;recurse;*' 'ustack=[!.]*main;recurse;*'
	has "$(<"$T/probes/keys/folded")" '...;recurse;'
}

# bats test_tags=needs:traceable-dispatcher,soak
@test "calls that never return leave nothing behind" {
	local every_call='x64_sys_call%return $latency if nr == 230'

	[ "$HOSTTYPE" != aarch64 ] || every_call='do_el0_svc%return $latency if regs->syscallno == 115'
	ctl "f:slow $every_call && $SUBJECT"
	"$BIN/awkward" threads 9500
	ctl clear
	"$BIN/workload" sleep 1 >/dev/null
	value_is "$T/probes/slow/stats" missed 0
	fields_are slow 'latency=[1-9]*'
}

@test "a call that execs from a second thread returns to its probe" {
	ctl "r:exec ${SYS}_execve"' ret=$retval $latency if $comm == "true"'
	"$BIN/awkward" exec
	fields_are exec 'ret=0 latency=[1-9]*'
}
