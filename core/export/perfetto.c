// SPDX-License-Identifier: GPL-2.0-only
/* "snapshot.perfetto.json", in the Trace Event format. */
#include "base/escape.h"
#include "export/export.h"

/* Slices of one thread must nest, so each CPU's idle task needs its own id. */
static void task_print(const struct tracefs_record *r, int cpu, struct text *out)
{
	text_printf(out, ",\"pid\":%u,\"tid\":%u", r->pid, r->tid ?: (u32)(PID_LIMIT + cpu));
}

static void microseconds_print(const char *key, u64 ns, struct text *out)
{
	text_printf(out, ",\"%s\":%llu.%03llu", key, ns / 1000, ns % 1000);
}

/*
 * Names the record's task. Every record gets this, because a reader may seek back, so a record's
 * text must not depend on which were printed before it.
 */
static void metadata_print(const struct tracefs_record *r, int cpu, struct text *out)
{
	size_t start;

	text_printf(out, "{\"ph\":\"M\",\"name\":\"%s_name\"",
		    r->tid && r->tid == r->pid ? "process" : "thread");
	task_print(r, cpu, out);
	text_puts(out, ",\"args\":{\"name\":");
	start = out->length;
	record_comm_print(r, true, out);
	/* A name has to be a string, so one that is not UTF-8 goes as a word. */
	if (!out->failed && out->data[start] != '"') {
		struct text word __cleanup(text_free) = {};

		out->length = start;
		record_comm_print(r, false, &word);
		escape_json(out, word.data, word.length);
		out->failed |= word.failed;
	}
	text_puts(out, "}},\n");
}

/* A span may end in another task than it began in, so its slice is one that needs no nesting. */
static void span_edge_print(const char *phase, u64 time_ns, const struct layout *l,
			    const struct tracefs_record *r, int cpu, struct text *out)
{
	text_printf(out, "{\"ph\":\"%s\",\"cat\":\"%s\",\"name\":\"%s\",\"id\":\"0x%llx%04x\"",
		    phase, l->span, l->probe, r->time_ns, cpu);
	microseconds_print("ts", time_ns, out);
}

static bool perfetto_print(struct printer *p, const struct tracefs_record *r, int cpu,
			   struct text *out)
{
	const struct layout *l = printer_layout(p, r);
	bool has_task = l && cpu != NO_CPU && !l->hides_task;
	size_t before_site;

	if (!printer_ready(p, r))
		return false;
	if (has_task && record_has_comm(r))
		metadata_print(r, cpu, out);
	if (has_task && l->ends_span) {
		span_edge_print("b", record_word(r, l->since), l, r, cpu, out);
		task_print(r, cpu, out);
		text_puts(out, "},\n");
		span_edge_print("e", r->time_ns, l, r, cpu, out);
	} else if (has_task && l->has_latency) {
		const struct field *f = l->fields;

		while (f != fields_end(l) && f->offset != l->latency)
			f++;
		text_printf(out, "{\"ph\":\"X\",\"name\":\"%s\"", l->probe);
		microseconds_print("ts", record_word(r, l->start), out);
		microseconds_print(
			"dur",
			f == fields_end(l) ? 0 : field_integer(f, record_data(r) + f->offset), out);
	} else {
		text_printf(out, "{\"ph\":\"i\",\"s\":\"%c\",\"name\":\"%s\"", has_task ? 't' : 'g',
			    l ? l->probe : note_name(r));
		microseconds_print("ts", r->time_ns, out);
	}
	if (has_task)
		task_print(r, cpu, out);
	else
		text_puts(out, ",\"pid\":0,\"tid\":0");

	text_puts(out, ",\"args\":{");
	if (cpu != NO_CPU)
		text_printf(out, "\"cpu\":%d,", cpu);
	before_site = out->length;
	text_puts(out, "\"site\":");
	if (l && printer_site(p, r, out))
		text_putc(out, ',');
	else
		out->length = before_site;
	printer_fields(p, "", r, out);
	text_puts(out, "}}");
	return true;
}

const struct encoding encoding_perfetto = {
	.head = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n",
	.separator = ",\n",
	.tail = "\n]}\n",
	.print = perfetto_print,
};
