u:usdt LOADS:loads:marked do count by $arg1
