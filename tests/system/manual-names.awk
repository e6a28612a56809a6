# Reads manual-names.tsv, and fails if a row of one of those tables is not an
# item of its manual pages. A row's name is its first string; a table ends at "};".

function items_of(pages, lines,    names, i, line, all) {
	for (i = split(pages, names, " "); i > 0; i--) {
		while ((getline line <("man/" names[i])) > 0)
			if (line ~ lines)
				all = all line " "
		close("man/" names[i])
	}
	gsub(/\\&/, "", all)
	return all
}

BEGIN { FS = "\t" }
/^#/ { next }

{
	table = ""
	while ((getline line <$1) > 0 && !(table != "" && line == "};"))
		if (table != "" || index(line, $2))
			table = table line
	close($1)
	items = items_of($3, $4)
	# A table of bare strings has no braces around its rows.
	row = table ~ /\{[^{]*\{/ ? "\\{[ \t\\\\]*\"[^\"]+\"" : "[\t ]\"[^\"]+\""
	for (count = 0; match(table, row); count++) {
		split(substr(table, RSTART, RLENGTH), parts, "\"")
		table = substr(table, RSTART + RLENGTH)
		name = " " sprintf($5, parts[2])
		if (!index(items, name " ") && !index(items, name "N ")) {
			print $1 ": \"" parts[2] "\" is not in " $3
			failed = 1
		}
	}
	if (count < 2) {
		print $1 ": no table at \"" $2 "\""
		failed = 1
	}
}

END { exit failed }
