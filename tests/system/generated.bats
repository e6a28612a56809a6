# Seeded properties; TRACEFS_SEED chooses other cases.
# configurations: 6.1 module ringbuf
# varies with: transport kernel processor
# shellcheck disable=SC2016
load helpers

generate() {
	mawk -v seed="$SEED" -v count="$2" -v registers="$ARG1 $ARG3 $PC" \
		-f "$HERE/random.awk" -f "$HERE/random-$1.awk"
}

@test "generated definitions pass the verifier" {
	local lines line status=0

	generate definitions 60 >commands
	mapfile -t lines <commands
	same "${#lines[@]}" 60
	for line in "${lines[@]}"; do
		ctl "check $line" || status=1
	done
	same "seed $SEED: $status" "seed $SEED: 0"
}

@test "generated filters agree with a plain evaluation" {
	local lines

	generate filters 30
	mapfile -t lines <probes
	ctl "${lines[@]}"
	mapfile -t lines <arguments
	"$BIN/workload" access "${lines[@]}"
	ctl stop
	[ -s wanted ]
	mawk '$5 == "subject" { print $6, $8 }' "$T/snapshot" | sort >got
	sort wanted | diff - got || fail "seed $SEED:" "$(<probes)"
}

@test "generated expressions have the values that an evaluator in C gives" {
	local count=${TRACEFS_EXPRESSIONS:-40}

	"$BIN/expressions" probes "$SEED" "$count" >lines
	cat lines >"$T/ctl" || fail "$(<"$T/error")"
	"$BIN/expressions" calls "$SEED" "$count" >wanted
	ctl stop
	has "$(<wanted)" '(fault)' =-
	mawk '{ print $6, $8, $9, $10, $11, $12 }' "$T/snapshot" | sort >got
	sort wanted | diff - got || fail "seed $SEED"
	# As it is printed, each is the definition that is there already.
	cp "$T/ctl" saved
	cat saved >"$T/ctl"
	cmp saved "$T/ctl"
}
