# tracefs-run with -o overwrite, where there is no stream.
# configurations: module
# varies with: nothing
# shellcheck disable=SC2016,SC2154
load helpers
load run

setup_file() { :; }

# bats test_tags=soak
@test "a flight recorder is printed at a probe's stop, after the duration, or at a signal" {
	ends_with 143 traced -o overwrite "p:n $SEEKER n=offset if fd == 777 && n == 3 do stop" -- "$BIN/seek" 0 >out
	like "$(<out)" '* n=3'
	silent traced -o overwrite -d 0.3 'p:open do_sys_openat2 filename if $comm == "tracefs-run" && filename == "status"'
	start -o overwrite "t:n $SEEKS"
	"$BIN/seek" 2
	kill "$script"
	finish "$script"
	same "$(tally out)" '2 1..2 lost 0+0'
}
