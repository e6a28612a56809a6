# Who calls kill(2) on whom, and with what result.
s:killsnoop kill target=pid sig ret
