# tracefs-run repeats a recipe's probes in the other files that do a library's job.
# configurations: ringbuf
# varies with: nothing
# debug kernel: no
load helpers

setup_file() { :; }

# bats test_tags=slow
@test "memleak follows the allocator that redis-server uses" {
	local server script

	spawn redis-server --port 0 --unixsocket "$PWD/socket" --save '' --logfile log --hz 1
	server=$!
	eventually redis-cli -s socket ping >/dev/null
	spawn "$TRACEFS_BUILD/run/tracefs-run" -o "transport=$TRANSPORT" -p "$server" memleak >out 2>err 4>&-
	script=$!
	eventually holds "/proc/$script/cwd/status" 'state running'
	printf '%s\n' 'setrange kept 3000000 x' 'setrange freed 5000000 x' 'del freed' | redis-cli -s socket >/dev/null
	kill "$script"
	finish "$script"
	is_empty err
	between 3000001 "$(mawk '!/^#/ { sum += $1 } END { print sum }' out)" 3200000
	like "$(sed -n 2p out)" ' *30000?? *;setrangeCommand;*'
}
