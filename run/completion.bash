# shellcheck shell=bash
# Completion for tracefs-run(8).
_tracefs_run() {
	local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} choices before='' i

	for ((i = 1; i < COMP_CWORD; i++)); do
		[ "${COMP_WORDS[i]}" = -- ] || continue
		# That comes with bash-completion, which loads this file.
		! declare -F _command_offset >/dev/null || _command_offset $((i + 1))
		return
	done
	# The shell makes three words of --pid=1.
	[ "$option" != = ] || option=${COMP_WORDS[COMP_CWORD - 2]}
	[ "$word" != = ] || word=
	case $option,$word in
	-[cdw],* | --container,* | --duration,* | --write,*) choices= ;;
	-p,* | --pid,*) choices=$(cd /proc && echo [0-9]*) ;;
	-u,* | --unit,*)
		choices=$(systemctl list-units --type=service,scope --plain --no-legend 2>/dev/null |
			cut -d' ' -f1)
		;;
	-o,* | --options,*)
		choices='transport= bufsize= history= memory= overwrite pid= cgroup= container= unit= init= debug= self'
		before=${word%"${word##*,}"}
		;;
	transport,* | *,transport,*) choices='auto module ringbuf' ;;
	*,-*) choices="$("$1" --help | grep -oE -- '--[a-z][a-z-]*') --" ;;
	*) choices=$("$1" -l | cut -d' ' -f1) ;;
	esac
	mapfile -t COMPREPLY < <(compgen -P "$before" -W "$choices" -- "${word#"$before"}")
}
complete -o default -F _tracefs_run tracefs-run
