# Finds the lines "A && B" in the system tests whose failure would go unnoticed: set -e ignores a
# failure of A. Such a line is right only where its status is used, as at a function's end.

# The line without what is quoted or is one condition.
function bare(text) {
	gsub(/\\./, "", text)
	gsub(/'[^']*'|"[^"]*"/, "", text)
	gsub(/\(\([^;]*\)\)|\[\[[^;]*\]\]/, "", text)
	return text
}

function is_suspect(line) {
	if (line ~ /^\t+(spawn|for|if|elif|while|until|#) / || line ~ /(\|\||&&) (return|fail|continue)/)
		return 0
	return line ~ /^\t[^'"]* && [^'"]*$/
}

suspect && !/^}/ {
	print suspect
	failed = 1
}
{ suspect = "" }
!in_quotes && is_suspect(bare($0)) {
	suspect = FILENAME ":" FNR ": a failure before && is ignored; use two lines"
}
# An awk or jq program may go on over several lines.
bare($0) ~ /'/ && !/^[\t ]*#/ { in_quotes = !in_quotes }
/^}/ { in_quotes = 0 }

END { exit failed }
