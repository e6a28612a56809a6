// SPDX-License-Identifier: GPL-2.0-only
/* Holds a finite file, and makes those that describe an instance, a probe or what can be probed. */
#include <sys/utsname.h>

#include "base/escape.h"
#include "instance/internal.h"
#include "kernel/modules.h"
#include "kernel/tracepoints.h"
#include "kernel/types.h"

void report_init(struct report *r, const struct subject *subject, enum style style,
		 rows_printer *print)
{
	*r = (struct report){ *subject, .style = style, print, .text.spool = &r->spool };
}

int report_make(struct report *r, int (*make)(struct report *r))
{
	int ret = make(r);

	ksyms_put(r->ksyms);
	r->ksyms = NULL;
	return ret ?: r->text.failed ? -ENOMEM : 0;
}

u64 report_size(const struct report *r)
{
	return r->head.length + r->spool.blocks.count * SPOOL_BLOCK + r->text.length;
}

ssize_t report_read(const struct report *r, u64 offset, size_t size, char *to)
{
	size_t skipped = min(offset, r->head.length), in_head = min(size, r->head.length - skipped);
	ssize_t got = spool_read(&r->text, offset - skipped, size - in_head, to + in_head);

	if (in_head)
		memcpy(to, r->head.data + offset, in_head);
	return got < 0 ? got : got + (ssize_t)in_head;
}

void report_free(struct report *r)
{
	text_free(&r->head);
	text_free(&r->text);
	spool_free(&r->spool);
	r->spool = (struct spool){};
	r->text.spool = &r->spool;
}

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

int report_status(struct report *r)
{
	const struct instance *in = r->subject.instance;
	const struct settings *s = &in->host->settings;
	const struct scope *scope = instance_scope(in);
	char boot_id[sizeof("01234567-0123-0123-0123-0123456789ab")];
	struct text *out = &r->text;
	struct utsname names;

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
	scope_print(scope, out);
	text_puts(out, scope_is_waiting(scope) ? " waiting" : "");
	text_printf(out, "\nreaders %zu\npid %d\nversion %s\n", in->readers, getpid(),
		    TRACEFS_VERSION);
	text_printf(out, "unread %llu\n", load_acquire(&in->store.unread));
	text_printf(out, "memory %llu\nmemory_limit %llu\n", budget_used(), budget_limit);
	if (scope_is_waiting(scope))
		text_puts(out, "watched waiting\n");
	else
		text_printf(out, "watched %s\n", scope_exists(scope) ? "present" : "gone");

	uname(&names);
	system_read_start("/proc/sys/kernel/random/boot_id", boot_id, sizeof(boot_id));
	word_print("host", names.nodename, out);
	word_print("kernel", names.release, out);
	word_print("boot_id", boot_id, out);
	seconds_print("boot_time", wall_offset(), out);
	return 0;
}

int report_format(struct report *r)
{
	const struct probe *probe = r->subject.probe;
	const struct layout *layout;

	assert_mount_locked();
	if (probe->interval_ns) {
		layout_print(&probe->interval_layouts[0], &r->text);
		return 0;
	}
	for (const struct target *t = probe->targets; t && !probe->rearming; t = t->next) {
		for (size_t i = 0; (layout = target_layout(t, i)); i++) {
			/* Sites that were added to another's event use its layout. */
			if (i < t->resolution.attachment_count &&
			    t->resolution.attachments[i]->hosted)
				continue;
			text_puts(&r->text, r->text.length ? "\n" : "");
			layout_print(layout, &r->text);
		}
	}
	return 0;
}

int report_sites(struct report *r)
{
	const struct probe *probe = r->subject.probe;

	assert_mount_locked();
	if (probe->rearming)
		text_printf(&r->text, "waiting %s while its sites change\n", probe->name);
	else
		for (const struct target *t = probe->targets; t; t = t->next)
			target_sites_print(t, &r->text);
	if (probe->needs_user_symbols)
		stack_notes_print(probe->switched_on_ns, &r->text);
	if (load_acquire(&probe->lacks_cgroup_names))
		text_puts(&r->text, "note cgroups show as (unknown): " NO_HIERARCHY "\n");
	if (probe->targets)
		inlets_sites_print(r->subject.instance, probe, &r->text);
	return 0;
}

int report_commands(struct report *r)
{
	const struct instance *in = r->subject.instance;
	enum scope_kind scope = instance_narrowest_scope(in)->kind;
	int cpu = r->subject.cpu;

	assert_mount_locked();
	if (cpu == NO_CPU && load_acquire(&in->maps.state->stopped))
		text_puts(&r->text, "stop\n");
	if (cpu == NO_CPU && in->scope.kind != SCOPE_ALL) {
		text_puts(&r->text, "scope ");
		scope_print(&in->scope, &r->text);
		text_putc(&r->text, '\n');
	}
	for (struct probe *probe = in->probes; probe; probe = probe->next) {
		if (cpu != NO_CPU && definition_cpu(probe->targets->def) != cpu)
			continue;
		for (struct target *t = probe->targets; t; t = t->next) {
			struct definition def = *t->def;

			def.clauses.actions.one_cpu &= cpu == NO_CPU;
			/* Under a scope, a file's name may mean more than the daemon's path. */
			if (scope == SCOPE_PID ? target_has_scope_file(t) : scope != SCOPE_ALL)
				def.shown = def.written;
			/* Printing adds blanks and names, which must not pass the line's limit. */
			if (strlen(t->text) > LIMIT_LINE)
				text_puts(&r->text, t->line);
			else
				definition_print(&def, &r->text);
			text_putc(&r->text, '\n');
		}
		if (probe->disabled)
			text_printf(&r->text, "disable %s\n", probe->name);
	}
	return 0;
}

/* This list and the next have a struct kernel of their own, so that no command waits. */
int report_functions(struct report *r)
{
	struct kernel *k = kernel_new("");
	struct ksyms *all = NULL;
	struct diag ignored;
	int ret;

	if (!k)
		return -ENOMEM;
	kernel_lock(k);
	ret = kernel_symbols(k, &all, &ignored);
	for (size_t i = 0; !ret && i < all->symbols.count; i++) {
		const struct ksym *symbol = &all->symbols.items[i];
		struct function f;

		if (!ksym_is_function(symbol) || strstr(symbol->name, ".cold") ||
		    kernel_forbids(k, symbol))
			continue;
		f = kernel_function(k, ksym_module(symbol), symbol->name);
		escape_word(&r->text, symbol->name, strlen(symbol->name));
		if (ksym_module(symbol))
			text_printf(&r->text, " [%s]", ksym_module(symbol));
		if (f.btf_id) {
			text_putc(&r->text, ' ');
			ctype_print(f.proto, symbol->name, &r->text);
		}
		text_putc(&r->text, '\n');
	}
	kernel_unlock(k);
	kernel_free(k);
	return ret;
}

int report_events(struct report *r)
{
	struct text list __cleanup(text_free) = {};
	struct kernel *k = kernel_new("");
	struct diag ignored;
	int ret = k ? tracepoints_match(k, "*", "*", &list, &ignored) : -ENOMEM;

	for (char *rest = list.data, *name; ret > 0 && (name = text_next_line(&rest));) {
		const char *system = strsep(&name, ":");
		struct tep_event *event;

		text_printf(&r->text, "%s:%s", system, name ?: "");
		if (!tracepoint_load(k, system, name ?: "", &event, &ignored)) {
			for (const struct tep_format_field *f = event->format.fields; f;
			     f = f->next)
				if (event_gives_field(f))
					text_printf(&r->text, " %s", f->name);
			tracepoint_free(event);
		}
		text_putc(&r->text, '\n');
	}
	kernel_free(k);
	return min(ret, 0);
}

int report_type(struct report *r)
{
	return declarations_print("", r->subject.map, &r->text);
}
