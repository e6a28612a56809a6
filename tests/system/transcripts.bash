# shellcheck shell=bash disable=SC2034
# Running the transcripts of the README, the guide and the manual.

TOP=$HERE/../..
PATH=$TRACEFS_BUILD/run:$PATH

# transcripts PAGE COUNT: each gives the output that the page shows. Those that
# do not mount for themselves run in a fresh mount.
transcripts() {
	local block blocks figures wrong=0 directory

	mapfile -t blocks < <(mawk -f "$HERE/manual-examples.awk" "$1")
	((${#blocks[@]} >= $2)) || fail "only ${#blocks[@]} examples in $1"
	mounted+=(/trace)
	for block in "${blocks[@]}"; do
		read -r block figures <<<"$block"
		if [[ $(<"$block.sh") == *'umount /trace'* ]]; then
			directory=/
		elif [ "$T" = "${directory-}" ]; then
			reset
		else
			own_mount
			directory=$T
		fi
		(cd "$directory" || exit; LC_ALL=C exec bash -c "$(<"$OLDPWD/$block.sh")" bash) \
			>"$block.got" 2>&1 3>&- || :
		mawk -v figures="$figures" -f "$HERE/manual-compare.awk" "$block.wanted" "$block.got" && continue
		printf '%s\n' "$1:$block: the example gave:" "$(<"$block.got")"
		wrong=1
	done
	((!wrong))
}
