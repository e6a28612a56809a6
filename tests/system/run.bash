# shellcheck shell=bash disable=SC2034
# What the tests of tracefs-run share.

RUN=$TRACEFS_BUILD/run/tracefs-run
HOLDER=$BIN/foreign/holder
SEEKS='syscalls:sys_enter_lseek n=offset if fd == 777'

traced() { "$RUN" -o "transport=$TRANSPORT" "$@" 3>&- 4>&-; }

# ends_with STATUS COMMAND...
ends_with() {
	local status=0

	"${@:2}" || status=$?
	same "status $status" "status $1"
}

# is_tracing PID
is_tracing() { holds "/proc/$1/cwd/status" 'state running'; }

# start ARGUMENT...: as $script, in a process group of its own as at a terminal, once it traces.
start() {
	spawn setsid env --default-signal "$RUN" -o "transport=$TRANSPORT" "$@" >out 2>err 4>&-
	script=$!
	eventually is_tracing "$script"
}
