# The load averages of 1, 5 and 15 minutes, in hundredths, each second.
c:loads 1hz one=(@avenrun * 100 >> 11) five=(@avenrun+8 * 100 >> 11) fifteen=(@avenrun+16 * 100 >> 11) do cpu 0
