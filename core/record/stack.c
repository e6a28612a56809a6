// SPDX-License-Identifier: GPL-2.0-only
#include "process/demangle.h"
#include "process/dwarf/lines.h"
#include "process/python_names.h"
#include "record/frame.h"
#include "record/stack.h"

static u64 word_at(const u8 *data, size_t i)
{
	u64 word;

	memcpy(&word, data + i * sizeof(word), sizeof(word));
	return word;
}

void address_name(struct sink *sink, u64 address, u64 slack)
{
	struct kname name = ksyms_find_during(sink->ksyms, address, sink->when);

	sink->depends_on_time |= name.depends_on_time;
	if (!name.symbol) {
		text_printf(&sink->scratch, "0x%llx", address);
		return;
	}
	text_puts(&sink->scratch, name.symbol->name);
	if (address - name.symbol->address > slack)
		text_printf(&sink->scratch, "+0x%llx", address - name.symbol->address);
}

void user_address_name(struct sink *sink, pid_t pid, u64 address, enum frame_style style)
{
	if (!sink->usyms) {
		text_printf(&sink->scratch, "0x%llx", address);
		return;
	}
	if (sink->loads_names && !usyms_ready(sink->usyms, pid, sink->when, address))
		usyms_load(sink->usyms);
	sink->depends_on_time |=
		usyms_name(sink->usyms, pid, sink->when, address, style, &sink->scratch);
	if (style != FRAME_LINE)
		return;
	if (sink->loads_names && !usyms_lines(sink->usyms, pid, sink->when, address, NULL))
		lines_load();
	usyms_lines(sink->usyms, pid, sink->when, address, &sink->scratch);
}

/* Steps a return address back by a byte, since it may lie in the next function. */
static u64 frame_address(const u8 *data, size_t i, size_t leaf)
{
	u64 word = word_at(data, i);

	return word - (i > leaf && word >> FRAME_KIND_SHIFT != FRAME_KIND_PYTHON);
}

static enum frame_style frame_style(const struct field *f, size_t i, size_t leaf)
{
	return f->frame_style == FRAME_OFFSET && i > leaf ? FRAME_RETURN_OFFSET : f->frame_style;
}

static bool is_tracer_frame(const struct ksym *symbol)
{
	static const char *const prefixes[] = {
		"bpf_prog_",	     "bpf_trampoline_",	       "__bpf_trace_",	"bpf_trace_run",
		"perf_trace_",	     "__traceiter_",	       "perf_syscall_", "arch_rethook_",
		"ftrace_trampoline", "__kretprobe_trampoline",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (skip_prefix(symbol->name, prefixes[i]))
			return true;
	return false;
}

static void frame_separate(struct sink *sink, size_t *shown)
{
	if ((*shown)++)
		text_putc(sink->out, sink_is_json(sink) ? ',' : ';');
}

static void frame_word_print(struct sink *sink, const struct field *f)
{
	if (f->demangles)
		demangle_in_place(&sink->scratch);
	sink_word_end(sink);
}

/* With lines, the scratch text has a NUL before each function that is inlined in the frame. */
static void frame_name_print(struct sink *sink, const struct field *f)
{
	struct text frames = {};
	size_t shown = 0;

	if (f->frame_style != FRAME_LINE) {
		frame_word_print(sink, f);
		return;
	}
	text_add(&frames, sink->scratch.data, sink->scratch.length);
	for (const char *all = text_string(&frames), *at = all; at < all + frames.length;
	     at += strlen(at) + 1) {
		frame_separate(sink, &shown);
		text_puts(sink_word_begin(sink), at);
		frame_word_print(sink, f);
	}
	sink->out->failed |= frames.failed;
	text_free(&frames);
}

void caller_print(struct sink *sink, const struct field *f, u64 address)
{
	struct kname name = ksyms_find_during(sink->ksyms, address - 1, sink->when);
	struct text *word = sink_word_begin(sink);

	sink->depends_on_time |= name.depends_on_time;
	if (f->type->flags & TYPE_USER_SYMBOL)
		user_address_name(sink, sink->pid, address - 1, FRAME_RETURN_OFFSET);
	else if (name.symbol)
		text_printf(word, "%s+0x%llx", name.symbol->name, address - name.symbol->address);
	else
		text_printf(word, "0x%llx", address);
	frame_name_print(sink, f);
}

static void kernel_frames_print(struct sink *sink, const struct field *f, const u8 *data,
				size_t count, size_t *shown)
{
	for (size_t i = count; i--;) {
		u64 address = frame_address(data, i, 0);
		struct kname name = ksyms_find_during(sink->ksyms, address, sink->when);
		bool is_function = name.symbol && ksym_is_function(name.symbol);
		/* Our programs were loaded after the symbols were read, so lie in no function. */
		bool is_our_program = i < 3 && sink->ksyms && !is_function && !name.depends_on_time;

		if (is_our_program || (name.symbol && is_tracer_frame(name.symbol)))
			continue;
		if (name.symbol)
			text_puts(sink_word_begin(sink), name.symbol->name);
		else
			text_printf(sink_word_begin(sink), "0x%llx",
				    f->frame_style == FRAME_OFFSET ? word_at(data, i) : address);
		if (name.symbol && f->frame_style == FRAME_OFFSET)
			text_printf(&sink->scratch, "+0x%llx",
				    word_at(data, i) - name.symbol->address);
		if (f->frame_style == FRAME_LINE && sink->loads_names &&
		    !kernel_lines_print(sink->ksyms, sink->when, address, NULL))
			lines_load();
		if (f->frame_style == FRAME_LINE)
			kernel_lines_print(sink->ksyms, sink->when, address, &sink->scratch);
		frame_separate(sink, shown);
		frame_name_print(sink, f);
	}
}

/* Tells whether a function of the interpreter has no name, or does nothing but pass on a call. */
static bool is_call_machinery(const char *name)
{
	/* clang-format off */
	static const char *const parts[] = {
		"[", "0x", "PyEval_Vector", "PyEval_EvalCode", "_TAIL_CALL_", "ectorcall", "slot_",
		"PyObject_Call", "PyObject_FastCall", "PyObject_MakeTpCall", "object_vacall",
		"do_call_core", "cfunction_call", "type_call",
		"gen_send", "gen_iternext", "PyGen_am_send", "PyIter_Send",
	};
	/* clang-format on */

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strstr(name, parts[i]))
			return true;
	return false;
}

static void interpreter_frame_name(struct sink *sink, pid_t pid, u64 word, enum frame_style style)
{
	bool is_left_out;

	user_address_name(sink, pid, FRAME_VALUE(word), FRAME_NAME);
	is_left_out = is_call_machinery(text_string(&sink->scratch));
	sink_word_begin(sink);
	if (!is_left_out)
		user_address_name(sink, pid, FRAME_VALUE(word), style);
}

static void python_frame_name(struct sink *sink, pid_t pid, u64 word, enum frame_style style)
{
	text_puts(&sink->scratch, "py:");
	if (python_name_print(FRAME_VALUE(word), &sink->scratch))
		return;
	text_puts(&sink->scratch, "(unknown)");
	sink->depends_on_time = true;
}

static void gap_name(struct sink *sink, pid_t pid, u64 word, enum frame_style style)
{
	text_puts(&sink->scratch, "...");
}

/* Each of these puts a name in the scratch text, or nothing if the frame is to be left out. */
static void (*const frame_namers[FRAME_KINDS])(struct sink *, pid_t, u64, enum frame_style) = {
	[FRAME_KIND_GAP] = gap_name,
	[FRAME_KIND_INTERPRETER] = interpreter_frame_name,
	[FRAME_KIND_PYTHON] = python_frame_name,
};

static void user_frame_print(struct sink *sink, const struct field *f, pid_t pid, u64 word,
			     enum frame_style style)
{
	sink_word_begin(sink);
	(frame_namers[word >> FRAME_KIND_SHIFT] ?: user_address_name)(sink, pid, word, style);
	/* Nothing is inlined in Python's frames, and their names may have a NUL. */
	if (word >> FRAME_KIND_SHIFT == FRAME_KIND_PYTHON)
		frame_word_print(sink, f);
	else if (sink->scratch.length)
		frame_name_print(sink, f);
}

static void known_frame_print(struct sink *sink, const struct field *f, pid_t pid, u64 changed_ns,
			      u64 address, enum frame_style style)
{
	struct known_frame *known =
		&sink->known[((address + pid) * GOLDEN_RATIO >> 32) % KNOWN_FRAMES];
	struct text *out = sink->out;
	size_t start = out->length;

	if (address && known->address == address && known->pid == pid &&
	    known->changed_ns == changed_ns && known->demangles == f->demangles &&
	    known->style == style) {
		text_add(out, known->word, known->length);
		return;
	}
	sink->depends_on_time = false;
	user_frame_print(sink, f, pid, address, style);
	if (sink->depends_on_time || out->failed || out->length - start > sizeof(known->word))
		return;
	*known = (struct known_frame){ address,	     changed_ns, pid,
				       f->demangles, style,	 .length = out->length - start };
	memcpy(known->word, out->data + start, known->length);
}

/* Prints a user stack, whose first word is the process's id. */
static void user_frames_print(struct sink *sink, const struct field *f, const u8 *data,
			      size_t count, size_t *shown)
{
	bool remembers = sink->known && sink->style == STYLE_KEY;
	pid_t pid = (pid_t)word_at(data, 0);
	u64 changed_ns = remembers ? usyms_changed_at(sink->usyms, pid, sink->when.from_ns) : 0;

	for (size_t i = count - 1; i; i--) {
		size_t before = sink->out->length, start;

		frame_separate(sink, shown);
		start = sink->out->length;
		if (remembers)
			known_frame_print(sink, f, pid, changed_ns, frame_address(data, i, 1),
					  frame_style(f, i, 1));
		else
			user_frame_print(sink, f, pid, frame_address(data, i, 1),
					 frame_style(f, i, 1));
		if (sink->out->length == start) {
			sink->out->length = before;
			--*shown;
		}
	}
}

void stack_print(struct sink *sink, const struct field *f, const u8 *data, size_t size, bool is_cut)
{
	size_t count = size / sizeof(u64), shown = is_cut;
	bool json = sink_is_json(sink);

	text_puts(sink->out, json ? "[" : "");
	if (is_cut)
		sink_word(sink, "...", strlen("..."));
	if (f->shape == SHAPE_KSTACK)
		kernel_frames_print(sink, f, data, count, &shown);
	else if (count)
		user_frames_print(sink, f, data, count, &shown);
	if (json)
		text_putc(sink->out, ']');
	else if (!shown)
		text_puts(sink->out, "\"\"");
}

bool stack_ready(const struct sink *sink, const struct field *f, const u8 *data, size_t size,
		 struct period when)
{
	bool has_lines = f->frame_style == FRAME_LINE, ready = true;
	pid_t pid = size ? (pid_t)word_at(data, 0) : 0;

	for (size_t i = 0; has_lines && f->shape == SHAPE_KSTACK && i < size / sizeof(u64); i++)
		ready &= kernel_lines_print(sink->ksyms, when, frame_address(data, i, 0), NULL);
	for (size_t i = 1; f->shape == SHAPE_USTACK && i < size / sizeof(u64); i++) {
		u64 address = FRAME_VALUE(frame_address(data, i, 1));

		if (word_at(data, i) >> FRAME_KIND_SHIFT == FRAME_KIND_PYTHON)
			continue;
		ready &= usyms_ready(sink->usyms, pid, when, address) &&
			 (!has_lines || usyms_lines(sink->usyms, pid, when, address, NULL));
	}
	return ready;
}
