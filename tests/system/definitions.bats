# Definitions in the syntax of kprobe_events, from definitions.tsv.
# configurations: module 6.1
# varies with: kernel
# shellcheck disable=SC2016
load helpers

# The rows are written for Linux 6.12 on x86-64. Each pair is a text there, and its like here.
dialect=()
[ "$HOSTTYPE" != aarch64 ] || dialect=(%di %x0 %rdi %fp %dx %x2 %cx %x3 %si %x1 %ip %pc %flags %pstate
	__x64_ __arm64_ +104 +8 'c=$stack0' c=%lr 's0=0xffffffff*' 's0=0x*' 0xffffffff 0xffff
	'+2(+0($stack))' '+2(+16(%x0))' d=4294967196 d=-100 'buf=0x7*' 'buf=0xffff*')
[[ $RELEASE == 6.* ]] || dialect+=(do_filp_open do_file_open)

row_translate() {
	local i

	for ((i = 0; i < ${#dialect[@]}; i += 2)); do
		definition=${definition//"${dialect[i]}"/"${dialect[i + 1]}"}
		expected=${expected//"${dialect[i]}"/"${dialect[i + 1]}"}
	done
}

# each_row FUNCTION: calls it with the columns and $row set; shows every failure.
each_row() {
	local feature definition linux outcome expected row=0 status=0

	while IFS=$'\t' read -r -u 8 feature definition linux outcome expected; do
		[[ $feature != '#'* ]] || continue
		row=$((row + 1))
		row_translate
		"$1" || fail "in the row \"$feature\": $definition" || status=1
	done 8<"$HERE/definitions.tsv"
	same "$row" 77 && return "$status"
}

# kernel_takes DEFINITION: and forgets it again.
kernel_takes() {
	local line

	echo "$1" 2>/dev/null >>"$K/kprobe_events" || return
	while read -r line _; do
		[[ $line == *:tracefs* ]] || echo "-:${line#*:}" >>"$K/kprobe_events"
	done <<<"$(<"$K/kprobe_events")"
}

has_its_outcome() {
	local kernel=refuse

	! kernel_takes "$definition" || kernel=accept
	[[ $RELEASE != 6.12.* ]] || same "linux: $kernel" "linux: $linux" || return
	[ "$outcome" != kernel ] || outcome=$kernel
	if [ "$outcome" = accept ]; then
		ctl "check $definition"
	else
		refused "$definition" "${expected#-}"
	fi
}

# A return probe replaces the return address, which other rows read from the
# stack, so the two kinds take turns.
in_round() {
	local kind=entry

	[[ $definition != r* && $definition != *%return* ]] || kind='return'
	[ "$outcome $kind" = "accept $round" ] && [ "$expected" != - ]
}

has_oracle() { [ "$CONFIG" != 6.1 ] && [ "$linux" = accept ]; }

define() {
	local line="${definition%%:*}:row$row ${definition#* }"

	in_round || return 0
	ctl "${line%% #*} if $SUBJECT" || return
	has_oracle || return 0
	echo "${line/:/:oracle/}" >>"$K/kprobe_events"
}

forget_oracle() {
	[ -d "$K/events/oracle" ] || return 0
	echo 0 >"$K/events/oracle/enable"
	echo -:oracle/ >>"$K/kprobe_events"
	: >"$K/trace"
}

has_its_values() {
	local ours theirs

	in_round || return 0
	# The execve opens a file too; the first record is the one meant.
	fields "row$row"
	ours=${REPLY%%$'\n'*}
	like "$ours" "$expected" || return
	has_oracle || return 0
	[[ $trace =~ \ row$row:\ \([^\)]*\)\ ([^$'\n']*) ]] || fail 'Linux saw no hit' || return
	theirs=${BASH_REMATCH[1]}
	if [ "$feature" = @sym ]; then
		# The clock may tick between the two.
		(((${ours#j=} - ${theirs#j=}) ** 2 < 1000 ** 2)) || same "$ours" "$theirs"
	elif [ "$feature $ours" = 'nested n=(fault)' ]; then
		# These offsets end in a null pointer, where Linux prints a stale byte.
		like "$theirs" 'n=0x*'
	else
		# Linux has no word for a null pointer.
		same "${ours//(null)/(fault)}" "$theirs"
	fi
}

@test "every definition is accepted or refused as listed, here and by Linux 6.12" {
	kernel_tracefs
	each_row has_its_outcome
	silent ls "$T/probes"
}

@test "the values are those listed, and those that Linux 6.12 prints for the same hit" {
	local round trace

	kernel_tracefs
	defer forget_oracle
	for round in entry return; do
		each_row define
		if [ -d "$K/events/oracle" ]; then
			echo 'COMM == "subject"' >"$K/events/oracle/filter"
			echo 1 >"$K/events/oracle/enable"
		fi
		"$BIN/workload" file
		trace=$(<"$K/trace")
		forget_oracle
		each_row has_its_values
		ctl '-:*'
	done
}
