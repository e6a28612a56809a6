# Streams can be followed, searched and copied, and their readers stopped.
# configurations: native module 6.1
# varies with: kernel
# shellcheck disable=SC2016
load helpers

# has_lines FILE COUNT
has_lines() { same "$(wc -l <"$1")" "$2"; }

@test "GNU's and busybox's tail -f give the last lines, and then each line that cat gets" {
	local name cat

	numbered n
	"$BIN/seek" 25
	# A stop leaves no record on its way, which tail would show beyond the last ten.
	ctl stop start
	spawn tail -s 0.05 -f "$T/bpf" >gnu
	spawn busybox tail -f "$T/bpf" >busy
	spawn tail -s 0.05 -n +1 -f "$T/bpf" >gnu-all
	spawn busybox tail -n +1 -f "$T/bpf" >busybox-all
	spawn tail -s 0.05 -c 3 -f "$T/bpf" >gnu-bytes
	eventually has_lines gnu 10
	spawn cat "$T/bpf" >cat.out && cat=$!
	readers 6
	"$BIN/seek" -f 26 3000
	for name in cat.out gnu-all busybox-all; do
		eventually has_lines "$name" 3025
		cmp "$name" cat.out
	done
	same "$(tally cat.out)" '3025 1..3025 lost 0+0'
	for name in gnu busy; do
		eventually has_lines $name 3010
		tail -n 3010 cat.out | cmp - $name
	done
	eventually has_lines gnu-bytes 3001
	ctl stop
	finish "$cat"
	ctl start
	"$BIN/seek" -f 3026 1
	eventually has_lines gnu 3011
}

@test "tail -F goes on to the next probe of that name" {
	local name

	numbered n
	spawn tail -s 0.02 -F "$T/probes/n/bpf" >gnu 2>/dev/null
	spawn busybox tail -F "$T/probes/n/bpf" >busy 2>/dev/null
	readers 2
	"$BIN/seek" 3
	for name in gnu busy; do eventually has_lines $name 3; done
	rmdir "$T/probes/n"
	is_empty "$T/ctl"
	numbered n
	"$BIN/seek" -f 4 3
	for name in gnu busy; do
		eventually has_lines $name 6
		same "$(tally $name)" '6 1..6 lost 0+0'
	done
}

@test "tools that go through a tree end at what is held, and leave it for the next reader" {
	local tool

	numbered n
	"$BIN/seek" 5
	for tool in '' busybox; do
		has "$(timeout "$PATIENCE" $tool grep -r 'n=4$' "$T/probes")" probes/n/bpf: n/snapshot:
		timeout "$PATIENCE" $tool cp -r "$T/probes" "copy$tool"
		same "$(tally "copy$tool/n/bpf")" '5 1..5 lost 0+0'
		timeout "$PATIENCE" $tool find "$T/probes" -name bpf -exec cat {} \; >found
		same "$(tally found)" '5 1..5 lost 0+0'
	done
	timeout "$PATIENCE" find "$T" -name bpf.json -exec cat {} + >found
	same "$(grep -c '"n":3' found)" 3
	# A shell lists a folder too, for a glob; and a find may have been elsewhere.
	spawn cat "$T"/probes/n/bp[f] >live
	spawn find . -maxdepth 0 -exec cat "$T/bpf" \; >found
	readers 2
	"$BIN/seek" -f 6 1
	eventually has_lines live 6
	eventually has_lines found 6
}

# bats test_tags=soak
@test "grep -r and cp -r finish on the whole of a running mount" {
	numbered n
	"$BIN/seek" 5
	has "$(grep -rl 'n=4$' "$T")" "$T/bpf" "$T/probes/n/bpf" "$T/capture.tar"
	cp -r "$T" copy
	same "$(tally copy/bpf)" '5 1..5 lost 0+0'
	has "$(<copy/functions)" vfs_read
}

# waits_in_read PID
waits_in_read() { like "$(<"/proc/$1/syscall")" "$NR_READ *"; }

@test "awk, sed and cat stop at once, and read on as if nothing had been" {
	local name pid pids=()

	numbered n
	spawn gawk '{ print; fflush() }' "$T/bpf" >awk.out && pids+=("$!")
	spawn sed -u '' "$T/bpf" >sed.out && pids+=("$!")
	spawn gawk '{ print; fflush() }' "$T/bpf.json" >json.out && pids+=("$!")
	spawn cat "$T/bpf" >cat.out && pids+=("$!")
	readers 4
	for name in 1 3; do
		for pid in "${pids[@]}" "${pids[@]}"; do
			eventually waits_in_read "$pid"
			kill -STOP "$pid"
			eventually process_is "$pid" T
			kill -CONT "$pid"
		done
		"$BIN/seek" -f $name 2
		eventually has_lines cat.out $((name + 1))
	done
	ctl stop
	finish "${pids[@]}"
	same "$(tally cat.out)" '4 1..4 lost 0+0'
	# If the clock's first digits change meanwhile, a mark says that the reader was paused.
	for name in awk sed; do grep -v '@mark - text="paused"$' $name.out | cmp - cat.out; done
	same "$(jq -r '.fields.n // empty' json.out | xargs)" '1 2 3 4'
}
