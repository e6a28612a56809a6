core_sources += files(
  'arguments.c', 'check.c', 'compute.c', 'glob.c', 'global.c', 'kept.c', 'lines.c', 'locals.c',
  'location.c', 'lookup.c', 'members.c', 'network.c', 'node.c', 'operand.c', 'operators.c',
  'owner.c', 'parse_clauses.c', 'parse_expr.c', 'plan.c', 'print.c', 'scan.c', 'spans.c',
  'system.c', 'typing.c', 'variables.c')
