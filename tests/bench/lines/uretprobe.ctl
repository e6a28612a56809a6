r:uretprobe LOADS:called do hist $latency
