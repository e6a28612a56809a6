// SPDX-License-Identifier: GPL-2.0-only
#include <grp.h>

#include "base/number.h"
#include "bpf/state.h"
#include "options.h"
#include "process/debug.h"

#define RING_MAX (1ULL << 30)
#define HISTORY_MAX (64ULL << 30)
#define MEMORY_MAX (65536ULL << 30)

struct option {
	const char *name;
	const char *value; /* as the usage shows it; NULL if it takes none */
	const char *meaning;
	enum {
		SETS_FLAG,
		SETS_WORD,
		SETS_SIZE,
		SETS_PID,
		SETS_TRANSPORT,
		SETS_GROUP,
		SETS_DEBUG
	} kind;
	size_t offset; /* of the member that one of the first four kinds sets */
	u64 most; /* of a size */
};

#define IN(member) .offset = offsetof(struct options, member)

static const struct option options[] = {
	{ "transport", "auto|module|ringbuf", "how records leave the kernel",
	  .kind = SETS_TRANSPORT },
	{ "bufsize", "SIZE", "the kernel's ring for each CPU (4m)", SETS_SIZE,
	  IN(settings.ring_size), RING_MAX },
	{ "history", "SIZE", "records that the daemon keeps for each CPU (16m)", SETS_SIZE,
	  IN(settings.history_size), HISTORY_MAX },
	{ "memory", "SIZE", "all that the mount may take (a quarter of the memory)", SETS_SIZE,
	  IN(settings.memory_limit), MEMORY_MAX },
	{ "overwrite", NULL, "a flight recorder: only snapshots, and no cost till then", SETS_FLAG,
	  IN(settings.overwrite) },
	{ "pid", "PID", "record only that process and its descendants", SETS_PID,
	  IN(settings.pid) },
	{ "cgroup", "PATH", "record only that cgroup's subtree", SETS_WORD, IN(settings.cgroup) },
	{ "container", "NAME", "record only the containers of that name", SETS_WORD,
	  IN(settings.container) },
	{ "unit", "NAME", "record only the systemd units of that name", SETS_WORD,
	  IN(settings.unit) },
	{ "owner", "PID", "unmount when that process ends", SETS_PID, IN(owner) },
	{ "gid", "GROUP", "let that group read", .kind = SETS_GROUP },
	{ "init", "FILE", "commands to run before the mount returns", SETS_WORD, IN(init) },
	{ "debug", "DIR", "a further folder of debug information", .kind = SETS_DEBUG },
	{ "self", NULL, "also record the daemon and its readers", SETS_FLAG, IN(settings.self) },
	{ "ro", NULL, "refuse writes to ctl", SETS_FLAG, IN(read_only) },
};

static int option_set(const struct option *option, const char *value, struct options *o,
		      struct diag *d)
{
	static const char *const transports[] = { "auto", "module", "ringbuf" };
	void *member = (char *)o + option->offset;
	const struct group *group = NULL;
	const char *name = option->name;
	static char folder[PATH_MAX];
	u64 number = 0;

	switch (option->kind) {
	case SETS_FLAG:
		*(bool *)member = true;
		break;
	case SETS_WORD:
		*(const char **)member = value;
		break;
	case SETS_SIZE:
		if (!number_parse_size(value, &number) || !number)
			return diag_fail(d, EINVAL, 0, "%s: \"%s\" is not a size; try 64k or 4m",
					 name, value);
		if (number > option->most)
			return diag_fail(d, E2BIG, 0, "%s: %s is past the limit of %llug", name,
					 value, option->most >> 30);
		*(size_t *)member = number;
		break;
	case SETS_PID:
		if (!number_parse(value, &number) || !number || number > PID_LIMIT)
			return diag_fail(d, EINVAL, 0, "%s: \"%s\" is not a process id", name,
					 value);
		*(pid_t *)member = (pid_t)number;
		break;
	case SETS_TRANSPORT:
		while (number < ARRAY_SIZE(transports) && !streq(value, transports[number]))
			number++;
		if (number == ARRAY_SIZE(transports))
			return diag_fail(d, EINVAL, 0,
					 "\"%s\" is not a transport; try auto, module or ringbuf",
					 value);
		o->settings.transport = number;
		break;
	case SETS_GROUP:
		if ((!number_parse(value, &number) || number >= (gid_t)-1) &&
		    !(group = getgrnam(value)))
			return diag_fail(d, EINVAL, 0, "gid: there is no group \"%s\"", value);
		o->has_group = true;
		o->group = group ? group->gr_gid : number;
		break;
	case SETS_DEBUG:
		debug_folder = realpath(value, folder);
		return debug_folder ? 0 : diag_errno(d, errno, "debug: %s", value);
	}
	return 0;
}

/* What mount(8), fstab and systemd add, and which means nothing here. */
static bool is_generic(const char *name)
{
	static const char generic[] =
		",,rw,defaults,dev,nodev,suid,nosuid,exec,noexec,atime,noatime,relatime,norelatime,"
		"strictatime,diratime,nodiratime,lazytime,sync,async,auto,noauto,nofail,nouser,"
		"_netdev,comment,";

	return strstr(generic, path_format(",%s,", name)) || !strncasecmp(name, "x-", 2);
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
		return option_set(option, value ?: "", o, d);
	}
	diag_set(d, EINVAL, 0, "unknown option \"%s\"", name);
	return suggestion_add(&near, d);
}

static int options_parse_list(char *list, struct options *o, struct diag *d)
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
		if (argc != 3 && (argc != 5 || !streq(argv[3], "-o")))
			return diag_fail(d, EINVAL, 0,
					 "write tracefs --list FILE[:FUNCTION] [-o debug=DIR]");
		return argc == 5 ? options_parse_list(argv[4], o, d) : 0;
	}
	for (int i = 1; !ret && i < argc; i++) {
		char *word = argv[i];

		if (streq(word, "-f"))
			o->foreground = true;
		else if (streq(word, "-h") || streq(word, "--help"))
			o->asked = ASKED_HELP;
		else if (streq(word, "-V") || streq(word, "--version"))
			o->asked = ASKED_VERSION;
		else if (streq(word, "--check"))
			o->asked = ASKED_CHECK;
		else if (skip_prefix(word, "-o") && (word[2] || i + 1 < argc))
			ret = options_parse_list(word[2] ? word + 2 : argv[++i], o, d);
		else if (word[0] == '-' || o->source)
			ret = diag_fail(d, EINVAL, 0, "unexpected \"%s\"; see tracefs --help",
					word);
		else {
			o->source = o->directory;
			o->directory = word;
		}
	}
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
