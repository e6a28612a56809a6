// SPDX-License-Identifier: GPL-2.0-only
/* Files that describe the mount, a probe or the kernel. */
#include "base/escape.h"
#include "host/listings.h"
#include "host/scope.h"
#include "instance/commands.h"
#include "kernel/modules.h"
#include "views.h"

int view_status(struct view *v)
{
	const struct tracer *t = &v->fs->tracer;
	struct text *out = &v->text;

	text_printf(out, "transport %s\nreason ", t->transport.ops->name);
	escape_message(out, t->transport_reason, strlen(t->transport_reason));
	text_printf(out, "\nmodule %s\n",
		    module_is_loaded(TRACEFS_MODULE_NAME) ? "loaded" : "absent");
	text_printf(out, "state %s\n",
		    load_acquire(&t->maps.state->stopped) ? "stopped" : "running");
	text_printf(out, "group %s\nclock monotonic\n", t->events.name[0] ? t->events.name : "-");
	text_printf(out, "bufsize %zu\nhistory %zu\n", t->settings.ring_size,
		    t->settings.history_size);
	text_printf(out, "overwrite %s\nscope ", t->settings.overwrite ? "yes" : "no");
	scope_print(t, out);
	text_printf(out, "\nreaders %zu\npid %d\nversion %s\n", v->fs->readers, getpid(),
		    TRACEFS_VERSION);
	return 0;
}

int view_help(struct view *v)
{
	text_puts(
		&v->text,
		"Files (see tracefs(5)); the streams and snapshots are in cpuN/ and probes/NAME/ too\n"
		"  ctl error status profile metrics functions events bpf[.json] snapshot[.json]\n"
		"  snapshot.dat snapshot.perfetto.json cpuN/{ctl,stats}\n"
		"  probes/NAME/{stats,format,sites,table,table.json,folded,flame.svg}\n"
		"Commands for ctl (see tracefs-ctl(5))\n"
		"  KIND[:NAME] TARGET [[NAME=]FETCH[:TYPE]...] [if FILTER] [do ACTION]...\n"
		"    p entry  r return  f fentry  t tracepoint  c clock  b BPF object\n"
		"    do count|sum X|stats X|hist X [by KEY,...]  every|rate|limit|cpu N  stop  run\n");
	commands_print_usage(&v->text);
	text_puts(
		&v->text,
		"Examples\n"
		"  echo 'p:open do_sys_openat2 filename' > ctl; cat bpf\n"
		"  echo 'r:fail do_sys_openat2 filename err=$retval:errno if $retval < 0' > ctl\n"
		"  echo 't:exec sched:sched_process_exec' > ctl; cat probes/exec/bpf.json\n"
		"  echo 'r:lat vfs_read do hist $latency by $comm' > ctl; cat probes/lat/table\n"
		"  echo 'c:cpu 99hz do count by $comm,$ustack,$kstack' > ctl; cp probes/cpu/flame.svg ~\n");
	return 0;
}

int view_format(struct view *v)
{
	probe_format_print(v->node->probe, &v->text);
	return 0;
}

int view_sites(struct view *v)
{
	probe_sites_print(v->node->probe, &v->text);
	return 0;
}

int view_functions(struct view *v)
{
	return functions_print(&v->text);
}

int view_events(struct view *v)
{
	return events_print(&v->text);
}
