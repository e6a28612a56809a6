# shellcheck shell=bash disable=SC2034,SC2154
cases='kprobe live string filter'
instance=$tracing/instances/$name
stream=$instance/trace_pipe

arm() {
	define_event "$1"
	mkdir "$instance"
	[ -z "$buffer_mb" ] || echo $((buffer_mb * 1024)) >"$instance/buffer_size_kb"
	case $1 in
	tracepoint) echo "$subject" >"$instance/set_event_pid" ;;
	filter) echo 'who == 1' >"$instance/events/$event/filter" ;;
	esac
	echo 1 >"$instance/events/$event/enable"
}

follow() { follow_with_cat; }

stop() { echo 0 >"$instance/tracing_on"; }

# A blocked reader does not notice that tracing is off. The marker wakes it,
# and it must not block again before then.
finish() {
	kill -STOP "$reader"
	echo end >"$instance/trace_marker"
	stop
	kill -CONT "$reader"
	wait "$reader"
}

disarm() {
	rmdir "$instance"
	undefine_event
}
