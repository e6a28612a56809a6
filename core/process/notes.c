// SPDX-License-Identifier: GPL-2.0-only
/* The latest reasons why user stacks lack frames or names, for "sites". Threads: any. */
#include "base/escape.h"
#include "process/usyms.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct note {
	u64 until_ns; /* when it was last true */
	char trouble[128], cure[128];
} notes[16];

static void note_set(const struct note *fresh)
{
	struct note *same = NULL, *oldest = notes;

	hold_mutex(&lock);
	for (struct note *n = notes; n < notes + ARRAY_SIZE(notes); n++) {
		same = streq(n->trouble, fresh->trouble) ? n : same;
		oldest = n->until_ns < oldest->until_ns ? n : oldest;
	}
	if (same || fresh->until_ns)
		*(same ?: oldest) = *fresh;
}

void stack_note_room(const char *file, const char *what, bool lacks)
{
	struct note n = { lacks ? FOREVER : 0, .cure = "mount with a larger memory=" };

	snprintf(n.trouble, sizeof(n.trouble), "the %s of %.64s are past the memory limit", what,
		 file);
	note_set(&n);
}

void stack_note_jit(pid_t pid, const struct jit_process *p)
{
	struct note n = { p->has_had_list ? 0 : now_ns(),
			  .cure = "have its JIT write /tmp/perf-PID.map" };

	snprintf(n.trouble, sizeof(n.trouble), "the code that process %d generates has no names",
		 pid);
	if (p->runtime == RUNTIME_NODE)
		strcpy(n.cure, "start node with --perf-basic-prof");
	else if (p->runtime == RUNTIME_JAVA)
		snprintf(n.cure, sizeof(n.cure),
			 "run jcmd %d Compiler.perfmap, or start java with "
			 "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
			 pid);
	note_set(&n);
}

void stack_note_python(const char *file, bool is_other_version)
{
	struct note n = { FOREVER,
			  .cure = "use an ordinary 64-bit Python, not a free-threaded one" };

	snprintf(n.trouble, sizeof(n.trouble), "%.64s has only native frames", file);
	if (is_other_version)
		strcpy(n.cure, "use a release of Python 3.11 to 3.14");
	note_set(&n);
}

void stack_notes_print(u64 since_ns, struct text *out)
{
	hold_mutex(&lock);
	for (const struct note *n = notes; n < notes + ARRAY_SIZE(notes); n++) {
		if (n->until_ns <= since_ns)
			continue;
		text_puts(out, "note ");
		escape_message(out, n->trouble, strlen(n->trouble));
		text_printf(out, "; %s\n", n->cure);
	}
}
