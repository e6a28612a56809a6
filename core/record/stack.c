// SPDX-License-Identifier: GPL-2.0-only
#include "record/stack.h"

static u64 word_at(const u8 *data, size_t i)
{
	u64 word;

	memcpy(&word, data + i * sizeof(word), sizeof(word));
	return word;
}

void address_name(const struct ksyms *k, u64 address, u64 slack, struct text *out)
{
	const struct ksym *symbol = ksyms_find(k, address);

	if (!symbol) {
		text_printf(out, "0x%llx", address);
		return;
	}
	text_puts(out, symbol->name);
	if (address - symbol->address > slack)
		text_printf(out, "+0x%llx", address - symbol->address);
}

void user_address_name(struct sink *sink, pid_t pid, u64 address)
{
	if (sink->usyms)
		usyms_name(sink->usyms, pid, sink->time_ns, address, &sink->scratch);
	else
		address_name(NULL, address, 0, &sink->scratch);
}

/* A caller's frame is a return address, which may be in the next function. */
static u64 frame_address(const u8 *data, size_t i, size_t leaf)
{
	return word_at(data, i) - (i > leaf);
}

static bool is_tracer_frame(const struct ksym *symbol)
{
	static const char *const prefixes[] = {
		"bpf_prog_",	 "bpf_trampoline_", "__bpf_trace_",
		"bpf_trace_run", "perf_trace_",	    "__traceiter_",
		"perf_syscall_", "arch_rethook_",   "ftrace_trampoline",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (skip_prefix(symbol->name, prefixes[i]))
			return true;
	return false;
}

static bool kernel_frame_name(struct sink *sink, u64 address, bool at_leaf)
{
	const struct ksym *symbol = ksyms_find(sink->ksyms, address);

	/* Our programs are younger than the symbols, and lie in no function. */
	if (at_leaf && sink->ksyms && (!symbol || !ksym_is_function(symbol)))
		return false;
	if (symbol && is_tracer_frame(symbol))
		return false;
	address_name(sink->ksyms, address, ~0ULL, &sink->scratch);
	return true;
}

void stack_print(struct sink *sink, enum shape shape, const u8 *data, size_t size, bool is_cut)
{
	size_t leaf = shape == SHAPE_USTACK, shown = is_cut;
	bool json = sink->style == STYLE_JSON;

	text_puts(sink->out, json ? "[" : "");
	if (is_cut)
		sink_word(sink, "...", strlen("..."));
	for (size_t i = size / sizeof(u64); i-- > leaf;) {
		u64 address = frame_address(data, i, leaf);

		sink->scratch.length = 0;
		if (shape == SHAPE_USTACK)
			user_address_name(sink, (pid_t)word_at(data, 0), address);
		else if (!kernel_frame_name(sink, address, i < 3))
			continue;
		if (shown++)
			text_putc(sink->out, json ? ',' : ';');
		sink_word(sink, sink->scratch.data, sink->scratch.length);
	}
	if (json)
		text_putc(sink->out, ']');
	else if (!shown)
		text_puts(sink->out, "\"\"");
}

bool stack_ready(struct usyms *usyms, const u8 *data, size_t size, u64 time_ns)
{
	bool ready = true;

	for (size_t i = 1; i < size / sizeof(u64); i++)
		ready &= usyms_ready(usyms, (pid_t)word_at(data, 0), time_ns,
				     frame_address(data, i, 1));
	return ready;
}
