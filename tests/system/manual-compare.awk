# Fails unless the second transcript is the first, but for what changes from run
# to run or from one build of the kernel to the next. In the first, "…" stands
# for any part of a line, or on a line of its own for any lines. With
# -v figures=figures-vary, numbers and bars may differ, and so may the number of
# lines that are then alike.

function pattern_of(text) {
	gsub(/[][\\.^$*+?(){}|]/, "\\\\&", text)
	gsub(/\n…\n/, "\n(.*\n)?", text)
	gsub(/…/, "[^\n]*", text)
	return "^" text "$"
}

{
	sub(/^bash: line [0-9]+:/, "bash:")
	sub(/^[0-9]+\.[0-9]+ [-0-9]+ [-0-9]+ [-0-9]+ /, "TIME CPU PID TID ")
	sub(/^[0-9:]+\.[0-9]+ +([0-9.]+[a-z]+ +)?[0-9]+ /, "TIME TID ")
	sub(/"time":.*"tid":[0-9]+/, "TIME CPU PID TID")
	gsub(/\+0x[0-9a-f]+(\/0x[0-9a-f]+)?/, "+OFFSET")
	gsub(/=0xffff[0-9a-f]+/, "=ADDRESS")
	gsub(/id=[1-9][0-9]*/, "id=N")
	gsub(/__syscall_nr=[0-9]+/, "__syscall_nr=N")
	gsub(/__(x64|arm64)_sys_/, "__ARCH_sys_")
	gsub(/latency=[1-9][0-9.]*[num]?s/, "latency=DURATION")
	gsub(/latency=[1-9][0-9]*/, "latency=N")
}

# Where a .txt file folds a record depends on the widths of its figures.
/^    +[a-z_]+=/ {
	sub(/^ +/, " ")
	sub(/\n$/, "", text[FILENAME])
}

figures == "figures-vary" {
	gsub(/ *[0-9][0-9.]*[num]?s/, " DURATION")
	gsub(/ *[0-9]+/, " N")
	sub(/  (█|▉|▊|▋|▌|▍|▎|▏)+$/, "")
	sub(/^ +LOW +HIGH +/, "LOW HIGH ")
	sub(/\|@*$/, "|")
	if ($0 == previous)
		next
	previous = $0
}

{ text[FILENAME] = text[FILENAME] $0 "\n" }

END { exit text[ARGV[2]] !~ pattern_of(text[ARGV[1]]) }
