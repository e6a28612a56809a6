// SPDX-License-Identifier: GPL-2.0-only
#include "process/demangle.h"
#include "process/dwarf/lines.h"
#include "process/python_names.h"
#include "record/record.h"

static u64 word_at(struct bytes stack, size_t i)
{
	u64 word;

	memcpy(&word, stack.data + i * sizeof(word), sizeof(word));
	return word;
}

/* Appends the symbol's name, or the address if there is no symbol. */
static void ksym_print(const struct ksym *symbol, u64 address, bool has_offset, struct text *out)
{
	if (!symbol)
		text_printf(out, "0x%llx", address);
	else if (has_offset)
		text_printf(out, "%s+0x%llx", symbol->name, address - symbol->address);
	else
		text_puts(out, symbol->name);
}

void address_name(struct sink *sink, u64 address, u64 slack)
{
	struct kname name = ksyms_find_during(sink->ksyms, address, sink->when);

	sink->depends_on_time |= name.depends_on_time;
	ksym_print(name.symbol, address, name.symbol && address - name.symbol->address > slack,
		   &sink->scratch);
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
static u64 frame_address(struct bytes stack, size_t i, size_t leaf)
{
	u64 word = word_at(stack, i);

	return word - (i > leaf && word >> FRAME_KIND_SHIFT != FRAME_KIND_PYTHON);
}

static bool is_tracer_frame(const struct ksym *symbol)
{
	static const char *const prefixes[] = {
		"bpf_prog_",	     "bpf_trampoline_",	       "__bpf_trace_",	"bpf_trace_run",
		"perf_trace_",	     "__traceiter_",	       "perf_syscall_", "arch_rethook_",
		"ftrace_trampoline", "__kretprobe_trampoline",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (*symbol->name == *prefixes[i] && skip_prefix(symbol->name, prefixes[i]))
			return true;
	return false;
}

void frame_end(struct sink *sink)
{
	text_putc(sink->out, sink_is_json(sink) ? ',' : ';');
}

void frames_end(struct sink *sink, size_t start)
{
	if (sink->out->length > start)
		sink->out->length--;
	else if (!sink_is_json(sink))
		text_puts(sink->out, "\"\"");
	if (sink_is_json(sink))
		text_putc(sink->out, ']');
}

static void frame_word_print(struct sink *sink, const struct field *f)
{
	if (f->demangles)
		demangle_in_place(&sink->scratch);
	sink_word_end(sink);
	frame_end(sink);
}

/* With lines, the scratch text has a NUL before each function that is inlined in the frame. */
static void frame_name_print(struct sink *sink, const struct field *f)
{
	struct text frames __cleanup(text_free) = {};

	if (f->frame_style != FRAME_LINE) {
		frame_word_print(sink, f);
		return;
	}
	text_add(&frames, sink->scratch.data, sink->scratch.length);
	for (const char *all = text_string(&frames), *at = all; at < all + frames.length;
	     at += strlen(at) + 1) {
		text_puts(sink_word_begin(sink), at);
		frame_word_print(sink, f);
	}
	sink->out->failed |= frames.failed;
}

void caller_print(struct sink *sink, const struct field *f, u64 address)
{
	struct kname name = ksyms_find_during(sink->ksyms, address - 1, sink->when);
	struct text *word = sink_word_begin(sink);

	sink->depends_on_time |= name.depends_on_time;
	if (f->type->flags & TYPE_USER_SYMBOL)
		user_address_name(sink, sink->pid, address - 1, FRAME_RETURN_OFFSET);
	else
		ksym_print(name.symbol, address, true, word);
	if (f->demangles)
		demangle_in_place(word);
	sink_word_end(sink);
}

static void kernel_frame_print(struct sink *sink, const struct field *f, struct bytes stack,
			       size_t i)
{
	u64 address = frame_address(stack, i, 0);
	struct kname name = ksyms_find_during(sink->ksyms, address, sink->when);
	bool has_offset = f->frame_style == FRAME_OFFSET;
	bool is_function = name.symbol && ksym_is_function(name.symbol);
	/* Our programs were loaded after the symbols were read, so lie in no function. */
	bool is_our_program = i < 3 && sink->ksyms && !is_function && !name.depends_on_time;

	if (is_our_program || (name.symbol && is_tracer_frame(name.symbol)))
		return;
	ksym_print(name.symbol, has_offset ? word_at(stack, i) : address, has_offset,
		   sink_word_begin(sink));
	if (f->frame_style == FRAME_LINE) {
		if (sink->loads_names &&
		    !kernel_lines_print(sink->ksyms, sink->when, address, NULL))
			lines_load();
		kernel_lines_print(sink->ksyms, sink->when, address, &sink->scratch);
	}
	frame_name_print(sink, f);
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

static void user_frame_print(struct sink *sink, const struct field *f, pid_t pid, u64 word,
			     enum frame_style style)
{
	struct text *name = sink_word_begin(sink);

	switch (word >> FRAME_KIND_SHIFT) {
	case FRAME_KIND_GAP:
		text_puts(name, "...");
		break;
	case FRAME_KIND_PYTHON:
		text_puts(name, "py:");
		if (!python_name_print(FRAME_VALUE(word), name)) {
			text_puts(name, "(unknown)");
			sink->depends_on_time = true;
		}
		/* Nothing is inlined in Python's frames, and their names may have a NUL. */
		frame_word_print(sink, f);
		return;
	case FRAME_KIND_INTERPRETER:
		user_address_name(sink, pid, FRAME_VALUE(word), FRAME_NAME);
		if (is_call_machinery(text_string(name)))
			return;
		name->length = 0;
		user_address_name(sink, pid, FRAME_VALUE(word), style);
		break;
	default:
		user_address_name(sink, pid, word, style);
	}
	if (name->length)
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

void stack_print(struct sink *sink, const struct field *f, struct bytes stack, bool is_cut)
{
	size_t count = stack.size / sizeof(u64), start;
	bool is_user = f->shape == SHAPE_USTACK && count;
	bool remembers = is_user && sink->known && sink->style == STYLE_KEY;
	/* A user stack's first word is the process's id. */
	pid_t pid = is_user ? (pid_t)word_at(stack, 0) : 0;
	u64 changed_ns = remembers ? usyms_changed_at(sink->usyms, pid, sink->when.from_ns) : 0;

	text_puts(sink->out, sink_is_json(sink) ? "[" : "");
	start = sink->out->length;
	if (is_cut)
		text_puts(sink->out, sink_is_json(sink) ? "\"...\"," : "...;");
	for (size_t i = count; i-- > is_user;) {
		bool is_return = f->frame_style == FRAME_OFFSET && i > 1;
		enum frame_style style = is_return ? FRAME_RETURN_OFFSET : f->frame_style;

		if (!is_user)
			kernel_frame_print(sink, f, stack, i);
		else if (remembers)
			known_frame_print(sink, f, pid, changed_ns, frame_address(stack, i, 1),
					  style);
		else
			user_frame_print(sink, f, pid, frame_address(stack, i, 1), style);
	}
	frames_end(sink, start);
}

bool stack_ready(const struct sink *sink, const struct field *f, struct bytes stack,
		 struct period when)
{
	bool has_lines = f->frame_style == FRAME_LINE, ready = true;
	size_t count = stack.size / sizeof(u64);

	for (size_t i = 0; has_lines && f->shape == SHAPE_KSTACK && i < count; i++)
		ready &= kernel_lines_print(sink->ksyms, when, frame_address(stack, i, 0), NULL);
	for (size_t i = 1; f->shape == SHAPE_USTACK && i < count; i++) {
		u64 address = FRAME_VALUE(frame_address(stack, i, 1));
		pid_t pid = (pid_t)word_at(stack, 0);

		if (word_at(stack, i) >> FRAME_KIND_SHIFT != FRAME_KIND_PYTHON)
			ready &= usyms_ready(sink->usyms, pid, when, address) &&
				 (!has_lines || usyms_lines(sink->usyms, pid, when, address, NULL));
	}
	return ready;
}
