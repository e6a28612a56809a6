# shellcheck shell=bash disable=SC2034
# What the tests of recipes share.

RECIPES=$HERE/../../run/recipes
DETOURS=$BIN/foreign/detours

# cook NAME...
cook() {
	local name

	for name; do ctl "$(<"$RECIPES/$name.ctl")"; done
}

# shows PROBE GLOB: its records are like that. They are left in $REPLY.
shows() { REPLY=$(<"$T/probes/$1/snapshot") && like "$REPLY" "$2"; }

# counts PROBE GLOB: the same for its rows, with a newline around each.
counts() { rows "$1" && like $'\n'"$REPLY"$'\n' "$2"; }

# total PROBE: of a histogram.
total() { mawk '!/^#/ { sum += $3 } END { print sum + 0 }' "$T/probes/$1/table"; }
