# The manual: its examples are cut out of it and run.
# configurations: module
# varies with: nothing
# debug kernel: no
# shellcheck disable=SC2016
load helpers
load transcripts

setup_file() { :; }

@test "the examples of tracefs(8) give the output shown" {
	transcripts "$TOP/man/tracefs.8" 3
}

@test "the examples of tracefs-run(8) give the output shown" {
	transcripts "$TOP/man/tracefs-run.8" 2
}

@test "the examples of tracefs(5) give the output shown" {
	# perf would mount it, and leave it.
	kernel_tracefs
	transcripts "$TOP/man/tracefs.5" 4
}

@test "the examples of tracefs-ctl(5) and its topics' pages give the output shown" {
	# As one page, they share one mount.
	cat "$TOP"/man/tracefs-*.5 >language.5
	debug_files_show
	transcripts language.5 32
}

@test "every line in the table of habits is accepted" {
	local lines

	mapfile -t lines < <(sed -n '/^| Habit/,/^$/s/.* | `\(.*\)` |$/check \1/p' "$TOP/docs/habits.md")
	((${#lines[@]} >= 9))
	own_mount
	ctl "${lines[@]}"
}

@test "every name in the source's tables is in the manual" {
	cd "$TOP"
	mawk -f "$HERE/manual-names.awk" "$HERE/manual-names.tsv"
}

# offered WORD...: what completion offers for the last of those arguments of tracefs-run.
offered() {
	local COMP_WORDS=(tracefs-run "$@") COMP_CWORD=$#

	_tracefs_run tracefs-run
	echo " ${COMPREPLY[*]} "
}

# rows FILE TABLE: the names of that table's rows.
rows() { sed -n "/ $2\[\] = {/,/^};/s/^\t{ \"\([a-z_-]*\)\".*/\1/p" "$TOP/$1"; }

@test "completion offers every option and recipe" {
	local names=("$TOP"/run/recipes/*.ctl)

	# shellcheck source=run/completion.bash
	. "$TOP/run/completion.bash"
	names=("${names[@]##*/}")
	same "$(offered '')" " ${names[*]%.ctl} "
	mapfile -t names < <(rows run/options.c long_options | sed 's/.*/ --& /')
	has "$(offered -)" ' --pid ' "${names[@]}"
	# The three that are left out are of no use in a private mount.
	same "$(offered -o '' | tr -d =)" " $(rows fs/options.c options | grep -vxE 'owner|gid|ro' | xargs) "
	same "$(offered -o self,buf)" ' self,bufsize= '
	same "$(offered -o self,transport = r)" ' ringbuf '
}
