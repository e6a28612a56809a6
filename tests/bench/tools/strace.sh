# shellcheck shell=bash disable=SC2034,SC2154
cases='all-calls'

arm() {
	strace -y -p "$subject" -o "$out" 2>"$log" &
	recorder=$!
	await "$recorder" grep -q attached "$log"
}

follow() { :; }

finish() { wait "$recorder"; }

disarm() { :; }
