# Commands as they are typed to any bash.
r:bashreadline bash:readline line=+0($retval):string if $retval != 0
