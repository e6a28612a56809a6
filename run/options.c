// SPDX-License-Identifier: GPL-2.0-only
#include <getopt.h>

#include "base/escape.h"
#include "base/number.h"
#include "run.h"

enum {
	OPERAND = 1,
	OPTION_PRETTY = CHAR_MAX + 1,
	OPTION_PLAIN
};

static const char usage[] =
	"usage: tracefs-run [OPTION...] DEFINITION-or-RECIPE... [-- COMMAND...]\n\n"
	"  -p, --pid PID          trace that process and its descendants\n"
	"  -c, --container NAME   trace that container\n"
	"  -u, --unit NAME        trace that systemd unit\n"
	"  -d, --duration TIME    end after so many seconds, or as in 500ms\n"
	"  -w, --write FILE       print to the file; or write a .svg, .tar or .perfetto.json\n"
	"  -j, --json             print JSON\n"
	"      --pretty, --plain  print for people, as to a terminal; or as to a pipe\n"
	"  -q, --quiet            do not say what was lost, missed, skipped or noted\n"
	"  -o, --options OPTIONS  for the mount; see tracefs --help\n"
	"  -l, --list             list the recipes\n"
	"  -h, --help, -V, --version\n";

static const struct option long_options[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "container", required_argument, NULL, 'c' },
	{ "unit", required_argument, NULL, 'u' },
	{ "duration", required_argument, NULL, 'd' },
	{ "write", required_argument, NULL, 'w' },
	{ "options", required_argument, NULL, 'o' },
	{ "json", no_argument, NULL, 'j' },
	{ "pretty", no_argument, NULL, OPTION_PRETTY },
	{ "plain", no_argument, NULL, OPTION_PLAIN },
	{ "quiet", no_argument, NULL, 'q' },
	{ "list", no_argument, NULL, 'l' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{},
};

static _Noreturn void exit_printed(void)
{
	if (fflush(stdout) || ferror(stdout))
		err(1, "standard output");
	exit(0);
}

static void pids_add(pid_list *pids, const char *words)
{
	char *copy = must_have(strdup(words)), *rest = copy, *word;
	u64 pid;

	while ((word = strsep(&rest, " ,\n"))) {
		if (!number_parse(word, &pid) || !pid || pid > INT_MAX)
			errx(STATUS_USAGE, "-p: \"%s\" is not a process id", word);
		*(pid_t *)must_have(vec_push(pids)) = (pid_t)pid;
	}
	free(copy);
}

/* pidof(1) names a server's workers too. Returns the process that the others descend from. */
static pid_t pids_ancestor(const pid_list *pids)
{
	struct process process;

	vec_for_each(ancestor, pids) {
		bool has_all = true;

		vec_for_each(pid, pids) {
			pid_t at = *pid;

			while (at && at != *ancestor)
				at = process_of(at, &process) ? 0 : process.parent;
			has_all &= at != 0;
		}
		if (has_all)
			return *ancestor;
	}
	errx(STATUS_USAGE,
	     "-p names %zu processes, and none has all the others as descendants; "
	     "give one, or their unit with -u",
	     pids->count);
}

static u64 duration_parse(const char *word)
{
	char with_unit[64];
	u64 ns;

	snprintf(with_unit, sizeof(with_unit), "%s%s", word,
		 isdigit((u8)word[strlen(word) - 1]) ? "s" : "");
	if (!number_parse_duration(with_unit, &ns) || (s64)ns < 0)
		errx(STATUS_USAGE, "-d: \"%s\" is not a duration; try 10, 500ms or 2min", word);
	return ns;
}

/* Takes the value of an option that has room for only one. It is never empty. */
static const char *once(int letter, bool is_given)
{
	if (is_given)
		errx(STATUS_USAGE, "-%c is given twice", letter);
	if (!*optarg)
		errx(STATUS_USAGE, "the value of -%c is empty", letter);
	return optarg;
}

void options_parse(int argc, char **argv, struct options *o)
{
	const char *container = NULL, *unit = NULL;
	struct text definitions __cleanup(text_free) = {};
	bool is_json = false;
	pid_list pids __cleanup(vec_free) = {};
	int option;

	*o = (struct options){ .duration_ns = FOREVER };
	*argv = program_invocation_short_name;
	while ((option = getopt_long(argc, argv, "-p:c:u:d:w:o:jqlhV", long_options, NULL)) != -1) {
		switch (option) {
		case OPERAND:
			recipe_take(optarg, &o->recipes, &definitions);
			break;
		case 'p':
			pids_add(&pids, optarg);
			while (optind < argc && *argv[optind] &&
			       !argv[optind][strspn(argv[optind], "0123456789")])
				pids_add(&pids, argv[optind++]);
			break;
		case 'c':
			container = once(option, container);
			break;
		case 'u':
			unit = once(option, unit);
			break;
		case 'd':
			o->duration_ns = duration_parse(once(option, o->duration_ns != FOREVER));
			break;
		case 'w':
			o->output = once(option, o->output);
			break;
		case 'o':
			text_printf(&o->mount, "%s,", optarg);
			break;
		case 'j':
			is_json = true;
			break;
		case OPTION_PRETTY:
		case OPTION_PLAIN:
			o->suffix = option == OPTION_PRETTY ? ".txt" : "";
			break;
		case 'q':
			o->quiet = true;
			break;
		case 'l':
			recipes_list();
			exit_printed();
		case 'h':
		case 'V':
			fputs(option == 'h' ? usage : "tracefs-run " TRACEFS_VERSION "\n", stdout);
			exit_printed();
		default:
			errx(STATUS_USAGE, "see tracefs-run --help");
		}
	}
	if (definitions.length)
		string_add(&o->recipes, text_whole(&definitions));
	if (!o->recipes.count) {
		fputs(usage, stderr);
		exit(STATUS_USAGE);
	}
	o->command = optind < argc ? argv + optind : NULL;
	if (!!pids.count + !!container + !!unit + !!o->command > 1)
		errx(STATUS_USAGE, "give only one of -p, -c, -u and a command");
	if (is_json && o->suffix && *o->suffix)
		errx(STATUS_USAGE, "give -j or --pretty, not both");
	if (is_json)
		o->suffix = ".json";
	if (container || unit) {
		text_printf(&o->scope, "scope %s ", unit ? "unit" : "container");
		escape_word(&o->scope, unit ?: container, strlen(unit ?: container));
	}
	if (pids.count) {
		o->pid = pids_ancestor(&pids);
		text_printf(&o->scope, "scope pid %d", o->pid);
	}
}
