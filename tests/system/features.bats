# A kernel that lacks one helper, as tests/programs/forget-helper.c makes this one seem.
# configurations: 6.1 module
# varies with: kernel
# shellcheck disable=SC2016
load helpers

setup_file() { :; }

lacking() { "$DAEMON" --check | mawk '$2 == "no" { print $1 }'; }

@test "a construct whose helper is missing is refused by name, and the rest works" {
	local number feature words definition

	lacking >anyway
	DAEMON=${DAEMON%/*}/tests/programs/tracefs-lacking
	while IFS='|' read -r -u 8 number feature words definition; do
		export FORGET=$number
		same "$(lacking | grep -vxFf anyway | xargs)" "$feature"
		own_mount
		refused "$definition" 'this kernel lacks' "$words"
		numbered n
		"$BIN/seek" 1
		fields_are n n=1
		unmount "$T"
	done 8<<'END'
181|loop unwind|a filter with ~|p:x vfs_read if $comm ~ "a*"
165|snprintf|the type path|p:x vfs_read file:path
173|func_ip|a kretprobe|r:x vfs_read
183|func_arg|a pointer argument|f:x vfs_read file
164|map_walk|$latency|f:x vfs_read%return $latency
END
}
