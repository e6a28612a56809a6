// SPDX-License-Identifier: GPL-2.0-only
/* "flame.svg": the lines of "folded", sorted so that equal roots lie together. */
#include "base/escape.h"
#include "export/export.h"
#include "process/demangle.h"

/* These sizes are in pixels. */
#define IMAGE_WIDTH 1200
#define MARGIN 10
#define HEADING_HEIGHT 40
#define FRAME_HEIGHT 17
/* Frames narrower than the first are left out; or than the second, if over FRAMES_MAX remain. */
#define FRAME_WIDTH_MIN 0.1
#define FRAME_WIDTH_MIN_CROWDED 1.0
#define FRAMES_MAX 20000
/* The picture is as tall as its highest frame that can have a label, and a few rows more. */
#define FRAME_WIDTH_SEEN 36
#define ROWS_SPARE 2
#define LABEL_INSET 3
#define COLUMN_WIDTH 7.3 /* of a 12px monospace font */

/* This sorts before any byte of a word, so that a frame's callees stay together. */
#define FRAME_END "\1"

/* flame_script.js zooms and searches. It reads the sizes above from the SVG's data-sizes. */
extern const unsigned char flame_script[];
extern const unsigned long flame_script_size;

enum kind {
	KIND_KEY = 'a',
	KIND_USER,
	KIND_PYTHON,
	KIND_KERNEL
};

/* A weight holds any u64 exactly, and a sum of many without wrapping. */
typedef long double weight_t;

struct chain {
	const char *frames; /* each is its kind, its name and FRAME_END */
	wide weight;
};

struct box {
	const char *name;
	size_t length;
	enum kind kind;
	int depth;
	weight_t start, weight;
};

struct flame {
	const struct rows *rows;
	const char *unit;
	struct arena arena;
	vec(struct chain) chains;
	weight_t total;
	double width_min;
	struct text *out; /* NULL while the boxes are only measured */
	int box_count, deepest, deepest_labelled;
	int depth; /* the depth of the highest row that is shown at first */
	bool has_kind[KIND_KERNEL + 1];
};

static void frames_add(struct text *frames, enum kind kind, const char *word)
{
	char symbol[LIMIT_SYMBOL + 1];
	struct demangled buffer;

	for (const char *end; *word; word = end + !!*end) {
		/* An offset or a line may follow the symbol. */
		size_t length = min(strcspn(word, ";+@"), LIMIT_SYMBOL);
		bool is_python = kind == KIND_USER && skip_prefix(word, "py:");

		end = strchrnul(word, ';');
		*(char *)mempcpy(symbol, word, length) = '\0';
		text_putc(frames, (char)(is_python ? KIND_PYTHON : kind));
		if (kind != KIND_KEY && demangle(symbol, false, &buffer) != symbol) {
			escape_word(frames, buffer.name, strlen(buffer.name));
			word += length;
		}
		text_add(frames, word, end - word);
		text_puts(frames, FRAME_END);
	}
}

static int chain_add(struct flame *f, const struct row *row, struct text *frames)
{
	const struct layout *l = f->rows->format->keys;
	size_t key_count = row->overflow ? min(l->field_count, 1) : l->field_count;
	bool is_flat = l->field_count == 1 && !shape_is_stack(l->fields->shape);
	wide weight = row_weight(f->rows, row);
	const char *kept;

	/* A row that shares no frame and is too narrow to be drawn need take no memory. */
	if (!weight || (is_flat && (weight_t)weight * IMAGE_WIDTH < f->total * FRAME_WIDTH_MIN))
		return 0;
	frames->length = 0;
	for (size_t i = 0; i < key_count; i++) {
		enum shape shape = l->fields[i].shape;

		if (row->overflow || !shape_is_stack(shape))
			frames_add(frames, KIND_KEY, row->keys[i]);
		else if (!streq(row->keys[i], "\"\""))
			frames_add(frames, shape == SHAPE_KSTACK ? KIND_KERNEL : KIND_USER,
				   row->keys[i]);
	}
	if (!frames->length)
		frames_add(frames, KIND_KEY, l->probe);
	kept = arena_strdup(&f->arena, text_string(frames));
	if (!kept || frames->failed)
		return -ENOMEM;
	return vec_add(&f->chains, (struct chain){ kept, weight });
}

static int by_frames(const void *a, const void *b)
{
	return strcmp(((const struct chain *)a)->frames, ((const struct chain *)b)->frames);
}

static double flame_pixels(const struct flame *f, weight_t weight)
{
	return (double)(weight / f->total * (IMAGE_WIDTH - 2 * MARGIN));
}

/* A word has no character that XML forbids, so only markup is left. */
static void xml_escape(struct text *out, const char *s, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (s[i] == '<')
			text_puts(out, "&lt;");
		else if (s[i] == '>')
			text_puts(out, "&gt;");
		else if (s[i] == '&')
			text_puts(out, "&amp;");
		else
			text_putc(out, s[i]);
}

/* Returns how many bytes of the name fit. From U+1100 on, a character may be wide. */
static size_t name_fit(const struct box *box, int columns)
{
	size_t at = 0;

	while (at < box->length) {
		u32 code;
		size_t size = utf8_decode(box->name + at, box->length - at, &code);

		columns -= code < 0x1100 ? 1 : 2;
		if (!size || columns < 0)
			break;
		at += size;
	}
	return at;
}

/* The kind gives the hue and the name the shade, alike in every graph. */
static u32 box_colour(const struct box *box)
{
	u32 hash = 2166136261, a, b;

	for (size_t i = 0; i < box->length; i++)
		hash = (hash ^ (u8)box->name[i]) * 16777619;
	a = (hash >> 8) % 56;
	b = (hash >> 20) % 32;
	if (box->kind == KIND_KERNEL)
		return 0xf88c46 + (a << 8) + b;
	if (box->kind == KIND_USER)
		return 0x6eb4f0 + (a << 16) + (b << 8);
	if (box->kind == KIND_PYTHON)
		return 0x78cd78 + (a << 16) + (b << 8);
	return 0xc4c4c4 + b * 0x010101;
}

static void box_print(const struct flame *f, const struct box *box, struct text *out)
{
	double x = MARGIN + flame_pixels(f, box->start);
	double width = flame_pixels(f, box->weight);
	int y = HEADING_HEIGHT + (f->depth - box->depth) * FRAME_HEIGHT;
	int columns = (int)((width - 2 * LABEL_INSET) / COLUMN_WIDTH);
	bool cut = name_fit(box, columns) < box->length;

	text_puts(out, box->depth > f->depth ? "<g display=\"none\"><title>" : "<g><title>");
	xml_escape(out, box->name, box->length);
	text_printf(out, " (%s: %.0Lf, %.2Lf%%)</title>", f->unit, box->weight,
		    100 * box->weight / f->total);
	text_printf(out, "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"#%06x\"", x,
		    y, width, FRAME_HEIGHT, box_colour(box));
	text_printf(out, " data-at=\"%d %.0Lf %.0Lf\"/>", box->depth, box->start, box->weight);
	if (!cut || columns >= 4) {
		text_printf(out, "<text x=\"%.1f\" y=\"%d\">", x + LABEL_INSET, y + 12);
		xml_escape(out, box->name, cut ? name_fit(box, columns - 2) : box->length);
		text_puts(out, cut ? "..</text>" : "</text>");
	}
	text_puts(out, "</g>\n");
}

/* Prints or measures a box and those on it. The chains agree in their first "at" bytes. */
static void boxes_walk(struct flame *f, const struct box *parent, const struct chain *chain,
		       const struct chain *end, size_t at)
{
	struct box box = { .depth = parent->depth + 1, .start = parent->start };

	if (f->out)
		box_print(f, parent, f->out);
	else if (++f->box_count > FRAMES_MAX && f->width_min < FRAME_WIDTH_MIN_CROWDED)
		return;
	f->has_kind[parent->kind] = true;
	f->deepest = max(f->deepest, parent->depth);
	if (flame_pixels(f, parent->weight) >= FRAME_WIDTH_SEEN)
		f->deepest_labelled = max(f->deepest_labelled, parent->depth);
	for (; chain < end; box.start += box.weight) {
		const struct chain *first = chain;
		const char *frame = chain->frames + at;
		size_t size = strcspn(frame, FRAME_END) + 1;

		for (box.weight = 0; chain < end && !strncmp(chain->frames + at, frame, size);
		     chain++)
			box.weight += chain->weight;
		if (!*frame || flame_pixels(f, box.weight) < f->width_min)
			continue;
		box.kind = (enum kind)frame[0];
		box.name = frame + 1;
		box.length = size - 2;
		boxes_walk(f, &box, first, chain, at + size);
	}
}

static void flame_walk(struct flame *f, double width_min)
{
	struct box root = { .name = "all", .length = 3, .kind = KIND_KEY, .weight = f->total };

	f->width_min = width_min;
	f->deepest = 0;
	if (f->total > 0)
		boxes_walk(f, &root, f->chains.items, f->chains.items + f->chains.count, 0);
}

static void legend_print(const struct flame *f, enum kind kind, const char *name, int x,
			 struct text *out)
{
	if (f->has_kind[kind])
		text_printf(out,
			    "<rect x=\"%d\" y=\"13\" width=\"12\" height=\"12\" fill=\"#%06x\"/>"
			    "<text x=\"%d\" y=\"23\">%s</text>\n",
			    x, box_colour(&(struct box){ .kind = kind }), x + 16, name);
}

static void heading_print(const struct flame *f, struct text *out)
{
	const char *probe = f->rows->format->keys->probe;
	int height = HEADING_HEIGHT + (f->depth + 1) * FRAME_HEIGHT + MARGIN;

	text_printf(
		out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\""
		" font-family=\"monospace\" font-size=\"12\""
		" data-sizes=\"%d %d %d %d %d %d %g\">\n"
		"<style>g rect{stroke:#fff;stroke-width:.5}g:hover rect{stroke:#000}"
		".found rect{fill:#e05ae0}.below{opacity:.55}</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<text x=\"%d\" y=\"24\" font-size=\"16\">",
		IMAGE_WIDTH, height, IMAGE_WIDTH, height, MARGIN, HEADING_HEIGHT, FRAME_HEIGHT,
		FRAME_WIDTH_SEEN, ROWS_SPARE, LABEL_INSET, COLUMN_WIDTH, MARGIN);
	xml_escape(out, probe, strlen(probe));
	if (f->total > 0)
		text_printf(out, " (%s: %.0Lf)", f->unit, f->total);
	else
		text_printf(out, ": %s",
			    f->rows->count ? "no sum is above zero" : "the table is empty");
	rows_losses_print(f->rows, out);
	text_puts(out, "</text>\n");
	legend_print(f, KIND_PYTHON, "Python", IMAGE_WIDTH - 214, out);
	legend_print(f, KIND_USER, "user", IMAGE_WIDTH - 136, out);
	legend_print(f, KIND_KERNEL, "kernel", IMAGE_WIDTH - 72, out);
}

void flame_print(const struct rows *rows, struct text *out)
{
	struct flame f = { rows, .unit = rows->format->of_samples ? "samples" : "hits" };
	struct text frames __cleanup(text_free) = {};

	if (rows->format->aggregate == AGGREGATE_SUM)
		f.unit = "sum";
	for (size_t i = 0; i < rows->count; i++)
		f.total += row_weight(rows, rows_at(rows, i));
	for (size_t i = 0; !out->failed && i < rows->count; i++)
		out->failed = chain_add(&f, rows_at(rows, i), &frames);
	vec_sort(&f.chains, by_frames);
	flame_walk(&f, FRAME_WIDTH_MIN);
	if (f.box_count > FRAMES_MAX)
		flame_walk(&f, FRAME_WIDTH_MIN_CROWDED);
	f.depth = min(f.deepest, f.deepest_labelled + ROWS_SPARE);

	heading_print(&f, out);
	f.out = out;
	flame_walk(&f, f.width_min);
	if (f.total > 0)
		text_printf(out, "<script><![CDATA[\n%.*s]]></script>\n", (int)flame_script_size,
			    (const char *)flame_script);
	text_puts(out, "</svg>\n");
	vec_free(&f.chains);
	arena_free(&f.arena);
}
