// SPDX-License-Identifier: GPL-2.0-only
#include "record/fast_field.h"
#include "record/record.h"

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
	u64 second_start; /* the time that the text in second stands for */
	char second[SECOND_JSON];
	size_t second_length;
	u64 wall_second;
	char wall[32];
	size_t fields_shown;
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

struct sink *printer_sink(struct printer *p, const struct tracefs_record *r, struct text *out)
{
	p->sink.out = out;
	p->sink.when = record_period(p, r);
	return &p->sink;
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
	u64 wall_ns = time_ns + p->sink.wall_offset_ns;
	time_t second = (time_t)(wall_ns / NSEC_PER_SEC);
	struct tm tm;

	if ((u64)second != p->wall_second && gmtime_r(&second, &tm)) {
		p->wall_second = second;
		strftime(p->wall, sizeof(p->wall), ",\"wall\":\"%FT%T.", &tm);
	}
	to = number_put_nanoseconds(stpcpy(to, p->wall), wall_ns % NSEC_PER_SEC);
	return mempcpy(to, "Z\"", 2);
}

static void task_print(const struct tracefs_record *r, int cpu, bool json, struct text *out)
{
	if (cpu == NO_CPU)
		text_puts(out, json ? ",\"cpu\":null" : " -");
	else
		text_printf(out, json ? ",\"cpu\":%d" : " %d", cpu);
	if (cpu == NO_CPU || r == &no_task) {
		text_puts(out, json ? ",\"pid\":null,\"tid\":null,\"comm\":null" : " - - -");
		return;
	}
	text_printf(out, json ? ",\"pid\":%u,\"tid\":%u,\"comm\":" : " %u %u ", r->pid, r->tid);
	record_comm_print(r, json, out);
}

static noinline bool task_update(struct printer *p, struct task_columns *task,
				 const struct tracefs_record *r, int cpu)
{
	struct text *text = sink_word_begin(&p->sink);

	task_print(r, cpu, is_json(p), text);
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

bool printer_site(struct printer *p, const struct tracefs_record *r, struct text *out)
{
	const struct layout *l = p->sink.layouts[r->id];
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
	if (site->length)
		(is_json(p) ? escape_json : escape_word)(out, site->data, site->length);
	else
		text_puts(out, is_json(p) ? "null" : "-");
	return site->length;
}

static noinline bool site_update(struct printer *p, struct site_columns *columns,
				 const struct layout *l, const struct tracefs_record *r)
{
	struct text *text = &columns->text;

	if (columns->serial != l->serial) {
		columns->has_fast_path = !l->is_raw && !l->takes_extra &&
					 (l->size || !l->field_count);
		columns->fields.count = 0;
		for (size_t i = 0; columns->has_fast_path && i < l->field_count; i++)
			if (vec_add(&columns->fields, fast_field_of(&l->fields[i], !i, is_json(p))))
				columns->has_fast_path = false;
	}
	columns->caller = record_caller(l, r);
	text->length = 0;
	text_printf(text, is_json(p) ? ",\"probe\":\"%s\",\"site\":" : " %s ", l->probe);
	printer_site(p, r, text);
	text_puts(text, is_json(p) ? "," : "");
	/* A name that holds only for now must not be found in the cache by the next record. */
	columns->site = p->sink.depends_on_time ? ~r->site : r->site;
	columns->room = TIME_ROOM + TASK_ROOM + text->length + l->field_count * FAST_FIELD_ROOM;
	columns->serial = columns_finish(text, p->sink.out) ? l->serial : 0;
	return columns->serial;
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
		text_printf(&p->faulted, "%s\"%s\"", p->faulted.length ? "," : "", f->name);
	if (sink->cut && is_json(p))
		text_printf(&p->cut, "%s\"%s\"", p->cut.length ? "," : "", f->name);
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
	struct field text = { "text", &type_chars, .shape = SHAPE_CHARS };

	text.count = r->size - sizeof(*r);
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

void printer_fields(struct printer *p, const char *lead, const struct tracefs_record *r,
		    struct text *out)
{
	printer_sink(p, r, out);
	p->fields_shown = !!*lead;
	if (is_json(p))
		text_puts(out, "\"fields\":{");
	text_puts(out, lead);
	if (r->id >= ID_FIRST_NOTE)
		note_fields(p, r);
	else if (p->sink.layouts[r->id]->is_raw)
		raw_show(p, r);
	else
		record_visit(p->sink.layouts, r, field_show, p);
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

const struct layout *printer_layout(const struct printer *p, const struct tracefs_record *r)
{
	return r->id < ID_FIRST_NOTE ? p->sink.layouts[r->id] : NULL;
}

bool printer_ready(const struct printer *p, const struct tracefs_record *r)
{
	const struct layout *l = printer_layout(p, r);

	return !l || !l->may_wait ||
	       fields_ready(&p->sink, l, record_data(r), r->size - sizeof(*r), record_period(p, r));
}

/* This is inlined once for each style, so that neither tests for the other. */
static __always_inline bool line_print(struct printer *p, const char *lead,
				       const struct tracefs_record *r, int cpu, struct text *out,
				       bool json)
{
	const struct layout *l = p->sink.layouts[r->id];
	const struct site_columns *site;
	char *to;

	p->sink.out = out;
	if (likely(l) && unlikely(l->may_wait) && !lead && !printer_ready(p, r))
		return false;
	to = likely(l) ? record_columns(p, l, r, cpu, &site, out, json) :
			 time_put(p, r->time_ns, TIME_ROOM, out, json);
	if (unlikely(!to))
		return true;
	if (likely(l && !lead && site->has_fast_path)) {
		const struct fast_field *fast = site->fields.items;

		if (json)
			to = stpcpy(to, "\"fields\":{");
		for (size_t left = site->fields.count; left; left--, fast++) {
			to = fast_field_put(fast, r, to) ?: slow_field_put(p, site, fast, r, to);
			if (!to)
				return true;
		}
		*to = json ? '}' : '\n';
		text_commit(out, to + 1);
		if (json) {
			name_lists_flush(p);
			text_puts(out, "}\n");
		}
		return true;
	}
	text_commit(out, to);
	if (!l) {
		task_print(&no_task, cpu, json, out);
		text_printf(out, json ? ",\"probe\":\"%s\",\"site\":null," : " %s -", note_name(r));
	}
	printer_fields(p, lead ?: "", r, out);
	text_puts(out, json ? "}\n" : "\n");
	return true;
}

bool printer_print(struct printer *p, const struct tracefs_record *r, int cpu, struct text *out)
{
	return is_json(p) ? line_print(p, NULL, r, cpu, out, true) :
			    line_print(p, NULL, r, cpu, out, false);
}

void printer_print_with_lead(struct printer *p, const char *lead, const struct tracefs_record *r,
			     int cpu, struct text *out)
{
	line_print(p, lead, r, cpu, out, is_json(p));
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
	p->sink.wall_offset_ns = wall_offset();
}

struct printer *printer_new(enum style style, struct layout *const *layouts)
{
	struct printer *p = calloc(1, sizeof(*p));

	if (!p)
		return NULL;
	p->sink.style = style;
	p->sink.layouts = layouts;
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
