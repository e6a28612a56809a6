# shellcheck shell=bash
# Running the example scripts that are in $EXAMPLES.

# asleep: the script has defined its probes and is in sleep(1), left in $REPLY.
asleep() {
	local comm

	for REPLY in $(<"/proc/$script/task/$script/children"); do
		# The child may be gone, and a failed $(<FILE) ends bash 5.2 under set -e.
		read -r comm <"/proc/$REPLY/comm" || continue
		[ "$comm" != sleep ] || return 0
	done
	return 1
}

no_probes() { is_empty "$T/ctl"; }

# start NAME ARGUMENT...: as $script, with its output in the file "out".
start() {
	spawn env TRACE="$T" "$EXAMPLES/$1" "${@:2}" >out
	script=$!
}

# streams PART: it prints that, and its probe goes when it is killed.
streams() {
	eventually holds out "$1"
	disown "$script"
	kill -KILL "$script"
	eventually no_probes
}

# times_out: ends its sleep, so that no test depends on a duration.
times_out() {
	asleep
	kill "$REPLY"
	finish "$script"
	eventually no_probes
}

# total COLUMN: of the table in "out".
total() { mawk -v column="$1" '!/^#/ { sum += $column } END { print sum + 0 }' out; }
