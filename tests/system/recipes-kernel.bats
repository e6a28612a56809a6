# Recipes for the kernel's page cache and locks, held to the counts of their workloads.
# configurations: ringbuf module 6.1
# varies with: kernel verifier processor
# debug kernel: no
load helpers
load recipes

# sum_is PROBE NUMBER
sum_is() { rows "$1" && same "$1 $REPLY" "$1 $2"; }

@test "cachestat counts the pages that are read, fetched and dirtied" {
	local pager

	modprobe brd rd_nr=1 rd_size=$((300 * 4))
	defer 'eventually rmmod brd'
	spawn "$BIN/foreign/holder" pages /dev/ram0
	pager=$!
	eventually process_is $pager T
	ctl "scope pid $pager"
	cook cachestat
	kill -CONT $pager
	eventually process_is $pager T
	ctl stop
	sum_is cachestat_asked $((300 + 300 + 2 + 10))
	sum_is cachestat_faults 3
	sum_is cachestat_missed 300
	sum_is cachestat_dirtied 20
	value_is "/proc/$pager/io" write_bytes: $((20 * 4096))
	same "$(mawk '$6 == "cachestat_missed" { n += substr($8, 5) } END { print n }' "$T/snapshot")" 300
}

@test "lockstat counts each wait once, for as long as it lasted" {
	local readers=() began state

	mkdir "$T/instances/idle"
	defer "rmdir $T/instances/idle"
	exec 5<"$T/instances/idle/bpf"
	ctl "scope pid $BASHPID"
	cook lockstat
	# The first waits for a record with the lock of the file's position, and the others wait for that.
	began=${EPOCHREALTIME/./}
	for state in S D D D; do
		spawn read -r -u 5
		readers+=($!)
		eventually process_is $! $state
	done
	nap 0.1
	echo stop >"$T/instances/idle/ctl"
	wait "${readers[@]}" || :
	exec 5<&-
	rows lockstat
	# A wait that was counted from its second beginning would lack SPIN.
	same "$(mawk -v most=$((${EPOCHREALTIME/./} - began))000 '/mutex_lock/ && $2 > 100e6 {
		print $1, $6, ($4 < most) }' <<<"$REPLY")" '3 SPIN|MUTEX 1'
}
