// SPDX-License-Identifier: GPL-2.0-only
/* Makes the files that describe an instance or a probe. */
#include <sys/utsname.h>

#include "base/escape.h"
#include "instance/internal.h"
#include "kernel/modules.h"
#include "process/notes.h"
#include "source/definition.h"

void seconds_print(const char *key, u64 time_ns, struct text *out)
{
	text_printf(out, "%s %llu.%09llu\n", key, time_ns / NSEC_PER_SEC, time_ns % NSEC_PER_SEC);
}

static void word_print(const char *key, const char *word, struct text *out)
{
	text_printf(out, "%s ", key);
	escape_word(out, word, strlen(word));
	text_putc(out, '\n');
}

static void machine_print(struct text *out)
{
	char boot_id[sizeof("01234567-0123-0123-0123-0123456789ab")];
	struct utsname names;

	uname(&names);
	system_read_start("/proc/sys/kernel/random/boot_id", boot_id, sizeof(boot_id));
	word_print("host", names.nodename, out);
	word_print("kernel", names.release, out);
	word_print("boot_id", boot_id, out);
	seconds_print("boot_time", wall_offset(), out);
}

int report_status(struct report *r)
{
	const struct instance *in = r->subject.instance;
	const struct settings *s = &in->host->settings;
	struct text *out = &r->text;

	assert_mount_locked();
	text_printf(out, "transport %s\nreason ", in->chosen.ops->name);
	escape_message(out, in->chosen.reason, strlen(in->chosen.reason));
	text_printf(out, "\nmodule %s\n",
		    module_is_loaded(TRACEFS_MODULE_NAME) ? "loaded" : "absent");
	text_printf(out, "state %s\n",
		    load_acquire(&in->maps.state->stopped) ? "stopped" : "running");
	text_printf(out, "group %s\nclock monotonic\n", in->events.name[0] ? in->events.name : "-");
	text_printf(out, "bufsize %zu\nhistory %zu\n", s->ring_size, s->history_size);
	text_printf(out, "overwrite %s\nscope ", s->overwrite ? "yes" : "no");
	scope_print(instance_scope(in), out);
	text_puts(out, scope_is_waiting(instance_scope(in)) ? " waiting" : "");
	text_printf(out, "\nreaders %zu\npid %d\nversion %s\n", in->readers, getpid(),
		    TRACEFS_VERSION);
	text_printf(out, "unread %llu\n", load_acquire(&in->store.unread));
	text_printf(out, "memory %llu\nmemory_limit %llu\n", budget_used(), budget_limit());
	if (scope_is_waiting(instance_scope(in)))
		text_puts(out, "watched waiting\n");
	else
		text_printf(out, "watched %s\n",
			    scope_exists(instance_scope(in)) ? "present" : "gone");
	machine_print(out);
	return 0;
}

static int targets_report(struct report *r, void (*print)(const struct target *t, struct text *out))
{
	const struct probe *probe = r->subject.probe;
	const struct target *target;

	assert_mount_locked();
	if (probe->rearming)
		return 0;
	LL_FOREACH(probe->targets, target)
		print(target, &r->text);
	return 0;
}

int report_format(struct report *r)
{
	const struct probe *probe = r->subject.probe;

	if (!probe->interval_ns)
		return targets_report(r, target_format_print);
	layout_print(&probe->interval_layouts.row, &r->text);
	return 0;
}

int report_sites(struct report *r)
{
	if (r->subject.probe->rearming)
		text_printf(&r->text, "waiting %s while its sites change\n",
			    r->subject.probe->name);
	targets_report(r, target_sites_print);
	if (r->subject.probe->needs_user_symbols)
		stack_notes_print(r->subject.probe->switched_on_ns, &r->text);
	if (load_acquire(&r->subject.probe->lacks_cgroup_names))
		text_puts(&r->text, "note cgroups show as (unknown): " NO_HIERARCHY "\n");
	if (r->subject.probe->targets)
		inlets_sites_print(r->subject.instance, r->subject.probe, &r->text);
	return 0;
}

int report_commands(struct report *r)
{
	const struct instance *in = r->subject.instance;
	int cpu = r->subject.cpu;
	struct target *target;
	struct probe *probe;

	assert_mount_locked();
	if (cpu == NO_CPU && load_acquire(&in->maps.state->stopped))
		text_puts(&r->text, "stop\n");
	if (cpu == NO_CPU && in->scope.kind != SCOPE_ALL) {
		text_puts(&r->text, "scope ");
		scope_print(&in->scope, &r->text);
		text_putc(&r->text, '\n');
	}
	DL_FOREACH(in->probes, probe) {
		const struct actions *a = &probe->targets->def->clauses.actions;

		if (cpu != NO_CPU && (!a->one_cpu || a->cpu != (u64)cpu))
			continue;
		LL_FOREACH(probe->targets, target) {
			struct definition def = *target->def;

			def.clauses.actions.one_cpu &= cpu == NO_CPU;
			if (target_name_matters(in, target))
				def.shown = def.written;
			/* Printing adds blanks and names, which must not pass the line's limit. */
			if (strlen(target->text) > LIMIT_LINE)
				text_puts(&r->text, target->line);
			else
				definition_print(&def, &r->text);
			text_putc(&r->text, '\n');
		}
		if (probe->disabled)
			text_printf(&r->text, "disable %s\n", probe->name);
	}
	return 0;
}
