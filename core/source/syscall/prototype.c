// SPDX-License-Identifier: GPL-2.0-only
/*
 * Lists the system calls: those that the headers knew, and those that are newer.
 * Finds a call's parameters, whose names and C types are those of its tracepoint. How one is shown
 * follows from these unless a rule says more, so a call that is newer than the rules shows too.
 */
#include <dirent.h>
#include <fnmatch.h>

#include "bpf/programs.h"
#include "source/syscall/internal.h"

#define DESCRIPTOR_NAMES "@(*fd|fd_*|fdin|fdout|fildes)"
/* mmap2 takes its offset in units of this many bits. */
#define PAGE_BITS 12

/* These calls have a function of another name in the kernel, on some processor. */
static const char *const events[][2] = {
	{ "fstat", "newfstat" },	 { "lstat", "newlstat" },
	{ "sendfile", "sendfile64" },	 { "stat", "newstat" },
	{ "umount2", "umount" },	 { "uname", "newuname" },
#ifdef __aarch64__
	{ "fadvise64", "fadvise64_64" }, { "personality", "arm64_personality" },
#endif
};

static const struct decoder as_descriptor = { "fd", SLOT_FILE, SLOT_FILE_LAST - SLOT_FILE, 0 };
static const struct decoder as_text = { "string", SLOT_TEXT, SLOT_TEXT_LAST - SLOT_TEXT, 0 };
static const struct decoder as_data = { "bytes", SLOT_DATA, 0, MEASURE_NEXT_ARGUMENT };
static const struct decoder as_link = { "bytes", SLOT_LINK, 0, MEASURE_NEXT_ARGUMENT };
static const struct decoder as_address = { "sockaddr", SLOT_STRUCT, 0, MEASURE_NEXT_ARGUMENT };
static const struct decoder as_address_out = { "sockaddr", SLOT_STRUCT, 0, MEASURE_BEHIND_NEXT };
static const struct decoder as_timespec = { "timespec", SLOT_STRUCT, 0, MEASURE_CONSTANT };
static const struct decoder as_timeval = { NULL, SLOT_STRUCT, 0, MEASURE_CONSTANT };
static const struct decoder as_argv = { "argv", SLOT_ARGV, 0, 0 };

/* A rule that gives only its arguments leaves them numbers of their C types. */
struct display_rule {
	const char *arguments; /* each is CALL:POSITION, counted from 1 */
	const struct decoder *decoder;
	enum fill_time when; /* if not FILLED_AT_ENTRY */
	const struct name_set *set;
	const char *type;
};

/* record/flags.c says which arguments are flags or constants. */
static const struct display_rule rules[] = {
	{ "write:2 pwrite64:2 sendto:2 mq_timedsend:2", .decoder = &as_data },
	{ "read:2 pread64:2 recvfrom:2 mq_timedreceive:2", &as_data, .when = FILLED_AT_RETURN },
	{ "setxattr:3 lsetxattr:3 fsetxattr:3", .decoder = &as_data },
	{ "getxattr:3 lgetxattr:3 fgetxattr:3 getrandom:1", &as_data, .when = FILLED_AT_RETURN },
	{ "listxattr:2 llistxattr:2 flistxattr:2", &as_data, .when = FILLED_AT_RETURN },
	{ "sethostname:1 setdomainname:1", .decoder = &as_link },
	{ "readlink:2 readlinkat:3", &as_link, .when = FILLED_AT_RETURN },
	{ "getcwd:1", &as_text, .when = FILLED_AT_RETURN },
	{ "mount:1 mount:2 mount:3 umount2:1 utime:1 utimes:1", .decoder = &as_text },
	{ "execveat:2", &as_text, .when = FILLED_AT_ENTRY_ONLY },
	{ "execve:2 execveat:3", .decoder = &as_argv },
	{ "nanosleep:1 ppoll:3 pselect6:5 recvmmsg:5", .decoder = &as_timespec },
	{ "io_getevents:5 io_pgetevents:5", .decoder = &as_timespec },
	{ "clock_gettime:2 clock_getres:2 sched_rr_get_interval:2", &as_timespec,
	  .when = FILLED_AT_RETURN },
	{ "select:5 settimeofday:1", .decoder = &as_timeval },
	{ "gettimeofday:1", &as_timeval, .when = FILLED_AT_RETURN },

	/* These are not what their names or types suggest. */
	{ .arguments = "close_range:1 close_range:2 pidfd_getfd:2 futex:4" },
	{ "rseq:4", .type = "x32" },
	{ "ioctl:2", .set = &name_sets[NAMES_IOCTL], .type = "x32" },
	{ "umask:1", .type = "octal" },
	{ "mmap:6 getcwd:2", .type = "u64" },
};

/* The first default applies whose globs match the C type, the name and the next one's type. */
static const struct {
	const char *type, *name, *next_type;
	struct display_rule rule;
} defaults[] = {
	{ "const char [*]", "*", "*", { .decoder = &as_text } },
	{ "struct sockaddr [*]", "*", "int", { .decoder = &as_address } },
	{ "struct sockaddr [*]", "*", "int [*]", { .decoder = &as_address_out, FILLED_AT_RETURN } },
	{ "const struct __kernel_timespec [*]", "*", "*", { .decoder = &as_timespec } },
	{ "*[*]*", "*", "*", { .type = "x64" } },
	{ "*", DESCRIPTOR_NAMES, "*", { .decoder = &as_descriptor, FILLED_AT_ENTRY_ONLY } },
	{ "int", "sig", "*", { .type = "signal" } },
	{ "umode_t", "*", "*", { .type = "octal" } },
	{ "*clockid_t", "*", "*", { .set = &name_sets[NAMES_CLOCK] } },
	{ "unsigned long", "*@(len|size|count|nr_)*", "*", { .type = "u64" } },
	{ "@(unsigned long|*64)", "*", "*", { .type = "x64" } },
	{ "*", "*@(flag|mask)*", "*", { .type = "x32" } },
};

static struct display_rule rule_find(const char *argument, const struct tep_format_field *f)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (word_is_in(argument, rules[i].arguments))
			return rules[i];
	for (const struct name_set *set = name_sets; set->arguments; set++)
		if (word_is_in(argument, set->arguments))
			return (struct display_rule){ .set = set };
	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++)
		if (!fnmatch(defaults[i].type, f->type, FNM_EXTMATCH) &&
		    !fnmatch(defaults[i].name, f->name, FNM_EXTMATCH) &&
		    !fnmatch(defaults[i].next_type, f->next ? f->next->type : "", 0))
			return defaults[i].rule;
	return (struct display_rule){};
}

static struct parameter parameter_of(struct kernel *kernel, const char *declared,
				     const struct display_rule *rule)
{
	struct ctype ctype = declared_type_find(kernel, declared);
	const struct type *type = type_hex(sizeof(u64));
	struct parameter p = { .fill_time = rule->when ?: FILLED_AT_ENTRY };

	if (btf_is_int(ctype_bare(ctype)))
		type = type_decimal(ctype_size(ctype), ctype_is_signed(ctype)) ?: type;
	else if (strstr(declared, "enum ") || rule->set)
		type = type_decimal(sizeof(int), true);
	if (rule->decoder == &as_descriptor)
		type = type_decimal(sizeof(int), true);
	p.word = field_of_type(rule->type ? type_find(rule->type) : type, type->size);
	p.word.names = rule->set ? &rule->set->names : NULL;
	p.is_64_bits = word_is_in(declared, "loff_t u64 __u64");
	return p;
}

int prototype_find(struct resolver *r, const char *name, struct prototype *out)
{
	static const char *const numbered[] = { "arg1", "arg2", "arg3", "arg4", "arg5", "arg6" };
	const char *kernel_name = name;
	u8 taken[SLOTS] = {}; /* for the first slot of each kind, how many are in use */
	struct tep_event *event;
	int ret;

	*out = (struct prototype){ .name = name };
	if (word_is_in(name, "exit exit_group rt_sigreturn sigreturn"))
		out->flags = ROW_NEVER_RETURNS;
	else if (word_is_in(name, "execve execveat"))
		out->flags = ROW_EXECS;

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (streq(name, events[i][0]))
			kernel_name = events[i][1];
	kernel_name = path_format("sys_enter_%s", kernel_name);
	ret = tracepoint_load(r->kernel, "syscalls", kernel_name, &event, r->d);
	for (; ret == -ENOENT && out->count < SYSCALL_ARGUMENTS; out->count++) {
		out->parameters[out->count].word = field_of_type(type_hex(sizeof(u64)), 0);
		out->parameters[out->count].word.name = numbered[out->count];
	}
	if (ret)
		return ret == -ENOENT ? 0 : ret;

	hold_kernel(r->kernel);
	for (const struct tep_format_field *f = event->format.fields; f; f = f->next) {
		struct parameter *parameter = &out->parameters[out->count];
		struct display_rule rule;

		if (streq(f->name, "__syscall_nr") || !event_gives_field(f) ||
		    out->count == SYSCALL_ARGUMENTS)
			continue;
		rule = rule_find(path_format("%s:%zu", name, ++out->count), f);
		*parameter = parameter_of(r->kernel, f->type, &rule);
		parameter->word.name = arena_strdup(r->arena, f->name);
		/* An argument for which no slot is left stays a word. */
		if (rule.decoder && taken[rule.decoder->first] <= rule.decoder->more) {
			parameter->decoder = rule.decoder;
			parameter->slot = rule.decoder->first + taken[rule.decoder->first]++;
		}
	}
	tracepoint_free(event);
	return r->arena->failed ? diag_no_memory(r->d) : 0;
}

/*
 * A kprobe spares all other calls, but costs its own more than a tracepoint, and has room for only
 * so many at once. So these calls are rare and short. Each has one number for 32-bit processes.
 */
static const char rare_calls[] =
	"execve execveat kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal "
	"sync syncfs fsync fdatasync msync sync_file_range mkdir mkdirat rmdir unlink unlinkat "
	"rename renameat renameat2 link linkat symlink symlinkat chmod fchmod fchmodat fchownat "
	"chdir fchdir chroot mount unshare setns ptrace init_module finit_module delete_module";

static bool function_add(struct resolver *r, const char *prefix, const char *call,
			 struct call_hook *hook)
{
	const char *name = arena_printf(r->arena, "%s%s", prefix, call);
	struct site *site = name && kernel_function_id(r->kernel, name) ?
				    arena_push(r->arena, hook->functions, hook->count) :
				    NULL;

	return site && (site->name = name);
}

bool prototype_functions_add(struct resolver *r, const struct prototype *p, struct call_hook *hook)
{
	static const char *const prefixes_32[] = { ARCH_SYSCALL_PREFIXES_32 };

	/* A call with no arguments has one function for both kinds of process. */
	if (!word_is_in(p->name, rare_calls) ||
	    !function_add(r, p->count ? ARCH_SYSCALL_PREFIX : "__do_sys_", p->name, hook))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes_32); i++)
		if (!p->count || syscall_number(ABI_32_BITS, p->name) < 0 ||
		    function_add(r, prefixes_32[i], p->name, hook))
			return true;
	return false;
}

size_t words_fill(const struct prototype *p, const struct syscall_32 *how,
		  struct word_recipe *words)
{
	size_t used = 0;

	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++) {
		const struct parameter *parameter = &p->parameters[i];
		struct word_recipe *w = &words[i];

		*w = (struct word_recipe){ ZERO_REGISTER, ZERO_REGISTER, 0, 0 };
		if (i >= p->count ||
		    (how->order && (i >= strlen(how->order) || how->order[i] == '-')))
			continue;
		w->low = how->order ? (size_t)(how->order[i] - '0') : min(used, ZERO_REGISTER);
		used++;
		if (parameter->is_64_bits || (how->paired >> i & 1)) {
			w->high = min(used, ZERO_REGISTER);
			used++;
		} else if (how->in_pages >> i & 1) {
			w->left = PAGE_BITS;
		} else if (parameter->word.is_signed && parameter->word.size == sizeof(u64)) {
			w->left = w->right = 32;
		}
	}
	return min(used, SYSCALL_ARGUMENTS);
}

/* Adds an unknown call under the number that the struct syscall_metadata of its tracepoints has. */
static void newer_add(struct resolver *r, const char *name, struct catalog *out)
{
	int at, number;

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (streq(name, events[i][1]))
			return;
	if (syscall_number(ABI_NATIVE, name) >= 0 || strlen(name) > LIMIT_SITE_NAME)
		return;
	at = kernel_offset(r->kernel, "syscall_metadata", "syscall_nr", &(struct diag){});
	number = at < 0 ? -1 : kernel_int_peek(path_format("__syscall_meta__%s", name), at);
	if (number > 0 && number < SYSCALL_NUMBERS - 1 && !out->by_number[ABI_NATIVE][number])
		out->by_number[ABI_NATIVE][number] = arena_strdup(r->arena, name);
}

static int newer_find(struct resolver *r, struct catalog *out)
{
	bool wants_all = globs_match(r->def->target, UNKNOWN_CALL);
	int tracefs = kernel_tracefs(r->kernel, r->d), count;
	struct dirent **entries;

	if (tracefs < 0)
		return tracefs;
	count = scandirat(tracefs, "events/syscalls", &entries, NULL, NULL);
	if (count < 0 && errno == ENOENT)
		return remark_add(r, "note arguments have no names without CONFIG_FTRACE_SYSCALLS");
	if (count < 0)
		return diag_errno(r->d, errno, "cannot list the kernel's system calls");
	for (int i = 0; i < count; i++) {
		const char *name = skip_prefix(entries[i]->d_name, "sys_enter_");

		if (name && (wants_all || globs_match(r->def->target, name)))
			newer_add(r, name, out);
		free(entries[i]);
	}
	free(entries);
	return 0;
}

static int by_name(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

int catalog_read(struct resolver *r, struct catalog *out)
{
	const char **names = out->names;
	size_t count = 0;

	if (newer_find(r, out))
		return diag_code(r->d);
	for (int number = 0; number < SYSCALL_NUMBERS; number++) {
		const char *found[ABIS] = {
			[ABI_NATIVE] = syscall_name(ABI_NATIVE, number) ?:
					       out->by_number[ABI_NATIVE][number],
			[ABI_32_BITS] = syscall_32_find(ABI_32_BITS, number).name,
			[ABI_SOCKETCALL] = syscall_32_find(ABI_SOCKETCALL, number).name,
		};
		const char *common = number >= SYSCALL_FIRST_COMMON ? found[ABI_NATIVE] : NULL;

		out->by_number[ABI_NATIVE][number] = found[ABI_NATIVE] ?: UNKNOWN_CALL;
		out->by_number[ABI_32_BITS][number] = found[ABI_32_BITS] ?: common ?: UNKNOWN_CALL;
		out->by_number[ABI_SOCKETCALL][number] = found[ABI_SOCKETCALL] ?: "socketcall";
		for (int abi = 0; abi < ABIS; abi++)
			if (found[abi])
				names[count++] = found[abi];
	}
	/* There is room for this, since the last number has no name. */
	names[count++] = UNKNOWN_CALL;
	qsort(names, count, sizeof(*names), by_name);
	for (size_t i = 0; i < count; i++)
		if (!i || !streq(names[i], names[out->count - 1]))
			names[out->count++] = names[i];
	return r->arena->failed ? diag_no_memory(r->d) : 0;
}
