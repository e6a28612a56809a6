/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A source is a kind of probe: it reads a target, finds its sites, says what each offers to
 * expressions, and attaches the programs. A new one is a file that fills in a struct source, and a
 * row in sources.c. All other code asks what a source can do, never which it is.
 *
 * Threads: an instance's control thread. The mount lock's holder may call the operations that only
 * read: missed(), sites_print() and notes_print().
 */
#pragma once

#include <linux/perf_event.h>

#include "compile/program.h"
#include "lang/checker.h"
#include "lang/scan.h"
#include "process/process.h"
#include "record/buffer.h"
#include "source/probed.h"
#include "state/user_map.h"

/* This holds the calls in progress of a target's return probes; see runtime/call.bpf.c. */
struct calls {
	struct span_maps maps;
	int sweeper_fd; /* a link, or -1 */
};

#define CALLS_INIT ((struct calls){ .maps.fd = -1, .sweeper_fd = -1 })

/* Such words follow an object's path: VARIABLE=VALUE, or MAP:STRUCT. */
struct object_word {
	const char *text; /* as it was written */
	const char *name, *value;
	int column, value_column;
	bool is_variable;
};

/* A definition is KIND[:[GROUP/]NAME] TARGET CLAUSES, as written. It lives in one arena. */
struct definition {
	const struct source *source;
	bool is_return;
	u32 maxactive; /* 0 if not given */
	const char *group; /* NULL if not given */
	const char *name; /* the default name if none was given */
	const char *kernel_name; /* with a default name: the kernel's GROUP/NAME, or NULL */
	bool is_unnamed; /* no name was given */
	int name_column;

	/* These are [QUALIFIER:]TARGET[+OFFSET]. A qualifier is a module, a system or a path. */
	const char *qualifier;
	const char *written; /* with SOURCE_IN_FILES: the file's name or path, as the line has it */
	const char *shown; /* what is printed for a qualifier that was found under a scope; or NULL */
	const char *target; /* NULL where the offset alone gives the place */
	struct line_choice lines;
	bool is_quoted; /* the target was in quotes, and so is no glob */
	bool omits_clones; /* a user's program reads the arguments, so they must not have moved */
	bool is_renewed; /* it was accepted, and is being resolved again */
	u64 offset; /* also an address, or a sample's period or frequency */
	bool is_frequency;
	u64 length; /* of a watchpoint; 0 if not given */
	bool watches_reads;
	u64 semaphore; /* for a uprobe: the file offset of an SDT counter */
	int target_column;
	const char *via; /* for a call tree: its globs, with commas between */
	int via_column;
	struct object_word *words;
	size_t word_count;

	struct clauses clauses;
};

/* A site is one place that a target names. */
struct site {
	const char *name; /* a function or an event */
	const char *qualifier; /* its module, system or file, or NULL */
	u64 offset; /* in the function, if the name does not say it */
	u64 address; /* of a kernel function; 0 while its module is not loaded */
	bool by_address; /* the name alone is ambiguous */
	bool is_named; /* the target names its module */
	u64 module; /* of a kernel function: the module_generation() of that address, or 0 */
	u64 id; /* whatever else the source needs to attach there */
	const char *line; /* FILE:LINE, if debug information gave the site; else NULL */
	const struct user_place *place; /* for a site in a file: all that is known of it */
	u32 variant; /* sites that differ in this share no program */
	bool is_served; /* in a renewal: an earlier attachment has it already */
	const char *refusal; /* why the kernel has refused it, or NULL */
};

/* An attachment has sites that share a plan, and their programs. A source may embed it. */
struct attachment {
	const struct definition *def;
	struct plan *plan; /* NULL if the source brings programs of its own */
	struct site *sites;
	size_t site_count;
	struct layout *in_progress; /* the layout of an entry in the span of calls, if any */

	/* The programs count a hit as missed once a module that the plan relies on has gone. */
	struct module_uses uses;
	struct shared unloads; /* a struct unload_counts; closed if there are no uses */
	int unload_links[MODULE_USES_MAX], unload_link_count;

	struct hook hook;
	int main_fd, entry_fd;
	int run_fd; /* a user's program that goes first, or -1; not owned */
	int reset_fd; /* a program that goes before run_fd */
	struct charge charge; /* for the programs and the sites */
	vec(int) links; /* closing one detaches a program */
	bool outlasts_links; /* a program may still be running when its link has closed */
	bool hosted; /* its sites were added to another attachment, which serves them */
	bool is_attached;
	bool follows_names; /* the kernel puts its named sites back in a module that returns */
	bool is_retired; /* its modules have changed, and it is never attached again */
	const char *refusal; /* why it could not be attached, or NULL */
	struct attachment *later; /* the next in the list of a struct arming */
};

/* A resolution is a definition with every name looked up. */
struct resolution {
	struct attachment **attachments;
	size_t attachment_count;
	const struct plan *first_plan; /* the plan whose keys are those of the table */
	/* These describe a user's object. Buffers and maps get descriptors when it is loaded. */
	struct layout *outputs; /* the layouts of its calls, and then of its buffers */
	size_t output_count;
	struct buffer *buffers;
	size_t buffer_count;
	struct user_map *maps;
	size_t map_count;
	const char **remarks; /* the "skipped" and "note" lines for "sites" */
	size_t remark_count;
	struct calls calls; /* closed until a program needs them */
	size_t call_bytes; /* the size of a call's fields, if its calls show as a span */
	bool names_cgroups, compares_cgroup_names; /* some plan does */
	struct probed_file file; /* with SOURCE_IN_FILES */
	struct probed_file *libraries; /* the open libraries in which its calls may return */
	size_t library_count;
};

#define RESOLUTION_INIT ((struct resolution){ .calls = CALLS_INIT, .file = PROBED_FILE_INIT })

#define for_each_site(item, a) \
	for (struct site *item = (a)->sites; item < (a)->sites + (a)->site_count; item++)

#define for_each_attachment(a, resolution)                                              \
	for (struct attachment **at_ = (resolution)->attachments, *a;                   \
	     at_ && at_ < (resolution)->attachments + (resolution)->attachment_count && \
	     (a = *at_);                                                                \
	     at_++)

/* An instance gives its sources this to work with. */
struct attacher {
	struct kernel *kernel;
	struct event_group *events, *file_events; /* for kprobes and for uprobes; NULL in tests */
	const struct instance_maps *maps;
	const bool *online; /* for each CPU */
	const bool *cancelled; /* any thread sets it, when the writer has given up */
	/* Gives, in the arena, the fields that all the begins of the taken span keep. */
	int (*kept_find)(const struct attacher *attacher, const struct actions *actions,
			 struct arena *arena, const struct layout **out, struct diag *d);
	/* Returns the kind of the scope in force. For SCOPE_PID it appends the threads. */
	enum scope_kind (*scope_threads)(const struct attacher *attacher, pid_list *out);
};

/* This describes the probe that an attachment is for. */
struct arming {
	const struct attacher *attacher;
	struct probe_maps maps;
	struct resolution *resolution; /* that of the attachment's target */
	const char *name; /* NULL for a trial under a name that a probe has already */
	bool is_trial; /* the kernel is asked all that can be asked without attaching */
	/* These are the probe's attachments so far, of earlier targets and of this one. */
	struct attachment *earlier; /* a list that ends with the one being armed */
	size_t earlier_count; /* how many come before that one */
};

/* A resolver holds the state of one target that is being resolved. */
struct resolver {
	const struct definition *def;
	const struct attacher *attacher;
	struct kernel *kernel;
	struct arena *arena;
	struct diag *d;
	struct resolution *result;
	struct diag first_refusal;
	const struct layout *kept; /* the fields of the span that the probe takes, if any */
	struct module_uses uses; /* those of the latest plan */
	vec(struct spots) answers; /* what debug information has said */
	struct failing failing;
	bool is_uneven; /* a later site has had a field that can fail, where an earlier one had not */
};

enum source_traits {
	SOURCE_OF_FUNCTIONS = 1 << 0,
	SOURCE_ONE_TARGET = 1 << 1, /* no second definition can add a site to the probe */
	SOURCE_SAMPLES = 1 << 2, /* a hit is a sample, and has no SITE */
	SOURCE_QUALIFIER_IN_SITE = 1 << 3, /* SITE starts with the site's qualifier */
	/* Sites that are alike share a program, and SITE comes from each record's address. */
	SOURCE_SHARES_PROGRAMS = 1 << 4,
	SOURCE_RETURNS_FOR_RETVAL = 1 << 5, /* $retval is enough to make it a return probe */
	/* The qualifier is a path, which the probe follows. Sites that are alike share programs. */
	SOURCE_IN_FILES = 1 << 6,
	SOURCE_FOLLOWS_CALLS = 1 << 7, /* each of its records has a call tree */
	SOURCE_RENEWS = 1 << 8, /* it is resolved again when a module comes or goes */
	SOURCE_ENTERS_LOADS = 1 << 9, /* it can go into a module before that has started */
};

/* A source must have parse(), print(), resolve(), prepare() and attach(). Others may be NULL. */
struct source {
	char letter;
	char return_letter; /* the letter of its return probes, if they have their own */
	unsigned int traits;
	const char *help; /* its words in "help" */
	const char *example; /* an example of a target */
	const char *default_group; /* for a probe that names none, if that is not "kprobes" */
	const char *run_section; /* where a "run" program must be; NULL if it takes none */
	enum bpf_prog_type run_type;
	size_t attachment_size; /* the size of a struct that embeds the attachment, or 0 */

	/* Among sources with one letter, the first that has no claims() or that agrees wins. */
	bool (*claims)(const char *target);
	/* Spells out a short form of the target. Returns NULL if out of memory. */
	char *(*expand)(char *target, struct arena *arena);
	/* Parses the target. It may cut up the word, and keep pointers into it. */
	int (*parse)(struct definition *def, char *target, struct diag *d);
	/* Parses what the source takes between the target and the clauses. */
	int (*parse_rest)(struct scan *s, struct definition *def);
	void (*print)(const struct definition *def, struct text *out);
	/* Prints what follows "KIND_" in the default name, where print() will not do. */
	void (*name_print)(const struct definition *def, struct text *out);
	/* Returns the name that dynamic_events would give, or NULL if out of memory. */
	char *(*kernel_name)(const struct definition *def, struct arena *arena);

	/* Calls site_add() or site_skip() for each site of the target. */
	int (*resolve)(struct resolver *r);

	/* Adds the sites to an earlier attachment and sets "hosted", if one can take them. */
	int (*join)(struct attachment *a, const struct arming *arming, struct diag *d);
	/* Fills in the hook, or with no plan loads programs of its own. */
	int (*prepare)(struct attachment *a, const struct arming *arming, struct diag *d);
	/*
	 * Loads one pair of programs that serves all of a target's attachments. Only the first
	 * attachment is then prepared, loaded and attached.
	 */
	int (*load_all)(struct attachment *a, const struct arming *arming, struct diag *d);
	/* Asks the kernel all that it can without attaching. */
	int (*check)(struct attachment *a, const struct arming *arming, struct diag *d);
	/* Succeeds if any site is attached. */
	int (*attach)(struct attachment *a, const struct arming *arming, struct diag *d);
	/* Adds advice to the message of any refusal to load, check or attach. */
	void (*advise)(const struct attacher *attacher, struct diag *d);
	/* Undoes check() or attach(), however far they came. The links are closed already. */
	void (*detach)(struct attachment *a, const struct attacher *attacher);
	/* Takes on what a renewal has found beside the sites. The arena is the target's. */
	void (*extend)(struct attachment *a, const struct attachment *fresh, struct arena *arena);
	/* Undoes resolve(). */
	void (*release)(struct attachment *a);
	void (*cpu_changed)(struct attachment *a, const struct attacher *attacher, int cpu);
	/* Returns false if the attachment must be loaded and attached anew for the scope. */
	bool (*scope_changed)(struct attachment *a, const struct attacher *attacher);
	/* Returns the kernel memory for the sites, if that is not about SITE_BYTES each. */
	size_t (*sites_bytes)(const struct attachment *a, const struct attacher *attacher);
	/* Counts misses beside the main program's. event_misses is from event_misses_read(). */
	u64 (*missed)(const struct attachment *a, const char *event_misses);
	/* Prints the sites, if a line "attached SITE" for each does not say it all. */
	void (*sites_print)(const struct attachment *a, struct text *out);
	/* Prints notes after the lines of all the target's sites. */
	void (*notes_print)(const struct attachment *a, struct text *out);
};

/* A site takes about this much: an event with its files and a perf event, or a trampoline. */
#define SITE_BYTES 16384

#define HOLDS_MODULE "note %s cannot be unloaded while this probe is in it"

#define target_fail(def, d, code, ...) diag_fail(d, code, (def)->target_column, __VA_ARGS__)

/* definition.c */
/* Tells whether the text starts as a definition does, and not as a command. */
bool definition_starts(const char *text);
/* Parses line from byte start on. On success *out points into the arena. */
#define definition_parse(line, start, ...) definition_parse_in(line, start, NULL, __VA_ARGS__)
/* Takes the target for one in a file, and that file to be at the path, whatever the line says. */
int definition_parse_in(const char *line, size_t start, const char *path, struct arena *arena,
			struct definition **out, struct diag *d);
/* Prints a definition in canonical form, which parses to the same definition again. */
void definition_print(const struct definition *def, struct text *out);

/* sources.c */
extern const struct source source_uprobe, source_kprobe, source_fentry, source_tracepoint,
	source_syscall, source_tree, source_usdt, source_clock, source_watch, source_object;
/* Returns NULL if no source has the letter. */
const struct source *source_find(char letter, const char *target);
/* source_letters() gives the letters of all sources, in order, as a string. */
#define SOURCE_LETTERS_MAX 32
void source_letters(char out[SOURCE_LETTERS_MAX]);
void sources_print_help(struct text *out);

/* sites.c serves resolve(). Only a lack of memory in these fails a whole target. */
/* Types the clauses for a site. On a refusal the caller goes on to site_skip(). */
int site_try(struct resolver *r, const struct site *site, struct site_context *context);
/* Adds a "skipped" line to "sites", with the text of the resolver's diag. */
int site_skip(struct resolver *r, const struct site *site);
/* Calls site_skip() with the text "NAME REASON". */
int site_refuse(struct resolver *r, const struct site *site, const char *reason);
/* Calls site_try(), and after a refusal site_skip(). */
int site_add(struct resolver *r, const struct site *site, struct site_context *context);
/* Only makes the plan as site_try() does, for a source that has its own use for it. */
int site_plan(struct resolver *r, struct site_context *context, struct arena *arena,
	      struct plan **out);
/* Adds an attachment with no site, and perhaps no plan. Returns NULL if out of memory. */
struct attachment *attachment_add(struct resolver *r, struct plan *plan);
int remark_add(struct resolver *r, const char *fmt, ...) __printf(2, 3);
int sites_limit_check(struct resolver *r, size_t count);
/* Fails with the refusal of the first site that was skipped. */
int sites_refuse(struct resolver *r);
/* Tells whether the attachment's programs can also serve that site with that plan. */
bool attachment_suits(const struct attachment *a, const struct plan *plan, const struct site *site);
/* Returns the module that one of the attachment's sites is a function of, or NULL. */
const char *site_module(const struct attachment *a, const struct site *site);
/* Prints the site's name as "sites" shows it, with escapes. */
void site_print(const struct site *site, struct text *out);
/* Prints a whole line of "sites". The reason may be NULL. */
void site_line_print(const char *state, const struct site *site, const char *reason,
		     struct text *out);

/* attachment.c serves attach(). Each function returns 0 or a negative errno. */
/* Takes over fd, which may be a negative errno. */
int link_add(struct attachment *a, int fd);
/* Gives a perf event its program. Returns fd; or closes it, and returns a negative errno. */
int perf_program_set(int fd, int program_fd);
/* Puts the program on a trace event. A "run" program goes before the main program. */
int event_attach(struct attachment *a, int id, int program_fd);

/* Works as system_refused() does, and explains the kernel's limit on an event's programs. */
int attach_refused(struct diag *d, int error, const char *what);

/* registers.c serves kprobes and uprobes, which both have a struct pt_regs as their context. */
extern const struct node register_ip, register_result;
/* Returns the link for a struct site_context. is_entry means a function's first instruction. */
const struct node *register_link(bool is_entry);
/* This serves as a site's argument(), and finds it where the calling convention puts it. */
int register_argument(struct checker *c, u32 slot, int column, struct operand *out);
/* Returns the hook for a kprobe or a uprobe, with no site. */
struct hook register_hook(void);
