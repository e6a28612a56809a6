# Fails unless two transcripts are the same, but for what changes from run to
# run or from one build of the kernel to the next.

{
	sub(/^bash: line [0-9]+:/, "bash:")
	sub(/^[0-9]+\.[0-9]+ [-0-9]+ [-0-9]+ [-0-9]+ /, "TIME CPU PID TID ")
	sub(/"time":.*"tid":[0-9]+/, "TIME CPU PID TID")
	gsub(/\+0x[0-9a-f]+(\/0x[0-9a-f]+)?/, "+OFFSET")
	gsub(/=0xffff[0-9a-f]+/, "=ADDRESS")
	gsub(/id=[1-9][0-9]*/, "id=N")
	gsub(/__syscall_nr=[0-9]+/, "__syscall_nr=N")
	gsub(/__(x64|arm64)_sys_/, "__ARCH_sys_")
	gsub(/latency=[1-9][0-9]*/, "latency=N")
	text[FILENAME] = text[FILENAME] $0 "\n"
}

END { exit text[ARGV[1]] != text[ARGV[2]] }
