# Pages that were read from swap, by process.
# The function is swap_readpage, or from Linux 6.8 swap_read_folio.
p:swapin swap_read*[eo] do count by $comm,$pid
