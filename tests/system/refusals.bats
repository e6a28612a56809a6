# A refused file changes nothing, and its refusal reaches the script that wrote it.
# configurations: native
# varies with: nothing
# shellcheck disable=SC2016
load helpers

@test "error gives the latest refusal of the reader's descendants" {
	refused 'first_mistake'
	fails timeout 50 tee "$T/ctl" <<<second_mistake
	has "$(cat "$T/error")" second_mistake
	fails bash -c 'echo third_mistake >"$0"' "$T/ctl"
	has "$(cat "$T/error")" third_mistake
}

@test "error leaves a script that still runs its own refusal" {
	refused 'own_mistake'
	mkfifo input
	spawn bash -c 'tee "$0" <<<other_mistake; : >written; read -r <input; cat "$1" >said' "$T"/{ctl,error}
	eventually test -e written
	has "$(cat "$T/error")" own_mistake
	refused 'later_mistake'
	echo >input
	finish "$!"
	has "$(<said)" other_mistake
}

@test "a file whose last line has no newline is taken whole or not at all" {
	ctl 't:old sys_enter_umask'
	printf -- '-:old\nt:a sys_enter_chdir\nt:c sys_enter_chdri' >bad
	fails dd if=bad of="$T/ctl" status=none
	has "$(<"$T/error")" sys_enter_chdri
	same "$(<"$T/ctl")" 't:old sys_enter_umask'

	printf 't:out sys_exit_chdir do end s by $tid\nt:in sys_enter_chdir do begin s by $tid' >good
	cat good >"$T/ctl"
	same "$(echo "$T"/probes/*)" "$(echo "$T"/probes/{in,old,out})"
}

@test "whole lines do not wait for a last one in a file that stays open" {
	printf 't:a sys_enter_chdir\n# the end' >lines
	exec 5>"$T/ctl"
	cat lines >&5
	same "$(<"$T/ctl")" 't:a sys_enter_chdir'
}

@test "a refusal that replaces another takes no more memory" {
	local before i

	refused nonsense
	value "$T/status" memory before
	for ((i = 0; i < 500; i++)); do
		if echo nonsense 2>/dev/null >"$T/ctl"; then fail accepted; fi
	done
	value "$T/status" memory
	((REPLY - before < 16384)) || fail "it grew from $before to $REPLY"
}
