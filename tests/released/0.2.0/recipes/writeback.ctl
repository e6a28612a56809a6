# Each round of writing dirty pages: the device, the reason, the pages and the time.
t:writeback_started writeback:writeback_start wanted=nr_pages do begin round by $tid
t:writeback writeback:writeback_written device=name reason pages=(round.wanted - nr_pages) $latency do end round by $tid
