// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <fnmatch.h>

#include "kernel/tracepoints.h"

int tracepoints_match(struct kernel *k, const char *systems, const char *names, struct text *out,
		      struct diag *d)
{
	struct text all __cleanup(text_free) = {}, dynamic __cleanup(text_free) = {};
	int dir = kernel_tracefs(k, d), ret = 0, count = 0;

	if (dir < 0)
		return dir;
	/* available_events lists just the events that have this file, and takes longer to read. */
	if (isalnum((u8)*systems) && isalnum((u8)*names) &&
	    !faccessat(dir, path_format("events/%s/%s/enable", systems, names), F_OK, 0))
		text_printf(&all, "%s:%s\n", systems, names);
	else
		ret = text_read_file(&all, dir, "available_events");
	if (ret)
		return diag_errno(d, ret, "cannot list the kernel's tracepoints");

	/* This leaves out ftrace's events, and those that dynamic_events has as KIND:SYSTEM/EVENT. */
	text_read_file(&dynamic, dir, "dynamic_events");
	for (char *name, *rest = all.data; (name = text_next_line(&rest));) {
		const char *system = strsep(&name, ":");

		if (!name || fnmatch(names, name, 0) || fnmatch(systems, system, 0) ||
		    streq(system, "ftrace") ||
		    strstr(text_string(&dynamic), path_format(":%s/%s ", system, name)))
			continue;
		text_printf(out, "%s:%s\n", system, name);
		count++;
	}
	return all.failed || out->failed ? diag_no_memory(d) : count;
}

static size_t token_length(const char *at)
{
	size_t length = 1;

	if (*at == '"') {
		while (at[length] && at[length] != '"')
			length += 1 + (at[length] == '\\' && at[length + 1]);
		return length + !!at[length];
	}
	while ((isalnum((u8)*at) || *at == '_') && (isalnum((u8)at[length]) || at[length] == '_'))
		length++;
	return length;
}

/* Prints an enumerator's value. A word with no capitals and with neighbours is part of a cast. */
static bool constant_print(struct kernel *k, const char *name, bool is_alone, struct text *out)
{
	bool is_negative;
	u64 value;

	if (!isalpha((u8)*name) && *name != '_')
		return false;
	if (!is_alone && !strpbrk(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
		return false;
	if (kernel_enumerator(k, NULL, name, &value, &is_negative))
		return false;
	text_printf(out, is_negative ? "%lld" : "%llu", value);
	return true;
}

/* libtraceevent gives up at "sizeof(struct NAME)". Prints its value, and returns its length. */
static size_t size_print(struct kernel *k, const char *at, struct text *out)
{
	char name[NAME_MAX + 1];
	int length = 0;
	struct ctype type;

	if (!skip_prefix(at, "sizeof(") ||
	    sscanf(at, "sizeof(struct %255[A-Za-z0-9_])%n", name, &length) != 1 || !length)
		return 0;
	type = kernel_struct(k, name);
	if (!type.id)
		return 0;
	text_printf(out, "%zu", ctype_size(type));
	return length;
}

/* Under clang, older kernels leave __user's attribute in a field's type. Returns its length. */
static size_t attribute_length(const char *at)
{
	const char *end = skip_prefix(at, " __attribute__(");

	for (int depth = 1; end && *end && *end != '\n'; end++) {
		depth += (*end == '(') - (*end == ')');
		if (!depth)
			return end + 1 - at;
	}
	return 0;
}

/* In its lists of { VALUE, "NAME" } the kernel leaves enums that only its compiler knew. */
static void constants_spell_out(struct kernel *k, const char *at, struct text *out)
{
	const char *list_item = NULL;

	hold_kernel(k);
	for (size_t length; *at; at += length) {
		char name[NAME_MAX] = "";

		length = attribute_length(at) ?: size_print(k, at, out);
		if (length)
			continue;
		length = token_length(at);
		if (*at == '{')
			list_item = at + 1 + strspn(at + 1, " ");
		else if (*at == ',' || *at == '}' || *at == ';')
			list_item = NULL;
		if (list_item && length < sizeof(name))
			memcpy(name, at, length);
		if (constant_print(k, name, at == list_item && at[length] == ',', out))
			continue;
		/* libtraceevent takes a tab for the end of a string. */
		for (size_t i = 0; i < length; i++)
			text_putc(out, (char)(*at == '"' && at[i] == '\t' ? ' ' : at[i]));
	}
	text_string(out);
}

static int format_parse(const struct text *format, const char *system, struct tep_event **out)
{
	/* libtraceevent's tokenizer keeps its place in global variables. */
	static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;
	struct tep_handle *tep = tep_alloc();

	if (!tep)
		return -ENOMEM;
	tep_set_long_size(tep, sizeof(long));
	*out = NULL;
	hold_mutex(&parser_lock);
	tep_set_loglevel(TEP_LOG_NONE);
	/* A print format that it cannot follow still leaves the fields. */
	tep_parse_format(tep, out, format->data, format->length, system);
	if (*out && (*out)->tep)
		return 0;
	tep_free(tep);
	return -EINVAL;
}

int tracepoint_load(struct kernel *k, const char *system, const char *name, struct tep_event **out,
		    struct diag *d)
{
	struct text raw __cleanup(text_free) = {}, format __cleanup(text_free) = {};
	int dir = kernel_tracefs(k, d);
	int ret;

	if (dir < 0)
		return dir;
	ret = text_read_file(&raw, dir, path_format("events/%s/%s/format", system, name));
	if (!ret) {
		constants_spell_out(k, raw.data, &format);
		ret = format.failed ? -ENOMEM : format_parse(&format, system, out);
	}
	return ret ? diag_errno(d, ret, "cannot read the format of %s:%s", system, name) : 0;
}

void tracepoint_free(struct tep_event *event)
{
	tep_free(event->tep);
}

int event_id(int tracefs_fd, const char *system, const char *name)
{
	struct text id __cleanup(text_free) = {};
	int ret = text_read_file(&id, tracefs_fd, path_format("events/%s/%s/id", system, name));

	return ret ?: (int)strtol(id.data, NULL, 10);
}

/* The kernel makes a system call's tracepoints from its prototype, so they differ from others. */
bool event_is_syscall(const struct tep_event *event)
{
	return streq(event->system, "syscalls");
}

bool event_gives_field(const struct tep_format_field *field)
{
	return !event_is_syscall(field->event) || !(field->flags & TEP_FIELD_IS_DYNAMIC);
}

struct ctype declared_type_find(struct kernel *k, const char *declared)
{
	const char *name = skip_prefix(declared, "const ") ?: declared;
	const char *width = skip_prefix(name, "unsigned ");
	struct ctype found = {};

	/* BTF has gcc's spelling of an integer type, such as "long unsigned int". */
	if (!fnmatch("@(*long|*short|unsigned)", name, FNM_EXTMATCH))
		found = kernel_scalar(k, path_format(width ? "%s unsigned int" : "%s int",
						     width ?: name));
	/* A kernel that clang has built uses the usual spelling. */
	return found.btf ? found : kernel_scalar(k, name);
}
