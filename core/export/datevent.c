// SPDX-License-Identifier: GPL-2.0-only
/*
 * Every integer is a number, for filters and plots. Whatever a print format
 * cannot show as the text line does is stored as that line's word, or as both.
 */
#include "base/escape.h"
#include "export/datevent.h"
#include "export/datpages.h"

/* Every event of the kernel starts with these fields. */
struct common {
	u16 type;
	u8 flags, preempt_count;
	s32 pid;
};

#define ELLIPSIS "..."

struct datvalue {
	const char *name, *word;
	bool is_number, is_signed;
	u64 number;
	const char *conversion; /* shows the number; NULL if the word is stored */
};

/* These values come before the record's own fields. */
enum {
	VALUE_TGID,
	VALUE_COMM,
	VALUE_SITE,
	VALUE_FIRST_FIELD
};

int datevent_init(struct datevent *e, struct layout *const *layouts, const struct ksyms *ksyms,
		  struct usyms *usyms)
{
	*e = (struct datevent){ .usyms = usyms, .printer = printer_new(STYLE_TEXT, layouts) };
	if (!e->printer)
		return -ENOMEM;
	printer_prepare(e->printer, ksyms, usyms);
	return 0;
}

void datevent_free(struct datevent *e)
{
	printer_free(e->printer);
	text_free(&e->words);
	vec_free(&e->values);
}

static void key_visit(void *context, const struct field *f, const u8 *data, size_t size)
{
	((struct datevent_key *)context)->last = f;
}

struct datevent_key datevent_key(const struct datevent *e, const struct tracefs_record *r)
{
	const struct layout *l = printer_layout(e->printer, r);
	bool is_lost = !l && r->id != ID_CPU && r->id != ID_MARK;
	struct datevent_key key = { .id = is_lost ? ID_LOST_RING : r->id };

	if (l && l->takes_extra && !l->is_raw)
		record_visit(printer_layouts(e->printer), r, key_visit, &key);
	return key;
}

/* Prints all values as a text line has its fields: NAME=WORD, with blanks between them. */
static void words_print(struct datevent *e, const struct tracefs_record *r)
{
	struct text *words = &e->words;

	words->length = 0;
	text_puts(words, "__tgid= __comm=");
	if (record_has_comm(r))
		escape_word(words, r->comm, strnlen(r->comm, sizeof(r->comm)));
	else
		text_putc(words, '-');
	text_puts(words, " __site=");
	if (printer_layout(e->printer, r))
		printer_site(e->printer, r, words);
	else
		text_putc(words, '-');
	printer_fields(e->printer, r, words);
	text_putc(words, '\0');
}

static void value_set_count(struct datvalue *v, u64 count)
{
	v->is_number = true;
	v->number = count;
	v->conversion = "%llu";
}

static const char *field_conversion(const struct field *f)
{
	if (f->names || f->parts || f->status)
		return NULL;
	if (f->type->flags & TYPE_HEX)
		return f->is_signed ? NULL : "0x%llx";
	if (f->type->flags & TYPE_DECIMAL)
		return f->is_signed ? "%lld" : "%llu";
	return NULL;
}

static void number_visit(void *context, const struct field *f, const u8 *data, size_t size)
{
	struct datvalue *v = (*(struct datvalue **)context)++;

	if (!field_is_number(f) || f->type->count)
		return;
	v->is_number = true;
	v->is_signed = f->is_signed;
	v->number = f->status && data[f->status] ? 0 : field_integer(f, data + f->offset);
	v->conversion = field_conversion(f);
}

int datevent_load(struct datevent *e, const struct tracefs_record *r)
{
	const struct layout *l = printer_layout(e->printer, r);
	struct datvalue *first;

	e->record = r;
	for (int i = 0; i < LOADS_MAX && !printer_ready(e->printer, r); i++)
		usyms_load(e->usyms);
	words_print(e, r);
	if (e->words.failed)
		return -ENOMEM;
	e->values.count = 0;
	for (char *rest = e->words.data; rest;) {
		struct datvalue *v = vec_push(&e->values);
		char *word = strsep(&rest, " ");

		if (!v)
			return -ENOMEM;
		v->name = strsep(&word, "=");
		v->word = word ?: "";
	}

	/* Every value has its word now. Those that are integers get their numbers too. */
	first = &e->values.items[VALUE_FIRST_FIELD];
	value_set_count(&e->values.items[VALUE_TGID], r->pid);
	if (l && l->is_raw)
		value_set_count(first, r->size - sizeof(*r));
	else if (l)
		record_visit(printer_layouts(e->printer), r, number_visit, &first);
	else if (r->id != ID_CPU && r->id != ID_MARK)
		value_set_count(first, r->site);
	return 0;
}

/* Prints a value's name as a C identifier. If extra data repeats a name, its index is added. */
static void identifier_print(const struct datevent *e, const struct datvalue *v, bool of_word,
			     struct text *out)
{
	bool taken = skip_prefix(v->name, "common_");

	for (const struct datvalue *other = e->values.items; other < v; other++)
		taken |= streq(other->name, v->name);
	if (of_word && v->is_number)
		text_puts(out, "__text_");
	if (taken)
		text_printf(out, "__%td_", v - e->values.items);
	for (const char *c = v->name; *c; c++)
		text_putc(out, isalnum((u8)*c) ? *c : '_');
}

/* The numbers come first, which aligns them, and then the words' locators. */
static void declarations_print(const struct datevent *e, struct text *out)
{
	size_t offset = sizeof(struct common);

	vec_for_each(v, &e->values) {
		if (!v->is_number)
			continue;
		text_printf(out, "\tfield:%c64 ", v->is_signed ? 's' : 'u');
		identifier_print(e, v, false, out);
		text_printf(out, ";\toffset:%zu;\tsize:8;\tsigned:%d;\n", offset, v->is_signed);
		offset += sizeof(u64);
	}
	vec_for_each(v, &e->values) {
		if (v->conversion)
			continue;
		text_puts(out, "\tfield:__data_loc char[] ");
		identifier_print(e, v, true, out);
		text_printf(out, ";\toffset:%zu;\tsize:4;\tsigned:0;\n", offset);
		offset += sizeof(struct locator);
	}
}

/* Prints the format "(SITE) NAME=VALUE...", which is how the kernel shows a kprobe. */
static void print_format_print(const struct datevent *e, struct text *out)
{
	const struct datvalue *end = e->values.items + e->values.count, *v;

	text_puts(out, "print fmt: \"(%s)");
	for (v = e->values.items + VALUE_FIRST_FIELD; v < end; v++)
		text_printf(out, " %s=%s", v->name, v->conversion ?: "%s");
	text_putc(out, '"');
	for (v = e->values.items + VALUE_SITE; v < end; v++) {
		text_puts(out, v->conversion ? ", REC->" : ", __get_str(");
		identifier_print(e, v, !v->conversion, out);
		text_puts(out, v->conversion ? "" : ")");
	}
	text_putc(out, '\n');
}

void datevent_print_format(const struct datevent *e, u16 type, struct text *out)
{
	const struct layout *l = printer_layout(e->printer, e->record);

	/* An event's name cannot have a note's "@". */
	text_printf(out,
		    "name: %s%s\nID: %u\nformat:\n"
		    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		    "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		    "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
		    "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n",
		    l ? "" : "tracefs_", l ? l->probe : note_name(e->record) + 1, type);
	declarations_print(e, out);
	text_putc(out, '\n');
	print_format_print(e, out);
}

/*
 * A locator has 16 bits for each half. The last word may run past them; the
 * others are cut so that each of those still to come can start in reach.
 */
static struct locator word_store(const char *word, size_t to_come, struct text *out)
{
	size_t start = out->length, length = strlen(word);
	size_t end = to_come ? 0xffff - (to_come - 1) * sizeof(ELLIPSIS) :
			       min(start + 0xffff, DAT_EVENT_MAX);
	bool cut = start + length >= end;

	if (cut)
		length = end - start - sizeof(ELLIPSIS);
	/* A cut must not split a UTF-8 character. */
	while (length && ((u8)word[length] & 0xc0) == 0x80)
		length--;
	text_add(out, word, length);
	text_puts(out, cut ? ELLIPSIS : "");
	text_putc(out, '\0');
	return (struct locator){ start, out->length - start };
}

void datevent_encode(const struct datevent *e, u16 type, struct text *out)
{
	const struct layout *l = printer_layout(e->printer, e->record);
	struct common common = { .type = type,
				 .pid = l && l->hides_task ? 0 : (s32)e->record->tid };
	size_t words = 0, at;

	out->length = 0;
	text_add(out, &common, sizeof(common));
	vec_for_each(v, &e->values) {
		if (v->is_number)
			dat_put64(out, v->number);
		words += !v->conversion;
	}
	at = out->length;
	dat_pad(out, at + words * sizeof(struct locator));
	vec_for_each(v, &e->values) {
		struct locator locator;

		if (v->conversion)
			continue;
		locator = word_store(v->word, --words, out);
		if (out->failed)
			return;
		memcpy(out->data + at, &locator, sizeof(locator));
		at += sizeof(locator);
	}
	dat_pad(out, ALIGN(out->length, 4));
}
