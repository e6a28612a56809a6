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
	int callee = at - 1;

	while (callee >= t->first[at] && !returns_error(&t->calls[callee], error))
		callee = call_before(t, callee);
	if (callee < t->first[at] || first_to_return(t, callee, error) == callee)
		return at;
	return error_narrow(t, callee, error);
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

	/* Follow the root's failure down to the call where it began. */
	t->origin = -1;
	t->is_origin_unsure = !t->count;
	for (int at = t->count - 1; at >= 0 && has_failed(&t->calls[at]);
	     at = null_follow(t, t->origin)) {
		s64 error = t->calls[at].result;
		int searched = error ? error_narrow(t, at, error) : at;

		t->origin = error ? first_to_return(t, searched, error) : at;
		for (int i = t->first[searched]; i < searched; i++)
			t->is_origin_unsure |= t->calls[i].kind >= CALL_UNFINISHED;
	}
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
	struct call_tree t;
	size_t start;

	call_tree_read(given, &t);
	text_puts(sink->out, sink_is_json(sink) ? "[" : "");
	start = sink->out->length;
	for (int at = t.count - 1; at >= 0; at--) {
		if (is_cause(&t, at)) {
			integer_show(sink, &type_function, t.calls[at].function);
			frame_end(sink);
		}
	}
	if (t.is_origin_unsure)
		text_puts(sink->out, sink_is_json(sink) ? "\"...\"," : "...;");
	sink->cut |= t.is_origin_unsure;
	frames_end(sink, start);
}

/* Prints the label and the call's result, if it has one. */
static void result_print(struct sink *sink, const char *label, const struct call_tree *t, int at)
{
	const struct call *call = &t->calls[at];

	if (call->kind == CALL_OF_VOID || call->kind == CALL_UNFINISHED || call->kind == CALL_GAP)
		return;
	text_puts(sink->out, label);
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

/* Prints a line for the call, and for each call beneath it. */
static void lines_print(struct sink *sink, const struct call_tree *t, int at)
{
	const struct call *call = &t->calls[at];
	struct text *out = sink->out;

	if (call->kind == CALL_UNFINISHED)
		text_printf(out, "%*s", DURATION_WIDTH, "-");
	else
		text_printf(out, "%*llu", DURATION_WIDTH, (u64)call->duration);
	text_printf(out, " %c %*s", is_cause(t, at) ? '>' : '|', 2 * call->depth, "");
	if (call->kind == CALL_GAP)
		text_printf(out, "... %lld not shown", call->result);
	else
		integer_show(sink, &type_function, call->function);
	result_print(sink, " = ", t, at);
	text_puts(out, call->kind == CALL_UNFINISHED ? " ... return not seen\n" : "\n");
	for (int callee = t->first[at]; callee < at; callee++)
		if (t->caller[callee] == at)
			lines_print(sink, t, callee);
}

static void object_print(struct sink *sink, const struct call_tree *t, int at)
{
	const struct call *call = &t->calls[at];
	struct text *out = sink->out;

	if (call->kind == CALL_GAP) {
		text_printf(out, "{\"not_shown\":%lld", call->result);
	} else {
		text_puts(out, "{\"function\":");
		integer_show(sink, &type_function, call->function);
	}
	if (call->kind == CALL_UNFINISHED)
		text_puts(out, ",\"duration\":null");
	else
		text_printf(out, ",\"duration\":%llu", (u64)call->duration);
	result_print(sink, ",\"result\":", t, at);
	text_puts(out, is_cause(t, at) ? ",\"cause\":true,\"calls\":[" : ",\"calls\":[");
	for (int callee = t->first[at]; callee < at; callee++) {
		if (t->caller[callee] != at)
			continue;
		object_print(sink, t, callee);
		/* The call just before this one is its last callee. */
		text_puts(out, callee < at - 1 ? "," : "");
	}
	text_puts(out, "]}");
}

void call_tree_print(struct sink *sink, struct bytes given)
{
	struct call_tree t;

	call_tree_read(given, &t);
	if (t.count)
		(sink_is_json(sink) ? object_print : lines_print)(sink, &t, t.count - 1);
	else if (sink_is_json(sink))
		text_puts(sink->out, "null");
	else
		text_printf(sink->out, "%*s | ... calls not followed\n", DURATION_WIDTH, "-");
}
