// SPDX-License-Identifier: GPL-2.0-only
/* The "help" file, which must fit one screen. */
#include "fs.h"

static const char files[] =
	"Files (see tracefs(5)); the streams and snapshots are in cpuN/ and probes/NAME/ too\n"
	"  ctl error status profile metrics functions events {bpf,snapshot}[.json|.txt]\n"
	"  snapshot.dat snapshot.perfetto.json capture.tar types/NAME cpuN/{ctl,stats}\n"
	"  probes/NAME/{stats,format,sites,table[.json|.txt],folded,flame.svg,tree[.json],maps/}\n"
	"  spans/NAME/{{open,table}[.json|.txt],stats,folded,flame.svg}; .txt is for people\n"
	"  mkdir instances/NAME makes a private tracer with all of these\n"
	"Commands for ctl (see tracefs-ctl(5))\n";

static const char examples[] =
	"Examples\n"
	"  echo 'p:open do_sys_openat2 filename' > ctl; cat bpf.txt\n"
	"  echo 'r:fail do_sys_openat2 filename err=$retval:errno if $retval < 0' > ctl\n"
	"  echo 't:exec sched:sched_process_exec' > ctl; cat probes/exec/bpf.json\n"
	"  echo 'r:lat vfs_read do hist $latency by $comm' > ctl; cat probes/lat/table.txt\n"
	"  echo 'c:cpu 99hz do count by $comm,$ustack,$kstack' > ctl; cp probes/cpu/flame.svg ~\n";

int report_help(struct report *r)
{
	text_puts(&r->text, files);
	commands_print_help(&r->text);
	text_puts(&r->text, examples);
	return 0;
}
