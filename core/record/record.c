// SPDX-License-Identifier: GPL-2.0-only
#include "base/digits.h"
#include "base/escape.h"
#include "kernel/arch/arch.h"
#include "record/fast_field.h"
#include "record/record.h"
#include "record/stack.h"

#define CACHE_SLOTS 256
/* Cached text is copied in blocks of this size, which may overshoot its end. */
#define BLOCK 32
/* This holds both times, the fixed punctuation and the last block's overshoot. */
#define TIME_ROOM 160
/* This holds three numbers and a comm that is escaped throughout. It is a multiple of BLOCK. */
#define TASK_ROOM 192
/* These hold TIME up to its point; seconds have at most 11 digits. */
#define SECOND_TEXT 16
#define SECOND_JSON 32

#define NO_TASK_TEXT " - - - -"
#define NO_TASK_JSON ",\"cpu\":null,\"pid\":null,\"tid\":null,\"comm\":null"

/* This caches the text " CPU PID TID COMM". */
struct task_columns {
	int cpu;
	u64 key[3]; /* tid and pid, and comm */
	size_t length;
	char text[TASK_ROOM];
};

/* This caches the text " PROBE SITE", and how to print the fields. */
struct site_columns {
	u64 serial, site, caller;
	struct text text;
	bool has_fast_path;
	vec(struct fast_field) fields;
	size_t room; /* the most that a whole line takes on the fast path */
};

struct printer {
	struct sink sink;
	struct layout *const *layouts;
	u64 second_start; /* the time that the text in second stands for */
	char second[SECOND_JSON];
	size_t second_length;
	s64 wall_offset_ns;
	u64 wall_second;
	char wall[32];
	size_t fields_shown;
	const char *lead; /* goes before the fields, or is NULL */
	struct text faulted, cut; /* the names of such fields, for JSON */
	u64 ksyms_changes; /* ksyms->changes when the sites were cached */
	struct task_columns tasks[CACHE_SLOTS];
	struct site_columns sites[CACHE_SLOTS];
};

/* This stands for the task of a record that hides its own. No task has these ids. */
static const struct tracefs_record no_task = { .tid = ~0U, .pid = ~0U };

static bool is_json(const struct printer *p)
{
	return p->sink.style == STYLE_JSON;
}

/* Returns the period for which the record's addresses are named. */
static struct period record_period(const struct printer *p, const struct tracefs_record *r)
{
	const struct layout *l = printer_layout(p, r);

	if (l && l->names_since)
		return (struct period){ record_word(r, l->since), r->time_ns };
	return moment(r->time_ns);
}

const char *const loss_names[LOSSES] = {
	"ring", "span", "table", "nesting", "data", "missed", "history",
};

const char *note_name(const struct tracefs_record *note)
{
	if (note->id == ID_MARK)
		return "@mark";
	return note->id == ID_CPU ? "@cpu" : "@lost";
}

static inline char *blocks_copy(char *to, const char *data, size_t length)
{
	memcpy(to, data, BLOCK);
	for (size_t at = BLOCK; at < length; at += BLOCK)
		memcpy(to + at, data + at, BLOCK);
	return to + length;
}

/* Leaves room behind cached text for the block that overshoots. */
static bool columns_finish(struct text *columns, struct text *out)
{
	if (text_reserve(columns, BLOCK) && !columns->failed)
		return true;
	text_free(columns);
	out->failed = true;
	return false;
}

/* Caches the text of the time's whole second, and returns the nanoseconds past that. */
static noinline u64 second_update(struct printer *p, u64 time_ns)
{
	p->second_start = time_ns - time_ns % NSEC_PER_SEC;
	p->second_length = snprintf(p->second, sizeof(p->second), "%s%llu.",
				    is_json(p) ? "{\"time\":" : "", time_ns / NSEC_PER_SEC);
	return time_ns - p->second_start;
}

static char *wall_put(struct printer *p, char *to, u64 time_ns)
{
	u64 wall_ns = time_ns + p->wall_offset_ns;
	time_t second = (time_t)(wall_ns / NSEC_PER_SEC);
	struct tm tm;

	if ((u64)second != p->wall_second && gmtime_r(&second, &tm)) {
		p->wall_second = second;
		strftime(p->wall, sizeof(p->wall), ",\"wall\":\"%FT%T.", &tm);
	}
	to = number_put_nanoseconds(stpcpy(to, p->wall), wall_ns % NSEC_PER_SEC);
	return mempcpy(to, "Z\"", 2);
}

static noinline bool task_update(struct printer *p, struct task_columns *task,
				 const struct tracefs_record *r, int cpu)
{
	size_t length = strnlen(r->comm, sizeof(r->comm));
	struct text *text = sink_word_begin(&p->sink);

	if (cpu == NO_CPU) {
		text_puts(text, is_json(p) ? NO_TASK_JSON : NO_TASK_TEXT);
	} else if (r == &no_task) {
		text_printf(text,
			    is_json(p) ? ",\"cpu\":%d,\"pid\":null,\"tid\":null,\"comm\":null" :
					 " %d - - -",
			    cpu);
	} else {
		text_printf(text,
			    is_json(p) ? ",\"cpu\":%d,\"pid\":%u,\"tid\":%u,\"comm\":" :
					 " %d %u %u ",
			    cpu, r->pid, r->tid);
		if (record_has_comm(r))
			(is_json(p) ? escape_json : escape_word)(text, r->comm, length);
		else
			text_puts(text, is_json(p) ? "null" : "-");
	}
	if (!columns_finish(text, p->sink.out))
		return false;
	task->cpu = cpu;
	memcpy(task->key, &r->tid, sizeof(task->key));
	task->length = min(text->length, sizeof(task->text));
	memcpy(task->text, text->data, task->length);
	return true;
}

static u64 record_caller(const struct layout *l, const struct tracefs_record *r)
{
	return l->has_caller ? record_word(r, l->caller) : 0;
}

void record_site_name(struct sink *sink, const struct layout *l, const struct tracefs_record *r)
{
	if (r->site - 1 < l->site_name_count)
		text_puts(&sink->scratch, l->site_names[r->site - 1]);
	else if (l->site && (!l->site_address || r->site - l->site_address <= ARCH_ENTRY_SLACK))
		text_puts(&sink->scratch, l->site);
	else
		address_name(sink, r->site, ARCH_ENTRY_SLACK);
}

void printer_site(struct printer *p, const struct tracefs_record *r, struct text *out)
{
	const struct layout *l = p->layouts[r->id];
	struct text *site = sink_word_begin(&p->sink);

	p->sink.when = record_period(p, r);
	p->sink.depends_on_time = false;
	if (l->site_qualifier)
		text_printf(site, "%s:", l->site_qualifier);
	record_site_name(&p->sink, l, r);
	if (l->has_caller) {
		text_puts(site, "<-");
		address_name(&p->sink, record_caller(l, r), 0);
	}
	if (is_json(p))
		text_add(out, site->data, site->length);
	else if (site->length)
		escape_word(out, site->data, site->length);
	else
		text_putc(out, '-');
}

/* Returns false if the layout can have no fast path, or if memory runs out. */
static bool fast_path_prepare(struct site_columns *columns, const struct layout *l,
			      enum style style)
{
	if (l->is_raw || l->takes_extra || (l->field_count && !l->size))
		return false;
	columns->fields.count = 0;
	for (size_t i = 0; i < l->field_count; i++) {
		struct fast_field *fast = vec_push(&columns->fields);

		if (!fast)
			return false;
		fast_field_init(fast, &l->fields[i], !i, style);
	}
	return true;
}

static noinline bool site_update(struct printer *p, struct site_columns *columns,
				 const struct layout *l, const struct tracefs_record *r)
{
	struct text site = {}, *text = &columns->text;

	if (columns->serial != l->serial)
		columns->has_fast_path = fast_path_prepare(columns, l, p->sink.style);
	columns->caller = record_caller(l, r);
	text->length = 0;
	printer_site(p, r, &site);
	/* A name that holds only for now must not be found in the cache by the next record. */
	columns->site = p->sink.depends_on_time ? ~r->site : r->site;
	text_printf(text, is_json(p) ? ",\"probe\":\"%s\",\"site\":" : " %s ", l->probe);
	if (!is_json(p))
		text_add(text, site.data, site.length);
	else if (site.length)
		escape_json(text, site.data, site.length);
	else
		text_puts(text, "null");
	text_puts(text, is_json(p) ? "," : "");
	text_free(&site);
	columns->room = TIME_ROOM + TASK_ROOM + text->length + l->field_count * FAST_FIELD_ROOM;
	columns->serial = columns_finish(text, p->sink.out) ? l->serial : 0;
	return columns->serial;
}

void record_visit(struct layout *const *layouts, const struct tracefs_record *r,
		  field_visitor *visit, void *context)
{
	const struct layout *l = layouts[r->id];
	size_t size = r->size - sizeof(*r);
	const u8 *data = record_data(r);
	const struct tracefs_extra *extra;
	size_t at;

	for (size_t i = 0; i < l->field_count; i++)
		visit(context, &l->fields[i], data, size);
	/* The last word of the fixed part says where the probe's own data ends. */
	at = l->takes_extra ? TRACEFS_PADDED(record_word(r, l->size - 8) & 0xffff) : size;
	if (at + sizeof(*extra) > size)
		return;
	extra = (const void *)(data + at);
	size -= at + sizeof(*extra);
	l = layouts[(u16)extra->id];
	for (size_t i = 0; l && l->is_extra && l->size <= size && i < l->field_count; i++)
		visit(context, &l->fields[i], (const u8 *)(extra + 1), size);
}

static void name_list_add(struct text *list, const char *name)
{
	text_printf(list, "%s\"%s\"", list->length ? "," : "", name);
}

static void field_show(void *context, const struct field *f, const u8 *data, size_t size)
{
	struct printer *p = context;
	struct sink *sink = &p->sink;

	if (is_json(p))
		text_puts(sink->out, p->fields_shown++ ? ",\"" : "\"");
	else
		text_putc(sink->out, ' ');
	text_puts(sink->out, f->name);
	text_puts(sink->out, is_json(p) ? "\":" : "=");
	sink->fault = sink->cut = false;
	field_print(sink, f, data, size);
	if (sink->fault && is_json(p))
		name_list_add(&p->faulted, f->name);
	if (sink->cut && is_json(p))
		name_list_add(&p->cut, f->name);
}

static void raw_show(struct printer *p, const struct tracefs_record *r)
{
	u64 size = r->size - sizeof(*r);
	struct field f = { .name = "size", .type = type_find("u64"), .size = 8 };

	field_show(p, &f, (const u8 *)&size, sizeof(size));
	f.name = "raw_data";
	f.type = type_find("x64");
	f.count = TRACEFS_PADDED(size) / 8;
	if (size)
		field_show(p, &f, record_data(r), TRACEFS_PADDED(size));
	else
		text_puts(p->sink.out, is_json(p) ? ",\"raw_data\":[]" : " raw_data={}");
}

static void note_fields(struct printer *p, const struct tracefs_record *r)
{
	struct field text = { .name = "text",
			      .type = &type_chars,
			      .shape = SHAPE_CHARS,
			      .count = r->size - sizeof(*r) };

	if (r->id == ID_MARK)
		field_show(p, &text, record_data(r), text.count);
	else if (r->id == ID_CPU)
		text_printf(p->sink.out, is_json(p) ? "\"state\":\"%s\"" : " state=%s",
			    r->site ? "online" : "offline");
	else
		text_printf(p->sink.out,
			    is_json(p) ? "\"count\":%llu,\"where\":\"%s\"" : " count=%llu where=%s",
			    r->site, loss_names[r->id - ID_LOST]);
}

/* Ends a JSON line's fields with the names of those that faulted or were cut. */
static void name_lists_flush(struct printer *p)
{
	if (p->faulted.length)
		text_printf(p->sink.out, ",\"fault\":[%s]", text_string(&p->faulted));
	if (p->cut.length)
		text_printf(p->sink.out, ",\"cut\":[%s]", text_string(&p->cut));
	p->faulted.length = p->cut.length = 0;
}

void printer_fields(struct printer *p, const struct tracefs_record *r, struct text *out)
{
	p->sink.out = out;
	p->sink.when = record_period(p, r);
	p->fields_shown = !!p->lead;
	if (is_json(p))
		text_puts(out, "\"fields\":{");
	if (p->lead)
		text_puts(out, p->lead);
	if (r->id >= ID_FIRST_NOTE)
		note_fields(p, r);
	else if (p->layouts[r->id]->is_raw)
		raw_show(p, r);
	else
		record_visit(p->layouts, r, field_show, p);
	if (is_json(p)) {
		text_putc(out, '}');
		name_lists_flush(p);
	}
}

/* Reserves room, at least TIME_ROOM. Returns the end of TIME in it, or NULL. */
static __always_inline char *time_put(struct printer *p, u64 time_ns, size_t room, struct text *out,
				      bool json)
{
	u64 fraction = time_ns - p->second_start;
	char *to;

	if (unlikely(fraction >= NSEC_PER_SEC))
		fraction = second_update(p, time_ns);
	to = text_reserve(out, room);
	if (unlikely(!to))
		return NULL;
	memcpy(to, p->second, json ? SECOND_JSON : SECOND_TEXT);
	to = number_put_nanoseconds(to + p->second_length, fraction);
	return json ? wall_put(p, to, time_ns) : to;
}

static void note_columns(struct printer *p, const struct tracefs_record *r, int cpu)
{
	struct text *out = p->sink.out;
	char *to = time_put(p, r->time_ns, TIME_ROOM, out, is_json(p));

	if (!to)
		return;
	text_commit(out, to);
	text_puts(out, is_json(p) ? ",\"cpu\":" : " ");
	if (cpu == NO_CPU)
		text_puts(out, is_json(p) ? "null" : "-");
	else
		text_printf(out, "%d", cpu);
	text_puts(out, is_json(p) ? ",\"pid\":null,\"tid\":null,\"comm\":null" : " - - -");
	text_printf(out, is_json(p) ? ",\"probe\":\"%s\",\"site\":null," : " %s -", note_name(r));
}

/* Writes the columns up to SITE. Returns their end, with room for the fast path; or NULL. */
static __always_inline char *record_columns(struct printer *p, const struct layout *l,
					    const struct tracefs_record *r, int cpu,
					    const struct site_columns **found, struct text *out,
					    bool json)
{
	u64 caller = record_caller(l, r);
	const struct tracefs_record *who = unlikely(l->hides_task) ? &no_task : r;
	struct task_columns *task = &p->tasks[(who->tid + cpu * 61U) % CACHE_SLOTS];
	struct site_columns *site =
		&p->sites[(l->serial + r->site + ((r->site + caller) >> 4)) % CACHE_SLOTS];
	char *to;

	if (unlikely(task->cpu != cpu || memcmp(task->key, &who->tid, sizeof(task->key)) != 0) &&
	    !task_update(p, task, who, cpu))
		return NULL;
	if (unlikely(site->serial != l->serial || site->site != r->site ||
		     site->caller != caller) &&
	    !site_update(p, site, l, r))
		return NULL;
	*found = site;
	to = time_put(p, r->time_ns, site->room, out, json);
	if (unlikely(!to))
		return NULL;
	to = blocks_copy(to, task->text, task->length);
	return blocks_copy(to, site->text.data, site->text.length);
}

/* Prints a field that the fast path cannot. Returns the end, with room for the rest; or NULL. */
static noinline char *slow_field_put(struct printer *p, const struct site_columns *site,
				     const struct fast_field *fast, const struct tracefs_record *r,
				     char *to)
{
	text_commit(p->sink.out, to);
	p->sink.when = record_period(p, r);
	p->fields_shown = fast - site->fields.items;
	field_show(p, fast->field, record_data(r), r->size - sizeof(*r));
	return text_reserve(p->sink.out, site->room);
}

static __always_inline void fast_path_print(struct printer *p, const struct site_columns *site,
					    const struct tracefs_record *r, char *to,
					    struct text *out, bool json)
{
	const struct fast_field *fast = site->fields.items;

	if (json)
		to = stpcpy(to, "\"fields\":{");
	for (size_t left = site->fields.count; left; left--, fast++)
		if (!(to = fast_field_put(fast, r, to) ?: slow_field_put(p, site, fast, r, to)))
			return;
	if (!json) {
		*to = '\n';
		text_commit(out, to + 1);
		return;
	}
	*to = '}';
	text_commit(out, to + 1);
	name_lists_flush(p);
	text_puts(out, "}\n");
}

struct layout *const *printer_layouts(const struct printer *p)
{
	return p->layouts;
}

u64 printer_wall_ns(const struct printer *p, const struct tracefs_record *r)
{
	return r->time_ns + p->wall_offset_ns;
}

const struct layout *printer_layout(const struct printer *p, const struct tracefs_record *r)
{
	return r->id < ID_FIRST_NOTE ? p->layouts[r->id] : NULL;
}

bool printer_ready(const struct printer *p, const struct tracefs_record *r)
{
	const struct layout *l = printer_layout(p, r);

	return !l || !l->may_wait ||
	       fields_ready(&p->sink, l, record_data(r), r->size - sizeof(*r), record_period(p, r));
}

/* This is inlined once for each style, so that neither tests for the other. */
static __always_inline bool line_print(struct printer *p, const struct tracefs_record *r, int cpu,
				       struct text *out, bool json)
{
	const struct layout *l = p->layouts[r->id];
	const struct site_columns *site;
	char *to;

	p->sink.out = out;
	if (unlikely(!l)) {
		note_columns(p, r, cpu);
	} else if (unlikely(l->may_wait) && !printer_ready(p, r)) {
		return false;
	} else if (unlikely(!(to = record_columns(p, l, r, cpu, &site, out, json)))) {
		return true;
	} else if (likely(site->has_fast_path)) {
		fast_path_print(p, site, r, to, out, json);
		return true;
	} else {
		text_commit(out, to);
	}
	printer_fields(p, r, out);
	text_puts(out, json ? "}\n" : "\n");
	return true;
}

bool printer_print(struct printer *p, const struct tracefs_record *r, int cpu, struct text *out)
{
	return is_json(p) ? line_print(p, r, cpu, out, true) : line_print(p, r, cpu, out, false);
}

void printer_print_with_lead(struct printer *p, const char *lead, const struct tracefs_record *r,
			     int cpu, struct text *out)
{
	const struct site_columns *site;
	char *to;

	p->sink.out = out;
	to = record_columns(p, p->layouts[r->id], r, cpu, &site, out, is_json(p));
	if (!to)
		return;
	text_commit(out, to);
	p->lead = lead;
	printer_fields(p, r, out);
	p->lead = NULL;
	text_puts(out, is_json(p) ? "}\n" : "\n");
}

struct sink *printer_sink(struct printer *p, const struct tracefs_record *r, struct text *out)
{
	p->sink.out = out;
	p->sink.when = record_period(p, r);
	return &p->sink;
}

s64 wall_offset(void)
{
	static s64 known;
	s64 offset = (s64)(clock_ns(CLOCK_REALTIME) - now_ns());

	/* Two clocks cannot be read at once: follow a step, but not the jitter. */
	if (llabs(offset - load_acquire(&known)) > (s64)(10 * NSEC_PER_MSEC))
		store_release(&known, offset);
	return load_acquire(&known);
}

void printer_prepare(struct printer *p, const struct ksyms *ksyms, struct usyms *usyms)
{
	u64 changes = ksyms ? load_acquire(&ksyms->changes) : 0;

	if (ksyms != p->sink.ksyms || changes != p->ksyms_changes)
		for (size_t i = 0; i < CACHE_SLOTS; i++)
			p->sites[i].serial = 0;
	p->ksyms_changes = changes;
	p->sink.ksyms = ksyms;
	p->sink.usyms = usyms;
	p->wall_offset_ns = wall_offset();
}

struct printer *printer_new(enum style style, struct layout *const *layouts)
{
	struct printer *p = calloc(1, sizeof(*p));

	if (!p)
		return NULL;
	p->sink.style = style;
	p->layouts = layouts;
	p->wall_second = ~0ULL;
	second_update(p, 0);
	for (size_t i = 0; i < CACHE_SLOTS; i++)
		p->tasks[i].cpu = INT_MIN;
	return p;
}

void printer_free(struct printer *p)
{
	if (!p)
		return;
	for (size_t i = 0; i < CACHE_SLOTS; i++) {
		text_free(&p->sites[i].text);
		vec_free(&p->sites[i].fields);
	}
	text_free(&p->faulted);
	text_free(&p->cut);
	text_free(&p->sink.scratch);
	free(p);
}
