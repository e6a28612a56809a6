# Readers with much to read are served by several threads at once.
# configurations: native module ringbuf
# varies with: transport processor
# shellcheck disable=SC2016
load helpers

# Has 20,000 records for each of two CPUs.
held() {
	own_mount history=16m
	numbered n
	"$BIN/seek" -c 0 20000
	"$BIN/seek" -c 1 -f 20001 20000
	ctl stop
}

@test "readers of different files get what a lone reader gets, and then all threads sleep" {
	local files=(cpu0/bpf cpu1/bpf bpf bpf.json probes/n/bpf snapshot) cats=() i pid

	held
	for i in "${!files[@]}"; do cat "$T/${files[i]/bpf/snapshot}" >"wanted$i"; done
	value "$T/status" pid pid
	lacks "$(cat "/proc/$pid"/task/*/comm)" reply
	exec 8<"$T/cpu0/bpf.json"
	for i in "${!files[@]}"; do
		spawn cat "$T/${files[i]}" >"got$i" && cats+=("$!")
	done
	finish "${cats[@]}"
	for i in "${!files[@]}"; do cmp "wanted$i" "got$i"; done
	same "$(tally got2)" '40000 1..40000 lost 0+0'
	has "$(cat "/proc/$pid"/task/*/comm)" reply
	eventually sleeps_through "$pid" nap 1
	exec 8<&-
}

@test "a reader that follows another starts where that one stopped" {
	held
	exec 8<"$T/bpf.json"
	for _ in {1..12}; do dd if="$T/bpf" bs=128k count=1 status=none; done >out
	cat "$T/bpf" >>out
	exec 8<&-
	same "$(tally out)" '40000 1..40000 lost 0+0'
}
