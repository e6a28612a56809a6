// SPDX-License-Identifier: GPL-2.0-only
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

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
	struct charge charge;
} known = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* Only the holder of this frees origins, so it can look at one without the other lock. */
static pthread_mutex_t load_lock = PTHREAD_MUTEX_INITIALIZER;

static struct origin *origin_get(const struct stamp *stamp, const char *module)
{
	struct origin *o;

	LL_FOREACH(known.origins, o)
		if (!memcmp(&o->stamp, stamp, sizeof(*stamp)) && streq(o->module, module))
			return o;
	o = calloc(1, sizeof(*o));
	if (!o)
		return NULL;
	o->stamp = *stamp;
	snprintf(o->module, sizeof(o->module), "%s", module);
	o->generation = *module ? module_generation(module) : 0;
	charge_take(&known.charge, sizeof(*o), CLAIM_NEEDED);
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
	if (!charge_take(&known.charge, sizeof(*t), CLAIM_PASSING) || !(t = calloc(1, sizeof(*t))))
		return true;
	t->position = position;
	if (!vec_add(&o->wanted, position))
		HASH_ADD(hh, o->texts, position, sizeof(position), t);
	if (t->hh.tbl)
		return false;
	free(t);
	return true;
}

bool file_lines_print(const struct file_name *name, const struct stamp *stamp,
		      const struct mapper *by, u64 offset, struct text *out)
{
	size_t size = sizeof(*name) + strlen(name->path) + 1;
	struct origin *o;
	bool is_known;

	pthread_mutex_lock(&known.lock);
	o = origin_get(stamp, "");
	if (o && !o->name && (o->name = malloc(size)))
		memcpy(o->name, name, size);
	if (o)
		o->by = *by;
	is_known = !o || !o->name || text_print(o, offset, out);
	pthread_mutex_unlock(&known.lock);
	return is_known;
}

bool kernel_lines_print(const struct ksyms *all, struct period when, u64 address, struct text *out)
{
	struct kname name = ksyms_find_during(all, address, when);
	const char *module = name.symbol ? ksym_module(name.symbol) : NULL;
	const struct ksym *start;
	struct origin *o;
	bool is_known;

	/* Nothing says any more where an unloaded module's sections were. */
	if (!name.symbol || name.table != all)
		return true;
	pthread_mutex_lock(&known.lock);
	o = origin_get(&(struct stamp){ .inode = module ? all->changes : 0 }, module ?: "");
	if (o && !o->text_start && (start = ksyms_named(all, "_stext")))
		o->text_start = start->address;
	is_known = text_print(o, address, out);
	pthread_mutex_unlock(&known.lock);
	return is_known;
}

static int kernel_task(struct message *given, struct message *answer, struct diag *d)
{
	struct dwarf_file f;

	return dwarf_kernel_open(&f, given, d) ?: places_describe(&f, given, answer, d);
}

static int origin_ask(const struct origin *o, const u64 *positions, size_t count,
		      struct message *answer)
{
	struct inspector in = {};
	struct opened file = { &in, .path = "a program's debug information" };
	struct message given = {};
	struct diag d;
	int ret;

	if (o->name) {
		ret = opened_find(&file, o->name, &o->by, &d);
		if (!ret && memcmp(&file.facts.st.st_ctim, &o->stamp.changed,
				   sizeof(o->stamp.changed)) != 0)
			ret = -ESTALE;
		file.path = o->name->path;
		ret = ret ?: opened_lines(&file, positions, count, answer, &d);
	} else if (!(ret = dwarf_kernel_ask(*o->module ? o->module : NULL, &given, &d))) {
		message_put(&given, &o->text_start, sizeof(o->text_start));
		message_put(&given, positions, count * sizeof(*positions));
		ret = inspector_run(&in, "the kernel's lines", kernel_task, &given, answer, &d);
	}
	inspector_end(&in);
	return *o->module && module_generation(o->module) != o->generation ? -ESTALE : ret;
}

static void text_free_from(struct origin *o, struct place_text *t)
{
	HASH_DEL(o->texts, t);
	free(t->text);
	free(t);
}

/* It has both locks, but gives up the second while it waits. */
static void origin_load(struct origin *o)
{
	struct origin asked = *o;
	struct message answer = {};
	struct place_text *t;

	memset(&o->wanted, 0, sizeof(o->wanted));
	pthread_mutex_unlock(&known.lock);
	asked.bare_until_ns = origin_ask(&asked, asked.wanted.items, asked.wanted.count, &answer) ?
				      now_ns() + BARE_NS :
				      0;
	pthread_mutex_lock(&known.lock);
	o->bare_until_ns = asked.bare_until_ns;
	vec_for_each(position, &asked.wanted) {
		size_t length;
		const char *text = message_take_array(&answer, 1, &length);

		HASH_FIND(hh, o->texts, position, sizeof(*position), t);
		if (t && !o->bare_until_ns && (t->text = malloc(length + 1))) {
			memcpy(t->text, text ?: "", t->length = length);
			charge_take(&known.charge, length, CLAIM_NEEDED);
		} else if (t) {
			text_free_from(o, t);
		}
	}
	vec_free(&asked.wanted);
	message_free(&answer);
}

static void origins_free(void)
{
	struct origin *o, *next;

	LL_FOREACH_SAFE(known.origins, o, next) {
		while (o->texts)
			/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc) */
			text_free_from(o, o->texts);
		vec_free(&o->wanted);
		free(o->name);
		free(o);
	}
	known.origins = NULL;
	charge_release(&known.charge);
}

void lines_load(void)
{
	struct origin *o;

	pthread_mutex_lock(&load_lock);
	pthread_mutex_lock(&known.lock);
	if (known.charge.bytes > budget_limit() / LINES_SHARE)
		origins_free();
	LL_FOREACH(known.origins, o)
		if (o->wanted.count)
			origin_load(o);
	pthread_mutex_unlock(&known.lock);
	pthread_mutex_unlock(&load_lock);
}

void lines_forget(void)
{
	origins_free();
}
