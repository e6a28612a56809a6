# Cuts the transcripts out of a manual page or a Markdown file. For the one at
# line N it writes N.wanted, and N.sh, which shows each command and runs it.
# Prints each N, and any word that follows "console" on its fence.

function unescaped(text,    parts, count, i, out) {
	count = split(text, parts, /\\e/)
	for (i = 1; i <= count; i++)
		out = out (i > 1 ? "\\" : "") parts[i]
	return out
}

/^(\.Bd -literal|```console)/ {
	print block = FNR, FILENAME ~ /\.md$/ ? $2 : ""
	next
}
/^(\.Ed|```)$/ { block = 0 }
!block { next }

{
	line = FILENAME ~ /\.md$/ ? $0 : unescaped($0)
	print line >(block ".wanted")
	# A table's header also starts with "#", but more blanks follow.
	if (command == "" && line !~ /^# [^ ]/)
		next
	command = command line "\n"
	if (line ~ /\\$/)
		next
	shown = command
	gsub(/'/, "'\"'\"'", shown)
	printf "printf %%s '%s'\n%s", shown, substr(command, 3) >(block ".sh")
	command = ""
}
