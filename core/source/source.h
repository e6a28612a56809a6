/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A source is a kind of probe: it reads a target, finds its sites, says what each offers to
 * expressions, and attaches the programs. A new one is a file that fills in a struct source,
 * and a row in sources.c. All other code asks what a source can do, never which it is.
 *
 * Threads: an instance's control thread. The mount lock's holder may call the operations that
 * only look: missed(), sites_print() and notes_print().
 */
#ifndef SOURCE_SOURCE_H
#define SOURCE_SOURCE_H

#include <linux/perf_event.h>

#include "state/calls.h"
#include "lang/checker.h"
#include "lang/scan.h"
#include "process/process.h"
#include "record/buffer.h"
#include "source/probed.h"
#include "state/user_map.h"

/* After an object's path: VARIABLE=VALUE, or MAP:STRUCT. */
struct object_word {
	const char *text; /* as it was written */
	const char *name, *value;
	int column, value_column;
	bool is_variable;
};

/* KIND[:[GROUP/]NAME] TARGET CLAUSES, as it was written. It lives in one arena. */
struct definition {
	const struct source *source;
	bool is_return;
	u32 maxactive; /* 0 if not given */
	const char *group; /* NULL if not given */
	const char *name; /* the default one if not given */
	const char *kernel_name; /* then also the kernel's default GROUP/NAME, if that differs */
	int name_column;

	/* [QUALIFIER:]TARGET[+OFFSET]. The qualifier is a module, a system or a path. */
	const char *qualifier;
	const char *target; /* NULL where the offset alone gives the place */
	bool is_quoted; /* so the target is no glob */
	u64 offset; /* also an address, or a clock's frequency */
	u64 semaphore; /* of a uprobe: the file offset of an SDT counter */
	int target_column;
	const char *via; /* of a call tree: its globs, with commas between */
	int via_column;
	struct object_word *words;
	size_t word_count;

	struct clauses clauses;
};

/* One place that a target names. */
struct site {
	const char *name; /* a function or an event */
	const char *qualifier; /* its module, system or file, or NULL */
	u64 offset; /* in the function, if the name does not say it */
	u64 address; /* of a kernel function; 0 while its module is not loaded */
	bool by_address; /* the name alone is ambiguous */
	u64 module; /* then: which loading of its module that address is of */
	u64 id; /* whatever else the source needs to attach there */
	const struct user_place *place; /* in a file: all that is known of it */
	u32 variant; /* sites that differ in this share no program */
	int refusal; /* 0, or the errno with which the kernel refused it */
};

/* Sites that share a plan, and its programs in the kernel. A source that needs more embeds it. */
struct attachment {
	const struct definition *def;
	struct plan *plan; /* NULL if the source brings programs of its own */
	struct site *sites;
	size_t site_count;
	struct layout *in_progress; /* of an entry in the probe's span of calls, if it has one */

	struct hook hook;
	int main_fd, entry_fd;
	int run_fd; /* a user's program that goes first, or -1; not owned */
	int reset_fd; /* goes before that one */
	struct charge charge; /* for the programs and the sites */
	vec(int) links; /* closing one detaches a program */
	bool outlasts_links; /* a program may still be running when its link has closed */
	bool hosted; /* its sites were added to another attachment, whose programs serve them */
	const char *refusal; /* why it could not be attached, or NULL */
};

/* A definition with every name looked up. */
struct resolution {
	struct attachment **attachments;
	size_t attachment_count;
	const struct plan *first_plan; /* whose keys are those of the table */
	/* Of a user's object. The last two get their descriptors when it is loaded. */
	struct layout *outputs; /* of its calls, and then of its buffers */
	size_t output_count;
	const struct buffer *buffers;
	size_t buffer_count;
	const struct user_map *maps;
	size_t map_count;
	const char **remarks; /* lines for "sites": skipped, note */
	size_t remark_count;
	struct calls calls; /* closed until a program needs them */
	size_t call_bytes; /* of an entry's fields, if users see its calls in progress as a span */
	struct probed_file file; /* with SOURCE_IN_FILES */
	struct probed_file *libraries; /* those are open in which its calls may return */
	size_t library_count;
};

/* What an instance gives its sources to work with. */
struct attacher {
	struct kernel *kernel;
	struct event_group *events, *file_events; /* of kprobes and of uprobes; NULL in tests */
	const struct instance_maps *maps;
	const bool *online; /* for each CPU */
	const bool *cancelled; /* any thread sets it, when the writer has given up */
	/* Gives, in the arena, the fields that all probes keep which begin that span. */
	int (*kept_find)(const struct attacher *attacher, const struct actions *actions,
			 struct arena *arena, const struct layout **out, struct diag *d);
	/* Returns the kind of the scope that holds. If that is SCOPE_PID, appends its threads. */
	enum scope_kind (*scope_threads)(const struct attacher *attacher, pid_list *out);
};

/* The probe that an attachment is for. */
struct arming {
	const struct attacher *attacher;
	struct probe_maps maps;
	struct resolution *resolution; /* of the attachment's target */
	const char *name; /* NULL for a trial under a name that a probe has already */
	/* Those that it has so far, of earlier targets and of this one. */
	struct attachment **earlier;
	size_t earlier_count;
};

/* One target that is being resolved. */
struct resolver {
	const struct definition *def;
	const struct attacher *attacher;
	struct kernel *kernel;
	struct arena *arena;
	struct diag *d;
	struct resolution *result;
	struct diag first_refusal;
	const struct layout *kept; /* if it takes a span */
};

enum source_traits {
	SOURCE_OF_FUNCTIONS = 1 << 0,
	SOURCE_ONE_TARGET = 1 << 1, /* no second definition can add a site to the probe */
	SOURCE_SAMPLES = 1 << 2, /* a hit is a sample, and has no SITE */
	SOURCE_QUALIFIER_IN_SITE = 1 << 3, /* SITE starts with the site's qualifier */
	/* Like sites share a program, and SITE comes from the address in each record. */
	SOURCE_SHARES_PROGRAMS = 1 << 4,
	SOURCE_RETURNS_FOR_RETVAL = 1 << 5, /* $retval is enough to make it a return probe */
	SOURCE_IN_FILES =
		1 << 6, /* the qualifier is a path, which the probe follows; like sites share */
	SOURCE_FOLLOWS_CALLS = 1 << 7, /* each of its records has a call tree */
};

/* It must have parse(), print(), resolve(), prepare() and attach(). The rest may be NULL. */
struct source {
	char letter;
	char return_letter; /* if a return probe has one of its own */
	unsigned int traits;
	const char *help; /* its words in "help" */
	const char *example; /* of a target */
	const char *default_group; /* for a probe that names none, if that is not "kprobes" */
	const char *run_section; /* where a "run" program must be; NULL if it takes none */
	enum bpf_prog_type run_type;
	size_t attachment_size; /* if it embeds the struct attachment */

	/* Of the sources that have one letter, the first is taken that has no claims() or agrees. */
	bool (*claims)(const char *target);
	/* Spells out a short form of the target. NULL if out of memory. */
	char *(*expand)(char *target, struct arena *arena);
	/* May cut up the word, and keep pointers into it. */
	int (*parse)(struct definition *def, char *target, struct diag *d);
	/* What it takes between the target and the clauses. */
	int (*parse_rest)(struct scan *s, struct definition *def);
	void (*print)(const struct definition *def, struct text *out);
	/* What follows "KIND_" in the default name, if that is not the target as printed. */
	void (*name_print)(const struct definition *def, struct text *out);
	/* What dynamic_events would call it. NULL if out of memory. */
	char *(*kernel_name)(const struct definition *def, struct arena *arena);

	/* Calls site_add() or site_skip() for each site of the target. */
	int (*resolve)(struct resolver *r);

	/* Adds the sites to an earlier attachment and sets "hosted", if one can take them. */
	int (*join)(struct attachment *a, const struct arming *arming, struct diag *d);
	/* Fills in the hook, or with no plan loads programs of its own. */
	int (*prepare)(struct attachment *a, const struct arming *arming, struct diag *d);
	/*
	 * If one pair of programs serves all of a target's attachments: loads it. Only the first of
	 * them is then prepared, loaded and attached.
	 */
	int (*load_all)(struct attachment *a, const struct arming *arming, struct diag *d);
	/* Asks the kernel all that it can without attaching. */
	int (*check)(struct attachment *a, const struct arming *arming, struct diag *d);
	/* Succeeds if any site is attached. */
	int (*attach)(struct attachment *a, const struct arming *arming, struct diag *d);
	/* Adds to any refusal of those. */
	void (*advise)(const struct attacher *attacher, struct diag *d);
	/* Undoes check() or attach(), however far they came. The links are closed already. */
	void (*detach)(struct attachment *a, const struct attacher *attacher);
	/* Undoes resolve(). */
	void (*release)(struct attachment *a);
	void (*cpu_changed)(struct attachment *a, const struct attacher *attacher, int cpu);
	/* Returns false if it has to be loaded and attached anew for the scope that holds now. */
	bool (*scope_changed)(struct attachment *a, const struct attacher *attacher);
	/* What the kernel takes for its sites, if that is not about SITE_BYTES each. */
	size_t (*sites_bytes)(const struct attachment *a, const struct attacher *attacher);
	/* Beside those of the main program. event_misses is from event_misses_read(). */
	u64 (*missed)(const struct attachment *a, const char *event_misses);
	/* If a line "attached SITE" for each does not say it all. */
	void (*sites_print)(const struct attachment *a, struct text *out);
	/* After the lines of all the target's sites. */
	void (*notes_print)(const struct attachment *a, struct text *out);
};

/* An event, with its files and a perf event; or a trampoline. */
#define SITE_BYTES 16384

#define target_fail(def, d, code, ...) diag_fail(d, code, (def)->target_column, __VA_ARGS__)

/* sources.c */
extern const struct source source_uprobe, source_kprobe, source_fentry, source_tracepoint,
	source_syscall, source_tree, source_usdt, source_clock, source_object;
/* NULL if no source has the letter. */
const struct source *source_find(char letter, const char *target);
/* The letters, in order, as a string. */
#define SOURCE_LETTERS_MAX 32
void source_letters(char out[SOURCE_LETTERS_MAX]);
void sources_print_help(struct text *out);

/* sites.c: for resolve(). Of these, only a lack of memory fails a whole target. */
/* Types the clauses for a site. On a refusal the caller goes on to site_skip(). */
int site_try(struct resolver *r, const struct site *site, struct site_context *context);
/* Notes in "sites" what the resolver's diag says. */
int site_skip(struct resolver *r, const struct site *site);
/* The one, and if need be the other. */
int site_add(struct resolver *r, const struct site *site, struct site_context *context);
/* As site_try(), for a source that has a use of its own for the plan. */
int site_plan(struct resolver *r, struct site_context *context, struct plan **out);
/* With no plan and no site. NULL if out of memory. */
struct attachment *attachment_add(struct resolver *r);
int remark_add(struct resolver *r, const char *fmt, ...) __printf(2, 3);
int sites_limit_check(struct resolver *r, size_t count);
/* Fails as the first site did that was skipped. */
int sites_refuse(struct resolver *r);
/* Whether the programs of the one can serve sites of that plan too. */
bool attachment_suits(const struct attachment *a, const struct plan *plan, const struct site *site);
/* As "sites" shows it; escaped. */
void site_print(const struct site *site, struct text *out);

/* links.c: for attach(). Each returns 0 or a negative errno. */
/* Takes over fd, which may be a negative errno. */
int link_add(struct attachment *a, int fd);
/* Gives a perf event its program. Returns fd; or closes it, and returns a negative errno. */
int perf_program_set(int fd, int program_fd);
/* Opens the event disabled, which is enough for its program to run. */
int perf_attach(struct attachment *a, struct perf_event_attr *attr, int program_fd);
/* The same for a trace event, with the user's "run" program before the main one. */
int event_attach(struct attachment *a, int id, int program_fd);

/* As system_refused(), for a failure of that. */
int attach_refused(struct diag *d, int error, const char *what);

#endif
