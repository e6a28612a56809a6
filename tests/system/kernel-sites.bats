# What a probe on a kernel function can hold, and what it can read.
# configurations: module
# varies with: nothing
# shellcheck disable=SC2016
load helpers

@test "a return probe has room for a server's threads, and counts the calls past a smaller room" {
	ctl "r:all ksys_read if $SUBJECT && \$retval == 1 do count" \
		"r1000:few vfs_read if $SUBJECT && \$retval == 1 do count"
	"$BIN/workload" block 2000
	rows all
	same "$REPLY" 2000
	value_is "$T/probes/all/stats" missed 0
	value "$T/probes/few/stats" missed
	((REPLY >= 1000)) || fail "$REPLY missed"
}

@test "a clone's arguments and result are refused, and its registers are not" {
	refused 'p:x do_execveat_common $arg4' do_execveat_common.isra.0 'moved or dropped'
	refused 'r:x do_execveat_common.isra.0 $arg1' 'moved or dropped'
	refused 'r:x do_execveat_common $retval' 'result the compiler may have dropped'
	ctl "check p:x do_execveat_common $ARG1" "check r:x do_execveat_common $RESULT"
}
