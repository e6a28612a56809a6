# The README and the manual: their examples are cut out of them and run.
# configurations: module
# debug kernel: no
# shellcheck disable=SC2016
load helpers

TOP=$HERE/../..
PATH=$TRACEFS_BUILD/run:$PATH

setup_file() { :; }

# transcripts PAGE COUNT: each gives the output that the page shows. Those that
# do not mount for themselves run in a fresh mount.
transcripts() {
	local block blocks wrong=0 directory

	mapfile -t blocks < <(mawk -f "$HERE/manual-examples.awk" "$TOP/$1")
	((${#blocks[@]} >= $2)) || fail "only ${#blocks[@]} examples in $1"
	mounted+=(/trace)
	for block in "${blocks[@]}"; do
		if [[ $(<"$block.sh") == *'umount /trace'* ]]; then
			directory=/
		elif [ "$T" = "${directory-}" ]; then
			reset
		else
			own_mount && directory=$T
		fi
		(cd "$directory" && LC_ALL=C exec bash -c "$(<"$OLDPWD/$block.sh")" bash) \
			>"$block.got" 2>&1 3>&- || :
		mawk -f "$HERE/manual-compare.awk" "$block.wanted" "$block.got" && continue
		printf '%s\n' "$1:$block: the example gave:" "$(<"$block.got")"
		wrong=1
	done
	((!wrong))
}

@test "the README's transcript is what happens" {
	transcripts README.md 1
}

@test "the examples of tracefs(8) give the output shown" {
	transcripts man/tracefs.8 3
}

@test "the examples of tracefs-run(8) give the output shown" {
	transcripts man/tracefs-run.8 2
}

@test "the examples of tracefs(5) give the output shown" {
	# perf would mount it, and leave it.
	kernel_tracefs
	transcripts man/tracefs.5 4
}

@test "the examples of tracefs-ctl(5) give the output shown" {
	transcripts man/tracefs-ctl.5 20
}

@test "every line in the README's table of habits is accepted" {
	local lines

	mapfile -t lines < <(sed -n '/^| Habit/,/^$/s/.* | `\(.*\)` |$/check \1/p' "$TOP/README.md")
	((${#lines[@]} >= 9))
	own_mount
	ctl "${lines[@]}"
}

@test "every name in the source's tables is in the manual" {
	cd "$TOP"
	mawk -f "$HERE/manual-names.awk" "$HERE/manual-names.tsv"
}
