// SPDX-License-Identifier: GPL-2.0-only
/* "snapshot.perfetto.json", in the Trace Event format. */
#include "base/escape.h"
#include "export/export.h"

static void microseconds_print(const char *key, u64 ns, struct text *out)
{
	text_printf(out, ",\"%s\":%llu.%03llu", key, ns / 1000, ns % 1000);
}

/* Slices of one thread must nest, so each CPU's idle task needs its own id. */
static void task_print(const struct tracefs_record *r, int cpu, struct text *out)
{
	text_printf(out, ",\"pid\":%u,\"tid\":%u", r->pid, r->tid ?: (u32)(PID_LIMIT + cpu));
}

/* A name has to be a string, so one that is not UTF-8 goes as a word. */
static void name_print(const char *name, size_t length, struct text *out)
{
	size_t start = out->length;
	struct text word = {};

	escape_json(out, name, length);
	if (out->failed || out->data[start] == '"')
		return;
	out->length = start;
	escape_word(&word, name, length);
	escape_json(out, word.data, word.length);
	out->failed |= word.failed;
	text_free(&word);
}

/*
 * Names the record's task. Every record gets this, because a reader may seek back, so a record's
 * text must not depend on which were printed before it.
 */
static void metadata_print(const struct tracefs_record *r, int cpu, struct text *out)
{
	text_printf(out, "{\"ph\":\"M\",\"name\":\"%s_name\"",
		    r->tid && r->tid == r->pid ? "process" : "thread");
	task_print(r, cpu, out);
	text_puts(out, ",\"args\":{\"name\":");
	name_print(r->comm, strnlen(r->comm, sizeof(r->comm)), out);
	text_puts(out, "}},\n");
}

static u64 record_latency(const struct layout *l, const struct tracefs_record *r)
{
	for (const struct field *f = l->fields; f < l->fields + l->field_count; f++)
		if (f->offset == l->latency)
			return field_integer(f, record_data(r) + f->offset);
	return 0;
}

static void event_begin(const struct layout *l, const struct tracefs_record *r, int cpu,
			struct text *out)
{
	u64 start_ns = l->has_latency ? record_word(r, l->start) : r->time_ns;

	text_printf(out, "{\"ph\":%s,\"name\":\"%s\"",
		    l->has_latency ? "\"X\"" : "\"i\",\"s\":\"t\"", l->probe);
	microseconds_print("ts", start_ns, out);
	if (l->has_latency)
		microseconds_print("dur", record_latency(l, r), out);
	task_print(r, cpu, out);
}

/* A span may end in another task than it began in, so its slice is one that needs no nesting. */
static void span_edge_print(const char *phase, u64 time_ns, const struct layout *l,
			    const struct tracefs_record *r, int cpu, struct text *out)
{
	text_printf(out, "{\"ph\":\"%s\",\"cat\":\"%s\",\"name\":\"%s\",\"id\":\"0x%llx%04x\"",
		    phase, l->span, l->probe, r->time_ns, cpu);
	microseconds_print("ts", time_ns, out);
	task_print(r, cpu, out);
}

static void site_arg_print(struct printer *p, const struct tracefs_record *r, struct text *out)
{
	struct text site = {};

	printer_site(p, r, &site);
	if (site.length) {
		text_puts(out, "\"site\":");
		escape_json(out, site.data, site.length);
		text_putc(out, ',');
	}
	out->failed |= site.failed;
	text_free(&site);
}

static bool perfetto_print(struct printer *p, const struct tracefs_record *r, int cpu,
			   struct text *out)
{
	const struct layout *l = printer_layout(p, r);
	bool has_task = l && cpu != NO_CPU && !l->hides_task;

	if (!printer_ready(p, r))
		return false;
	if (has_task && record_has_comm(r))
		metadata_print(r, cpu, out);
	if (!has_task) {
		text_printf(out, "{\"ph\":\"i\",\"s\":\"g\",\"name\":\"%s\"",
			    l ? l->probe : note_name(r));
		microseconds_print("ts", r->time_ns, out);
		text_puts(out, ",\"pid\":0,\"tid\":0");
	} else if (l->ends_span) {
		span_edge_print("b", record_word(r, l->since), l, r, cpu, out);
		text_puts(out, "},\n");
		span_edge_print("e", r->time_ns, l, r, cpu, out);
	} else {
		event_begin(l, r, cpu, out);
	}
	text_puts(out, ",\"args\":{");
	if (cpu != NO_CPU)
		text_printf(out, "\"cpu\":%d,", cpu);
	if (l)
		site_arg_print(p, r, out);
	printer_fields(p, r, out);
	text_puts(out, "}}");
	return true;
}

const struct encoding encoding_perfetto = {
	.head = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n",
	.separator = ",\n",
	.tail = "\n]}\n",
	.print = perfetto_print,
};
