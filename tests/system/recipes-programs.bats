# Recipes for programs, held to the counts of their workloads.
# configurations: native ringbuf module 6.1
# varies with: processor
# needs: uprobes
# debug kernel: no
# shellcheck disable=SC2016
load helpers
load recipes
load run

# ran_ns PID: its time on a CPU, by the scheduler, into $REPLY.
ran_ns() { read -r REPLY _ <"/proc/$1/schedstat"; }

@test "profile has a sample for each 99th of a second that a program runs" {
	local burner before

	# With its priority it has a CPU to itself, so chance plays no part.
	spawn nice -n -20 dash -c 'kill -STOP $$; while :; do :; done'
	burner=$!
	eventually process_is $burner T
	ctl "scope pid $burner"
	cook profile
	ran_ns $burner
	before=$REPLY
	kill -CONT $burner
	eventually eval 'ran_ns $burner && ((REPLY > before + 400000000))'
	kill -STOP $burner
	eventually process_is $burner T
	ran_ns $burner
	REPLY=$(((REPLY - before) * 99 / 10 ** 9))
	between $((REPLY * 8 / 10)) "$(mawk '/^dash;/ { n += $NF } END { print n }' "$T/probes/profile/folded")" \
		$((REPLY * 12 / 10))
}

# ways: of its input's rows, the count, the type, the function that throws, and how.
ways() { sed -En 's/^ *([0-9]+) [^ ]+ ([^ ]+) .*;main(;swallow;([a-z]+))?;([^;]*);.*/\1 \2 \4 \5/p' | sort -r; }

@test "throws counts each way to throw by its type, also in a static program" {
	local wanted='5 i number __cxa_throw
4 7refusal own __cxa_throw
3 St13runtime_error again __cxa_throw
3 St13runtime_error again __cxa_rethrow
1 d  __cxa_throw
1 St11range_error later std::rethrow_exception
1 St11range_error later __cxa_rethrow'

	same "$(traced throws -- "$HOLDER-static" throws | ways)" "$wanted"
	ctl "scope pid $BASHPID" "preload $HOLDER"
	cook throws
	"$HOLDER" throws
	same "$(ways <"$T/probes/throws/table")" "$wanted"
}

# bats test_tags=soak
@test "mutexes times each way to hold a lock, and keeps what is still held" {
	spawn dash -c 'kill -STOP $$; exec "$0" locks' "$HOLDER"
	eventually process_is $! T
	ctl "scope pid $!" "preload $HOLDER"
	cook mutexes
	kill -CONT $!
	finish $!
	# The function, how often it held a lock, and whether that was always through its sleep of 20 ms.
	same "$(mawk 'match($8, /;main;[a-z]+/) && $8 !~ /;exit;/ {
		print substr($8, RSTART + 6, RLENGTH - 6), $1, ($2 >= 20e6 ? "long" : "short") }' \
		"$T/probes/mutexes/table" | sort)" 'nested 2 long
plain 3 long
shared 12 short
spins 7 short
standard 8 short
timed 10 short
tried 4 short
waits 2 short'
	value_is "$T/spans/held/stats" open 1
	value_is "$T/spans/held/stats" replaced 0
}
