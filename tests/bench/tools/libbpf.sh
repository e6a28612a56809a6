# shellcheck shell=bash disable=SC2034,SC2154

recipe_exists() { [ "${2-}" ]; }

recipe_start() {
	local words=("${@:3}") waits='7 34 230 232 281'

	"${peer[@]}" "$cache/peers/usr/sbin/$2-libbpf" "${words[@]/PID/$subject}" >"$out" 2>"$log" &
	tracer=$!
	(await "$tracer" is_in_syscall "$tracer" "$waits") 2>/dev/null
}

# Some of the tools have no handler for SIGINT, which a job of a script starts out ignoring.
recipe_end() {
	kill -INT "$tracer" 2>/dev/null || :
	pause 2
	kill -TERM "$tracer" 2>/dev/null || :
	wait "$tracer" 2>/dev/null || :
	peer_lost_nothing "$1"
}

disarm() { :; }
