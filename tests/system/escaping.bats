# No name can forge a field or a line, and every name can be had back.
# configurations: ringbuf module 6.1
# varies with: transport
# shellcheck disable=SC2016
load helpers

watch_opens() { ctl "p:o do_sys_openat2 filename ${1-} if filename ~ \"/no/*\""; }

@test "odd file and process names stay one word, and jq gives them back" {
	local name shown

	watch_opens
	"$BIN/workload" open $'/no/a\nb' $'/no/\t\e' $'/no/"q" \\' $'/no/\xff' /no/café $'/no/\xe2\x80\xae'
	fields o
	same "$REPLY" 'filename="/no/a\x0ab"
filename="/no/\x09\x1b"
filename="/no/\x22q\x22\x20\x5c"
filename="/no/\xff"
filename="/no/café"
filename="/no/\xe2\x80\xae"'
	jq -es 'map(.fields.filename) == ["/no/a\nb", "/no/\t\u001b", "/no/\"q\" \\",
		{hex: "2f6e6f2fff"}, "/no/café", "/no/\u202e"]' "$T/snapshot.json"
	same "$(LC_ALL=C cut -b41- "$T/snapshot.txt")" 'EVENT
o filename="/no/a\nb"
o filename="/no/\t\x1b"
o filename="/no/\"q\" \\"
o filename="/no/\xff"
o filename="/no/café"
o filename="/no/\xe2\x80\xae"'

	ctl clear 'p:t do_sys_openat2 if filename ~ "/no/*" do count by $comm,filename' \
		'p:b do_sys_openat2 filename if filename ~ "/no/*" do begin b by $comm'
	for name in 'Web Content' café $'a\nb=c' @lost - '' $'\xff'; do
		"$BIN/workload" -n "$name" open /no/x
	done
	same "$(mawk '{ printf "%s/%d ", $5, NF }' "$T/snapshot")" \
		'Web\x20Content/8 café/8 a\x0ab\x3dc/8 \x40lost/8 \x2d/8 ""/8 \xff/8 '
	jq -es 'map(.comm) == ["Web Content", "café", "a\nb=c", "@lost", "-", "", {hex: "ff"}]' \
		"$T/snapshot.json"
	shown='Web Content
café
a\nb=c
"@lost"
"-"
""
"\xff"'
	same "$(LC_ALL=C sed -E '1d; s/^.{24}(.*[^ ]) +o filename="\/no\/x"$/\1/' "$T/snapshot.txt")" "$shown"
	same "$(LC_ALL=C sed -E '1d; s/^.{34}(.*[^ ]) +b do_sys_openat2 key=.*/\1/; /^ /d' "$T/spans/b/open.txt")" "$shown"
	same "$(LC_ALL=C sed -E '1d; s/^    1  (.*[^ ]) +\/no\/x$/\1/' "$T/probes/t/table.txt" | sort)" "$(sort <<<"$shown")"
}

@test "only a string past the limit is marked as cut, and a fault is named" {
	local path

	printf -v path '/no/%04090d' 0
	watch_opens 'bad=+0(\8):u64'
	"$BIN/workload" open "$path" "${path}1" "${path}12"
	fields o
	same "$REPLY" "filename=\"$path\" bad=(fault)
filename=\"${path}1\" bad=(fault)
filename=\"${path}1\"... bad=(fault)"
	jq -es 'map([(.fields.filename | length), .cut, .fields.bad, .fault]) ==
		[[4094, null, null, ["bad"]], [4095, null, null, ["bad"]],
		 [4095, ["filename"], null, ["bad"]]]' "$T/snapshot.json"
}

@test "argv keeps its blanks and its empty argument" {
	ctl 't:x syscalls:sys_enter_execve a=argv:argv if filename == "/bin/true"'
	/bin/true x 'b c' '' d
	fields x
	same "$REPLY" 'a={"/bin/true","x","b\x20c","","d"}'
	like "$(<"$T/snapshot.txt")" '* x a={"/bin/true","x","b c","","d"}'
}
