s:counted * do count by $func
