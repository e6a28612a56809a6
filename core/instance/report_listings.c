// SPDX-License-Identifier: GPL-2.0-only
/* The lists of what can be probed. Each has a struct kernel of its own, so no command waits. */
#include "base/escape.h"
#include "instance/reports.h"
#include "kernel/tracepoints.h"
#include "kernel/types.h"

static void function_print(struct kernel *k, const struct ksym *symbol, struct text *out)
{
	const char *module = ksym_module(symbol);
	struct function f = kernel_function(k, module, symbol->name);

	escape_word(out, symbol->name, strlen(symbol->name));
	if (module)
		text_printf(out, " [%s]", module);
	if (f.btf_id) {
		text_putc(out, ' ');
		ctype_print(f.proto, symbol->name, out);
	}
	text_putc(out, '\n');
}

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

		if (ksym_is_function(symbol) && !strstr(symbol->name, ".cold") &&
		    !kernel_forbids(k, symbol))
			function_print(k, symbol, &r->text);
	}
	kernel_unlock(k);
	kernel_free(k);
	return ret;
}

static void event_print(struct kernel *k, const char *system, const char *name, struct text *out)
{
	struct tep_event *event;
	struct diag ignored;

	text_printf(out, "%s:%s", system, name);
	if (!tracepoint_load(k, system, name, &event, &ignored)) {
		for (const struct tep_format_field *f = event->format.fields; f; f = f->next)
			if (event_gives_field(f))
				text_printf(out, " %s", f->name);
		tracepoint_free(event);
	}
	text_putc(out, '\n');
}

int report_events(struct report *r)
{
	struct kernel *k = kernel_new("");
	struct text list = {};
	struct diag ignored;
	int ret = k ? tracepoints_list(k, &list, &ignored) : -ENOMEM;
	char *line;

	for (char *rest = list.data; !ret && (line = text_next_line(&rest));) {
		const char *system = strsep(&line, ":");

		event_print(k, system, line ?: "", &r->text);
	}
	text_free(&list);
	kernel_free(k);
	return ret;
}

int report_type(struct report *r)
{
	return declarations_print("", r->subject.map, &r->text);
}
