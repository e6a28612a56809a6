// SPDX-License-Identifier: GPL-2.0-only
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

#include "base/arena.h"
#include "kernel/modules.h"
#include "process/dwarf/file.h"
#include "process/dwarf/lines.h"

/* The texts may take the memory limit divided by this, and are then looked up anew. */
#define LINES_SHARE 16
/* A file that had no debug information is asked about again after this time. */
#define BARE_NS (30 * NSEC_PER_SEC)

struct place_text {
	UT_hash_handle hh;
	u64 position;
	char *text; /* NULL while it is wanted */
	size_t length;
};

/* An origin is one version of a file, the kernel, or a module between two changes of the modules. */
struct origin {
	struct origin *next;
	struct stamp stamp;
	char module[MODULE_NAME_BYTES];
	u64 generation, text_start;
	struct mapper by;
	struct file_name *name; /* NULL unless it is a file */
	u64 bare_until_ns;
	struct place_text *texts;
	vec(u64) wanted;
};

static struct {
	pthread_mutex_t lock; /* guards all that follows */
	struct origin *origins;
	struct arena arena; /* has the origins, their names and their texts */
} known = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* Only the holder of this frees origins, so it can look at one without the other lock. */
static pthread_mutex_t load_lock = PTHREAD_MUTEX_INITIALIZER;

static struct origin *origin_get(const struct stamp *stamp, const char *module)
{
	struct origin *o;

	LL_FOREACH(known.origins, o)
		if (!memcmp(&o->stamp, stamp, sizeof(*stamp)) && streq(o->module, module))
			return o;
	o = arena_new(&known.arena, struct origin);
	if (!o)
		return NULL;
	o->stamp = *stamp;
	snprintf(o->module, sizeof(o->module), "%s", module);
	o->generation = *module ? module_generation(module) : 0;
	LL_PREPEND(known.origins, o);
	return o;
}

/* Without the memory to remember a position, its frame has only its name. */
static bool text_print(struct origin *o, u64 position, struct text *out)
{
	struct place_text *t;

	if (!o || now_ns() < o->bare_until_ns)
		return true;
	HASH_FIND(hh, o->texts, &position, sizeof(position), t);
	if (t && t->text && out)
		text_add(out, t->text, t->length);
	if (t)
		return t->text;
	t = arena_new(&known.arena, struct place_text);
	if (!t || vec_add(&o->wanted, position))
		return true;
	t->position = position;
	HASH_ADD(hh, o->texts, position, sizeof(position), t);
	return !t->hh.tbl;
}

bool file_lines_print(const struct file_name *name, const struct stamp *stamp, struct mapper by,
		      u64 offset, struct text *out)
{
	hold_mutex(&known.lock);
	struct origin *o = origin_get(stamp, "");

	if (!o)
		return true;
	o->name = o->name ?: arena_copy(&known.arena, name, sizeof(*name) + strlen(name->path) + 1);
	o->by = by;
	return !o->name || text_print(o, offset, out);
}

bool kernel_lines_print(const struct ksyms *all, struct period when, u64 address, struct text *out)
{
	struct kname name = ksyms_find_during(all, address, when);
	const char *module = name.symbol ? ksym_module(name.symbol) : NULL;
	const struct ksym *start;
	struct origin *o;

	/* Nothing says any more where an unloaded module's sections were. */
	if (!name.symbol || name.table != all)
		return true;
	hold_mutex(&known.lock);
	o = origin_get(&(struct stamp){ .inode = module ? all->changes : 0 }, module ?: "");
	if (o && !o->text_start && (start = ksyms_named(all, "_stext")))
		o->text_start = start->address;
	return text_print(o, address, out);
}

static int kernel_task(struct message *given, struct message *answer, struct diag *d)
{
	struct dwarf_file f;

	return dwarf_kernel_open(&f, given, d) ?: places_describe(&f, given, answer, d);
}

/* Returns whether the answer has the texts that the origin wants. */
static bool origin_ask(const struct origin *o, struct message *answer)
{
	struct inspector in __cleanup(inspector_end) = {};
	struct opened file = { &in, .path = "a program's debug information" };
	struct message given = {};
	struct diag d;

	if (o->name) {
		if (opened_find(&file, o->name, o->by, &d) ||
		    memcmp(&file.facts.st.st_ctim, &o->stamp.changed, sizeof(struct timespec)) != 0)
			return false;
		file.path = o->name->path;
		return !opened_lines(&file, o->wanted.items, o->wanted.count, answer, &d);
	}
	if (dwarf_kernel_ask(*o->module ? o->module : NULL, &given, &d))
		return false;
	message_put(&given, &o->text_start, sizeof(o->text_start));
	message_put_vec(&given, &o->wanted);
	return !inspector_run(&in, "the kernel's lines", kernel_task, &given, answer, &d) &&
	       (!*o->module || module_generation(o->module) == o->generation);
}

/* It has both locks, but gives up the second while it waits. */
static void origin_load(struct origin *o)
{
	struct message answer __cleanup(message_free) = {};
	struct origin asked = *o;
	struct place_text *t;
	bool is_answered;

	memset(&o->wanted, 0, sizeof(o->wanted));
	pthread_mutex_unlock(&known.lock);
	is_answered = origin_ask(&asked, &answer);
	pthread_mutex_lock(&known.lock);
	o->bare_until_ns = is_answered ? 0 : now_ns() + BARE_NS;
	vec_for_each(position, &asked.wanted) {
		size_t length;
		const char *text = message_take_array(&answer, 1, &length);

		HASH_FIND(hh, o->texts, position, sizeof(*position), t);
		if (t && is_answered && (t->text = arena_copy(&known.arena, text, length)))
			t->length = length;
		else if (t)
			HASH_DEL(o->texts, t);
	}
	vec_free(&asked.wanted);
}

void lines_forget(void)
{
	for (; known.origins; known.origins = known.origins->next) {
		HASH_CLEAR(hh, known.origins->texts);
		vec_free(&known.origins->wanted);
	}
	arena_free(&known.arena);
}

void lines_load(void)
{
	pthread_mutex_lock(&load_lock);
	hold_mutex(&known.lock);
	if (known.arena.size > budget_limit / LINES_SHARE)
		lines_forget();
	for (struct origin *o = known.origins; o; o = o->next)
		if (o->wanted.count)
			origin_load(o);
	pthread_mutex_unlock(&load_lock);
}
