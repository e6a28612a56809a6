// SPDX-License-Identifier: GPL-2.0-only
#include <grp.h>

#include "base/escape.h"
#include "base/number.h"
#include "base/suggest.h"
#include "bpf/state.h"
#include "options.h"
#include "process/debug.h"

#define RING_MAX (1ULL << 30)
#define HISTORY_MAX (64ULL << 30)
#define MEMORY_MAX (65536ULL << 30)

struct option {
	const char *name;
	int (*set)(struct options *o, char *value, struct diag *d);
	const char *value; /* as the usage shows it; NULL if it takes none */
	const char *meaning;
};

static int transport_set(struct options *o, char *value, struct diag *d)
{
	static const char *const names[] = { "auto", "module", "ringbuf" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (streq(value, names[i])) {
			o->settings.transport = i;
			return 0;
		}
	}
	return diag_fail(d, EINVAL, 0, "\"%s\" is not a transport; try auto, module or ringbuf",
			 value);
}

static int size_set(const char *name, const char *value, u64 most, size_t *out, struct diag *d)
{
	u64 size;

	if (!number_parse_size(value, &size) || !size)
		return diag_fail(d, EINVAL, 0, "%s: \"%s\" is not a size; try 64k or 4m", name,
				 value);
	if (size > most)
		return diag_fail(d, E2BIG, 0, "%s: %s is past the limit of %llug", name, value,
				 most >> 30);
	*out = size;
	return 0;
}

static int bufsize_set(struct options *o, char *value, struct diag *d)
{
	return size_set("bufsize", value, RING_MAX, &o->settings.ring_size, d);
}

static int history_set(struct options *o, char *value, struct diag *d)
{
	return size_set("history", value, HISTORY_MAX, &o->settings.history_size, d);
}

static int memory_set(struct options *o, char *value, struct diag *d)
{
	return size_set("memory", value, MEMORY_MAX, &o->settings.memory_limit, d);
}

static int overwrite_set(struct options *o, char *value, struct diag *d)
{
	o->settings.overwrite = true;
	return 0;
}

static int self_set(struct options *o, char *value, struct diag *d)
{
	o->settings.self = true;
	return 0;
}

static int process_set(const char *name, const char *value, pid_t *out, struct diag *d)
{
	u64 pid;

	if (!number_parse(value, &pid) || !pid || pid > PID_LIMIT)
		return diag_fail(d, EINVAL, 0, "%s: \"%s\" is not a process id", name, value);
	*out = (pid_t)pid;
	return 0;
}

static int pid_set(struct options *o, char *value, struct diag *d)
{
	return process_set("pid", value, &o->settings.pid, d);
}

static int owner_set(struct options *o, char *value, struct diag *d)
{
	return process_set("owner", value, &o->owner, d);
}

static int cgroup_set(struct options *o, char *value, struct diag *d)
{
	o->settings.cgroup = value;
	return 0;
}

static int container_set(struct options *o, char *value, struct diag *d)
{
	o->settings.container = value;
	return 0;
}

static int unit_set(struct options *o, char *value, struct diag *d)
{
	o->settings.unit = value;
	return 0;
}

static int gid_set(struct options *o, char *value, struct diag *d)
{
	const struct group *group = NULL;
	u64 number = 0;

	if ((!number_parse(value, &number) || number >= (gid_t)-1) && !(group = getgrnam(value)))
		return diag_fail(d, EINVAL, 0, "gid: there is no group \"%s\"", value);
	o->has_group = true;
	o->group = group ? group->gr_gid : number;
	return 0;
}

static int debug_set(struct options *o, char *value, struct diag *d)
{
	static char folder[PATH_MAX];

	debug_folder = realpath(value, folder);
	return debug_folder ? 0 : diag_errno(d, errno, "debug: %s", value);
}

static int init_set(struct options *o, char *value, struct diag *d)
{
	o->init = value;
	return 0;
}

static int read_only_set(struct options *o, char *value, struct diag *d)
{
	o->read_only = true;
	return 0;
}

static const struct option options[] = {
	{ "transport", transport_set, "auto|module|ringbuf", "how records leave the kernel" },
	{ "bufsize", bufsize_set, "SIZE", "the kernel's ring for each CPU (4m)" },
	{ "history", history_set, "SIZE", "records that the daemon keeps for each CPU (16m)" },
	{ "memory", memory_set, "SIZE", "all that the mount may take (a quarter of the memory)" },
	{ "overwrite", overwrite_set, NULL,
	  "a flight recorder: only snapshots, and no cost till then" },
	{ "pid", pid_set, "PID", "record only that process and its descendants" },
	{ "cgroup", cgroup_set, "PATH", "record only that cgroup's subtree" },
	{ "container", container_set, "NAME", "record only the containers of that name" },
	{ "unit", unit_set, "NAME", "record only the systemd units of that name" },
	{ "owner", owner_set, "PID", "unmount when that process ends" },
	{ "gid", gid_set, "GROUP", "let that group read" },
	{ "init", init_set, "FILE", "commands to run before the mount returns" },
	{ "debug", debug_set, "DIR", "a further folder of debug information" },
	{ "self", self_set, NULL, "also record the daemon and its readers" },
	{ "ro", read_only_set, NULL, "refuse writes to ctl" },
};

/* What mount(8), fstab and systemd add, and which means nothing here. */
static bool is_generic(const char *name)
{
	static const char *const generic[] = {
		"",	      "rw",	  "defaults",	"dev",	       "nodev",
		"suid",	      "nosuid",	  "exec",	"noexec",      "atime",
		"noatime",    "relatime", "norelatime", "strictatime", "diratime",
		"nodiratime", "lazytime", "sync",	"async",       "auto",
		"noauto",     "nofail",	  "nouser",	"_netdev",     "comment",
	};

	for (size_t i = 0; i < ARRAY_SIZE(generic); i++)
		if (streq(name, generic[i]))
			return true;
	return skip_prefix(name, "x-") || skip_prefix(name, "X-");
}

static int option_parse(char *value, struct options *o, struct diag *d)
{
	const char *name = strsep(&value, "=");
	struct suggestion near = suggestion_for(name);

	if (is_generic(name))
		return 0;
	if (streq(name, "remount"))
		return diag_fail(d, EINVAL, 0,
				 "a mount's options cannot change; umount it and mount it again");
	for (const struct option *option = options; option < options + ARRAY_SIZE(options);
	     option++) {
		suggestion_offer(&near, option->name);
		if (!streq(name, option->name))
			continue;
		if (option->value && (!value || !*value))
			return diag_fail(d, EINVAL, 0, "%s needs a value: %s=%s", name, name,
					 option->value);
		if (!option->value && value)
			return diag_fail(d, EINVAL, 0, "%s takes no value", name);
		return option->set(o, value, d);
	}
	diag_set(d, EINVAL, 0, "unknown option \"%s\"", name);
	return suggestion_add(&near, d);
}

int options_parse_list(char *list, struct options *o, struct diag *d)
{
	const struct settings *s = &o->settings;
	int ret = 0;

	while (!ret && list)
		ret = option_parse(strsep(&list, ","), o, d);
	if (!ret && !!s->pid + !!s->cgroup + !!s->container + !!s->unit > 1)
		return diag_fail(d, EINVAL, 0,
				 "a mount has one scope: pid=, cgroup=, container= or unit=");
	return ret;
}

static int word_parse(char *word, struct options *o, struct diag *d)
{
	if (streq(word, "-f"))
		o->foreground = true;
	else if (streq(word, "-h") || streq(word, "--help"))
		o->asked = ASKED_HELP;
	else if (streq(word, "-V") || streq(word, "--version"))
		o->asked = ASKED_VERSION;
	else if (streq(word, "--check"))
		o->asked = ASKED_CHECK;
	else if (skip_prefix(word, "-o") && word[2])
		return options_parse_list(word + 2, o, d);
	else if (word[0] == '-' || o->source)
		return diag_fail(d, EINVAL, 0, "unexpected \"%s\"; see tracefs --help", word);
	else {
		o->source = o->directory;
		o->directory = word;
	}
	return 0;
}

int options_parse(int argc, char **argv, struct options *o, struct diag *d)
{
	int ret = 0;

	*o = (struct options){};
	if (argc > 1 && streq(argv[1], "--exec")) {
		o->asked = ASKED_EXEC;
		return argc > 3 ? 0 :
				  diag_fail(d, EINVAL, 0, "write tracefs --exec CTL COMMAND...");
	}
	if (argc > 1 && streq(argv[1], "--list")) {
		o->asked = ASKED_LIST;
		if (argc == 5 && streq(argv[3], "-o"))
			return options_parse_list(argv[4], o, d);
		return argc == 3 ? 0 :
				   diag_fail(d, EINVAL, 0,
					     "write tracefs --list FILE[:FUNCTION] [-o debug=DIR]");
	}
	for (int i = 1; !ret && i < argc; i++)
		ret = streq(argv[i], "-o") && i + 1 < argc ? options_parse_list(argv[++i], o, d) :
							     word_parse(argv[i], o, d);
	if (!ret && o->asked == ASKED_MOUNT && !o->directory)
		return diag_fail(d, EINVAL, 0,
				 "the directory to mount on is missing; see tracefs --help");
	return ret;
}

void options_print_usage(struct text *out)
{
	text_puts(
		out,
		"usage: tracefs [-f] [-o OPTIONS] [none] DIR   as mount -t fuse.tracefs none DIR\n"
		"       tracefs --exec CTL COMMAND...          start tracing, that command alone\n"
		"       tracefs --list FILE                    the probes that a program offers\n"
		"       tracefs --list FILE:FUNCTION           a function's lines and variables\n"
		"       tracefs --check | --help | --version\n\n"
		"  -f       stay in the foreground\n"
		"  --check  say what this kernel offers and lacks\n\nOPTIONS, with commas between:\n");
	for (const struct option *o = options; o < options + ARRAY_SIZE(options); o++)
		text_printf(out, "  %s%s%-*s %s\n", o->name, o->value ? "=" : " ",
			    28 - (int)strlen(o->name), o->value ?: "", o->meaning);
	text_puts(out, "\nThen: cat DIR/help, or man tracefs.\n");
}
