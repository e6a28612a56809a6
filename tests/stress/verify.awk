# Checks each line against itself, and prints "RECORDS LOST".
BEGIN {
	rest["fentry"] = "^ s=\"whole\"$"
	rest["stack"] = "^ ustack=[^ ]*(syscall|0x[0-9a-f]+)$"
	rest["tree"] = "^ ret=EBADF latency=[0-9]+ cause=[^ ]*$"
}
$6 == "@lost" {
	if ($9 != "where=missed")
		lost += substr($8, 7)
	next
}
$6 ~ /^@/ { next }
substr($8, 3) != substr($9, 3) || $8 !~ /^a=[0-9]+$/ ||
    ($6 in rest ? substr($0, index($0, " b=") + length($9) + 1) !~ rest[$6] : NF != 9) {
	print "torn: " $0 >"/dev/stderr"
	torn = 1
}
{ records++ }
END {
	printf "%.0f %.0f\n", records, lost
	exit torn
}
