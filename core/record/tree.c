// SPDX-License-Identifier: GPL-2.0-only
#include "record/tree.h"

#define DURATION_WIDTH 12

/* Returns the call before this one and all beneath it: its previous sibling, if it has one. */
static int call_before(const struct call_tree *t, int at)
{
	return t->first[at] - 1;
}

static bool is_null(const struct call *call)
{
	return call->kind == CALL_OF_POINTER && !call->result;
}

static bool has_failed(const struct call *call)
{
	return is_null(call) || call_is_error(call->kind, call->result);
}

/* Tells whether the call returns that error, even in an unsigned type, as do_mmap() does. */
static bool returns_error(const struct call *call, s64 error)
{
	if (call->kind == CALL_OF_UNKNOWN)
		return (s32)call->result == error;
	if (call->kind == CALL_OF_UNSIGNED)
		return call->result == error && error != -1;
	return call_is_error(call->kind, call->result) && call->result == error;
}

/* Returns the first call, among this one and all beneath it, that returned the error. */
static int first_to_return(const struct call_tree *t, int at, s64 error)
{
	int first = t->first[at];

	while (first < at && !returns_error(&t->calls[first], error))
		first++;
	return first;
}

/*
 * Returns the call beneath which to search for an error's origin. An earlier callee's error may
 * have been handled, so the last callee to return it is followed. But if none of its own callees
 * returned it, it may have found it stored by an earlier sibling, as iomap does.
 */
static int error_narrow(const struct call_tree *t, int at, s64 error)
{
	for (int callee = at - 1; callee >= t->first[at]; callee = call_before(t, callee)) {
		if (!returns_error(&t->calls[callee], error))
			continue;
		return first_to_return(t, callee, error) < callee ? error_narrow(t, callee, error) :
								    at;
	}
	return at;
}

/* A null pointer is common, so it explains a failure only as the last result before that. */
static int null_follow(const struct call_tree *t, int at)
{
	for (int callee = at - 1; callee >= t->first[at]; callee = call_before(t, callee)) {
		const struct call *call = &t->calls[callee];
		bool explains = is_null(call) || (is_null(&t->calls[at]) && has_failed(call));

		if (call->kind != CALL_OF_VOID)
			return explains ? callee : -1;
	}
	return -1;
}

static void origin_find(struct call_tree *t)
{
	int at = t->count - 1;

	while (at >= 0 && has_failed(&t->calls[at])) {
		s64 error = t->calls[at].result;
		int searched = error ? error_narrow(t, at, error) : at;

		t->origin = error ? first_to_return(t, searched, error) : at;
		for (int i = t->first[searched]; i < searched; i++)
			t->is_origin_unsure |= t->calls[i].kind >= CALL_UNFINISHED;
		at = null_follow(t, t->origin);
	}
}

void call_tree_read(struct bytes given, struct call_tree *t)
{
	t->count = (int)min(given.size / sizeof(struct call), LIMIT_TREE_CALLS);
	memcpy(t->calls, given.data, t->count * sizeof(struct call));
	for (int at = 0; at < t->count; at++) {
		struct call *call = &t->calls[at];
		int callee = at - 1;

		for (; callee >= 0 && t->calls[callee].depth > call->depth;
		     callee = call_before(t, callee)) {
			t->caller[callee] = (short)at;
			if (call->kind == CALL_UNFINISHED)
				call->duration += t->calls[callee].duration;
		}
		t->first[at] = (short)(callee + 1);
		t->caller[at] = -1;
	}
	t->origin = -1;
	t->is_origin_unsure = !t->count;
	origin_find(t);
}

u64 call_own_time(const struct call_tree *t, int at)
{
	u64 own = t->calls[at].duration;

	for (int callee = at - 1; callee >= t->first[at]; callee = call_before(t, callee))
		if (t->calls[callee].kind != CALL_GAP)
			own -= min(own, (u64)t->calls[callee].duration);
	return own;
}

static bool is_cause(const struct call_tree *t, int at)
{
	return t->origin >= t->first[at] && t->origin <= at;
}

static void integer_show(struct sink *sink, const struct type *type, u64 value)
{
	const struct field f = field_of_type(type, sizeof(value));

	type->print(sink, &f, value);
}

void cause_print(struct sink *sink, struct bytes given)
{
	const char *separator = sink_is_json(sink) ? "," : ";";
	struct call_tree t;
	int shown = 0;

	call_tree_read(given, &t);
	text_puts(sink->out, sink_is_json(sink) ? "[" : "");
	for (int at = t.count - 1; at >= 0; at--) {
		if (!is_cause(&t, at))
			continue;
		text_puts(sink->out, shown++ ? separator : "");
		integer_show(sink, &type_function, t.calls[at].function);
	}
	if (t.is_origin_unsure) {
		text_puts(sink->out, shown++ ? separator : "");
		sink_word(sink, "...", strlen("..."));
		sink->cut = true;
	}
	if (sink_is_json(sink))
		text_putc(sink->out, ']');
	else if (!shown)
		text_puts(sink->out, "\"\"");
}

static void result_print(struct sink *sink, const struct call_tree *t, int at)
{
	const struct call *call = &t->calls[at];

	if (is_cause(t, at) && !is_null(call) && returns_error(call, t->calls[t->count - 1].result))
		integer_show(sink, type_find("errno"), (s32)call->result);
	else if (call->kind == CALL_OF_UNKNOWN)
		sink_word(sink, "?", 1);
	else if (call->kind == CALL_OF_BOOL)
		text_puts(sink->out, call->result ? "true" : "false");
	else if (call->kind == CALL_OF_POINTER)
		integer_show(sink, &type_error_pointer, call->result);
	else if (call->kind == CALL_OF_SIGNED)
		integer_show(sink, type_find("errno"), call->result);
	else
		sink_number(sink, call->result, call->kind == CALL_OF_NARROW);
}

static void line_print(struct sink *sink, const struct call_tree *t, int at)
{
	const struct call *call = &t->calls[at];
	struct text *out = sink->out;

	if (call->kind == CALL_UNFINISHED)
		text_printf(out, "%*s", DURATION_WIDTH, "-");
	else
		text_printf(out, "%*llu", DURATION_WIDTH, (u64)call->duration);
	text_printf(out, " %c %*s", is_cause(t, at) ? '>' : '|', 2 * call->depth, "");
	if (call->kind == CALL_GAP) {
		text_printf(out, "... %lld not shown\n", call->result);
		return;
	}
	integer_show(sink, &type_function, call->function);
	if (call->kind == CALL_UNFINISHED) {
		text_puts(out, " ... return not seen");
	} else if (call->kind != CALL_OF_VOID) {
		text_puts(out, " = ");
		result_print(sink, t, at);
	}
	text_putc(out, '\n');
}

/* Prints the members of a call's JSON object, up to its list of calls. */
static void members_print(struct sink *sink, const struct call_tree *t, int at)
{
	const struct call *call = &t->calls[at];
	struct text *out = sink->out;

	if (call->kind == CALL_GAP) {
		text_printf(out, "\"not_shown\":%lld", call->result);
	} else {
		text_puts(out, "\"function\":");
		integer_show(sink, &type_function, call->function);
	}
	if (call->kind == CALL_UNFINISHED)
		text_puts(out, ",\"duration\":null");
	else
		text_printf(out, ",\"duration\":%llu", (u64)call->duration);
	if (call->kind != CALL_OF_VOID && call->kind < CALL_UNFINISHED) {
		text_puts(out, ",\"result\":");
		result_print(sink, t, at);
	}
	text_puts(out, is_cause(t, at) ? ",\"cause\":true" : "");
}

static void call_print(struct sink *sink, const struct call_tree *t, int at)
{
	bool json = sink_is_json(sink);
	int shown = 0;

	if (json) {
		text_putc(sink->out, '{');
		members_print(sink, t, at);
		text_puts(sink->out, ",\"calls\":[");
	} else {
		line_print(sink, t, at);
	}
	for (int callee = t->first[at]; callee < at; callee++) {
		if (t->caller[callee] != at)
			continue;
		text_puts(sink->out, json && shown++ ? "," : "");
		call_print(sink, t, callee);
	}
	text_puts(sink->out, json ? "]}" : "");
}

void call_tree_print(struct sink *sink, const struct call_tree *t)
{
	if (t->count)
		call_print(sink, t, t->count - 1);
	else if (sink_is_json(sink))
		text_puts(sink->out, "null");
	else
		text_printf(sink->out, "%*s | ... calls not followed\n", DURATION_WIDTH, "-");
}
