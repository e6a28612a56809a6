core_sources += files(
  'arguments.c', 'check.c', 'lines.c', 'locals.c', 'lookup.c', 'members.c',
  'node.c', 'operand.c', 'operators.c', 'owner.c', 'parse_clauses.c', 'parse_expr.c', 'plan.c',
  'print.c', 'scan.c', 'typing.c', 'variables.c')
