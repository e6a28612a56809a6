# What perf gets from users' own programs through ftrace:bpf.
# configurations: module
# varies with: kernel
load helpers

# events_read: each ftrace:bpf of perf.data as "<SIZE WORD...>", in hex and less
# the zeros at the end, into $REPLY. perf script would print only the first word.
events_read() {
	local start size

	read -r start size < <(od -An -j40 -N16 -tu8 perf.data)
	# An event follows its length, 0x21c: 8 common bytes, the size and 64 words.
	REPLY=$(od -An -v -j"$start" -N"$size" -w4 -tx4 perf.data | mawk '
		{ half[NR] = $1 }
		END {
			for (i = 1; i + 134 <= NR; i++) {
				if (half[i] != "0000021c") continue
				line = ""
				for (k = i + 3; k < i + 133; k += 2) {
					word = half[k + 1] half[k]
					sub(/^0+/, "", word)
					line = line " " (word == "" ? 0 : word)
				}
				sub(/( 0)+$/, "", line)
				print "<" substr(line, 2) ">"
			}
		}')
}

# bats test_tags=slow
@test "perf record -g has the stream's words with stacks, and no byte that was not written" {
	kernel_tracefs
	numbered more "do run $OBJECTS/unwritten-kprobe.o:extra"
	ctl "b:kinds $OBJECTS/kinds.o" "b:own $OBJECTS/unwritten-kprobe.o"
	perf record -q -g --no-buildid --no-bpf-event --synth=no -o perf.data -e ftrace:bpf \
		"$BIN/seek" 4

	fields kinds
	has "$REPLY" 'size=20 raw_data={0xfeedface,0x3,0xffffffff}' 'n=3 name="seek"'
	events_read
	has "$REPLY" '<14 feedface 3 ffffffff>' '<18 3 6b656573>'
	# The programs fill their padding and their stack with 0xee.
	has "$REPLY" '<3 eeeeee>' '<18 1 2 40003>' '<18 1>' '<18 4>'
	same "$(grep -c eeee <<<"$REPLY")" 2
	# The field, where the fields end, the extra data's id and size, and that data.
	like "$REPLY" '*<30 2 10 [1-9a-f]*00000018 1 2 40003>*<30 3 10 [1-9a-f]*00000018 1>*'
	# Frames in the kernel, then in the process.
	perf script -i perf.data -F trace:event,trace,ip | tr -s ' \t\n' ' ' >stacks
	grep -E 'bpf: 20: \(feedface, \.\.\.\)( ffff[0-9a-f]{12}){5,} [0-9a-f]{1,12} ' stacks
}
