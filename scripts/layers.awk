# Fails if the core's files do not lie in layers. Its input is "FILE uses FILE" for each include,
# and nm's lines for each object, after the name of its source. It prints what points upwards,
# and leaves the calls between files in the file that "calls" names, for tsort to find circles in.

BEGIN {
	count = split("base kernel process record bpf runtime lang compile state source stream " \
		      "export host instance fs", folders)
	for (i = 1; i <= count; i++)
		height[folders[i]] = i
}

function height_of(path,    part) {
	sub(/^core\//, "", path)
	split(path, part, "/")
	return height[part[1]]
}

function fault(text) {
	print text
	faulted = 1
}

$2 == "uses" {
	if (height_of($3) > height_of($1))
		fault($1 " includes " $3 ", of a higher layer")
	if ($1 ~ /^fs\// && $3 ~ /^instance\/(internal|batch)\.h/)
		fault($1 " includes " $3 ", the insides of an instance")
	next
}

$3 == "T" { home[$2] = $1 }
$3 == "U" { caller[$1, $2] }

END {
	for (pair in caller) {
		split(pair, part, SUBSEP)
		if (part[2] in home)
			print part[1], home[part[2]] >calls
	}
	exit faulted
}
