// SPDX-License-Identifier: GPL-2.0-only
/* Prints an object's "sites" file: its programs, and all that it cannot have or show here. */
#include "base/escape.h"
#include "source/object/internal.h"

static void word_print(const char *word, struct text *out)
{
	text_putc(out, ' ');
	escape_word(out, word, strlen(word));
}

static void program_print(const struct bpf_program *program, struct text *out)
{
	bool has_place = program_has_place(program), is_loaded = bpf_program__autoload(program);

	text_puts(out, has_place && is_loaded ? "attached" : "skipped");
	word_print(bpf_program__section_name(program), out);
	word_print(bpf_program__name(program), out);
	if (has_place && !is_loaded)
		text_puts(out, " is marked with ? as not to be loaded");
	if (!has_place && is_loaded)
		text_puts(out, " names no place, so only a tail call can run it");
	if (!has_place && !is_loaded)
		text_puts(out, " names no place; name one, as SEC(\"kprobe/vfs_read\") does");
	text_putc(out, '\n');
}

static void buffer_print(const struct buffer *b, struct text *out)
{
	text_printf(out, "note %s ", b->name);
	if (b->typed)
		text_printf(out, "carries %s", b->struct_name);
	else
		text_printf(out,
			    "is shown as raw words; name its struct after the path, as %s:STRUCT",
			    b->name);
	text_printf(out, "\nnote %s has the records of all processes, whatever the scope", b->name);
	text_puts(out, b->is_perf ? "\n" : "; the kernel does not count those that find it full\n");
}

static bool is_shown(const struct object *o, const struct bpf_map *map)
{
	for (size_t i = 0; i < o->buffer_count; i++)
		if (streq(o->buffers[i].name, bpf_map__name(map)))
			return true;
	for (size_t i = 0; i < o->listed_count; i++)
		if (streq(o->listed_names[i], bpf_map__name(map)))
			return true;
	return bpf_map__is_internal(map);
}

void object_sites_print(const struct object *o, struct text *out)
{
	struct bpf_program *program;
	struct bpf_map *map;

	bpf_object__for_each_program(program, o->bpf)
		program_print(program, out);
	for (size_t i = 0; i < o->buffer_count; i++)
		buffer_print(&o->buffers[i], out);
	bpf_object__for_each_map(map, o->bpf) {
		if (is_shown(o, map))
			continue;
		text_puts(out, "note");
		word_print(bpf_map__name(map), out);
		text_printf(out, " has no file: it is a %s\n",
			    libbpf_bpf_map_type_str(bpf_map__type(map)) ?: "map of a newer kind");
	}
	if (o->usage.prints)
		text_puts(out, "note bpf_printk goes to the kernel's own trace; read "
			       "/sys/kernel/tracing/trace_pipe, or use tracefs_output()\n");
	if (o->usage.reads_counters)
		text_puts(out, "note it reads perf counters, which only its own loader can open\n");
	if (!o->layout_count)
		text_printf(out, "note nothing in it can make a record%s\n",
			    o->listed_count ? "; its maps are in maps/" : "");
}
