# Which CPUs are busy, by samples.
c:cpuwalk 99hz if $pid != 0 do hist $cpu step 1
