# Users' objects leave nothing behind.
# configurations: 6.1 module
# varies with: transport
load helpers

descriptors() {
	local fds

	value "$T/status" pid
	fds=("/proc/$REPLY/fd"/*)
	echo "${#fds[@]} descriptors"
}

footprint_note() { before=$(descriptors) && objects_note; }

is_as_before() { same "$(descriptors)" "$before" && no_new_objects; }

# bats test_tags=soak
@test "100 loads and removals, and some refusals, leave no program, map or descriptor" {
	local before i

	# The daemon keeps some descriptors from their first use on.
	ctl 't:first syscalls:sys_enter_lseek' -:first
	footprint_note
	for i in {1..100}; do
		ctl "b:own $OBJECTS/small.o"
		((i % 50)) || "$BIN/seek" -f "$i" 1
		ctl -:own
	done
	like "$(<"$T/snapshot")" '* n=50 calls=1*n=100 calls=1'
	ctl "t:own syscalls:sys_enter_lseek do run $OBJECTS/run.o:on_tracepoint" -:own \
		"check b:own $OBJECTS/small.o"
	refused "b:own $OBJECTS/rejected.o" verifier
	refused "b:own $OBJECTS/run.o" 'cannot attach'
	eventually is_as_before
}

# bats test_tags=soak
@test "nor do those of an object with buffers and maps of its own" {
	local before memory i

	ctl "b:first $OBJECTS/maps.o" -:first clear
	footprint_note
	value "$T/status" memory memory
	for i in {1..100}; do
		ctl "b:own $OBJECTS/buffers.o way=$((i / 50 + 1)) samples:event"
		((i % 40)) || "$BIN/seek" -f "$i" 1
		ctl -:own
	done
	like "$(<"$T/snapshot")" '* own ring n=40 * own samples n=80 *'
	ctl "b:own $OBJECTS/maps.o" "check b:other $OBJECTS/buffers.o"
	cat "$T"/probes/own/maps/* >/dev/null
	refused "b:other $OBJECTS/huge.o" pages
	ctl -:own clear
	eventually is_as_before
	value "$T/status" memory
	((REPLY - memory < 100 * 1024)) || fail "$memory, and then $REPLY"
}
