p:uprobe LOADS:called do count by $arg1
