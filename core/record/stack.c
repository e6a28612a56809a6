// SPDX-License-Identifier: GPL-2.0-only
#include "process/demangle.h"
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

	sink->fleeting |= name.is_fleeting;
	if (!name.symbol) {
		text_printf(&sink->scratch, "0x%llx", address);
		return;
	}
	text_puts(&sink->scratch, name.symbol->name);
	if (address - name.symbol->address > slack)
		text_printf(&sink->scratch, "+0x%llx", address - name.symbol->address);
}

void user_address_name(struct sink *sink, pid_t pid, u64 address)
{
	if (sink->usyms)
		usyms_name(sink->usyms, pid, sink->when, address, &sink->scratch);
	else
		text_printf(&sink->scratch, "0x%llx", address);
}

/* A caller's frame is a return address, which may be in the next function. */
static u64 frame_address(const u8 *data, size_t i, size_t leaf)
{
	return word_at(data, i) - (i > leaf);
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

static bool kernel_frame_name(struct sink *sink, u64 address, bool at_leaf)
{
	struct kname name = ksyms_find_during(sink->ksyms, address, sink->when);
	bool is_function = name.symbol && ksym_is_function(name.symbol);

	/* Our programs are younger than the symbols, and lie in no function. */
	if (at_leaf && sink->ksyms && !is_function && !name.is_fleeting)
		return false;
	if (name.symbol && is_tracer_frame(name.symbol))
		return false;
	if (name.symbol)
		text_puts(&sink->scratch, name.symbol->name);
	else
		text_printf(&sink->scratch, "0x%llx", address);
	return true;
}

void stack_print(struct sink *sink, const struct field *f, const u8 *data, size_t size, bool is_cut)
{
	size_t leaf = f->shape == SHAPE_USTACK, shown = is_cut;
	bool json = sink->style == STYLE_JSON;

	text_puts(sink->out, json ? "[" : "");
	if (is_cut)
		sink_word(sink, "...", strlen("..."));
	for (size_t i = size / sizeof(u64); i-- > leaf;) {
		u64 address = frame_address(data, i, leaf);

		sink->scratch.length = 0;
		if (f->shape == SHAPE_USTACK)
			user_address_name(sink, (pid_t)word_at(data, 0), address);
		else if (!kernel_frame_name(sink, address, i < 3))
			continue;
		if (f->demangles)
			demangle_in_place(&sink->scratch);
		if (shown++)
			text_putc(sink->out, json ? ',' : ';');
		sink_word(sink, sink->scratch.data, sink->scratch.length);
	}
	if (json)
		text_putc(sink->out, ']');
	else if (!shown)
		text_puts(sink->out, "\"\"");
}

bool stack_ready(struct usyms *usyms, const u8 *data, size_t size, struct period when)
{
	bool ready = true;

	for (size_t i = 1; i < size / sizeof(u64); i++)
		ready &= usyms_ready(usyms, (pid_t)word_at(data, 0), when,
				     frame_address(data, i, 1));
	return ready;
}
