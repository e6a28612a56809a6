# shellcheck shell=bash
# Completion for tracefs-run(8).
_tracefs_run() {
	local word=${COMP_WORDS[COMP_CWORD]} choices i

	for ((i = 1; i < COMP_CWORD; i++)); do
		[ "${COMP_WORDS[i]}" = -- ] || continue
		# That comes with bash-completion, which loads this file.
		! declare -F _command_offset >/dev/null || _command_offset $((i + 1))
		return
	done
	case ${COMP_WORDS[COMP_CWORD - 1]},$word in
	-[dw],*) choices= ;;
	-p,*) choices=$(cd /proc && echo [0-9]*) ;;
	-o,*) choices='transport= bufsize= history= memory= cgroup= container= unit= overwrite self' ;;
	*,-*) choices='-d -h -j -l -o -p -w --' ;;
	*) choices=$("$1" -l | cut -d' ' -f1) ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _tracefs_run tracefs-run
