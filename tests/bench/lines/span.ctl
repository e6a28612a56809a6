t:span_begun block:block_rq_issue who=$comm do begin io by dev,sector
t:span block:block_rq_complete do end io by dev,sector do hist $latency by io.who
