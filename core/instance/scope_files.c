// SPDX-License-Identifier: GPL-2.0-only
/*
 * Under a scope, a target's file is also each file that its name or path means to the scope's
 * processes. For each of those the line is resolved again, and joins the target's former files.
 *
 * The files are looked for after each command, when a cgroup joins or leaves the scope, and when
 * one of its processes maps a file that none has mapped before.
 *
 * Threads: the control thread. The loop adds the sightings, under the mount lock.
 */
#include "instance/internal.h"
#include "kernel/modules.h"

#define NO_USER "for a process in the scope that has such a file"
#define SIGHTINGS_MAX 4096
/* A probe stays this long in a file that nothing in the scope uses, to be there for a restart. */
#define UNUSED_NS (60 * NSEC_PER_SEC)

/* One pass over the targets has this. Neighbours mostly have one name, so its files are kept. */
struct pass {
	struct instance *in;
	struct inspector *inspector;
	bool is_commanded; /* a write is waiting for the files */
	struct users users;
	const char *name;
	used_file_list files;
	bool again, has_armed;
};

static bool is_module(const char *name)
{
	return *name != '/' &&
	       (module_is_loaded(name) || module_is_builtin(name) || module_is_installed(name));
}

int target_new_under(struct instance *in, const struct scope *scope, const char *line, size_t start,
		     int cpu, struct target **out, struct diag *d)
{
	int ret = target_new(&in->attacher, line, start, cpu, NULL, NULL, out, d);
	struct inspector inspector = {};
	used_file_list files __cleanup(vec_free) = {};
	struct users users __cleanup(users_free) = {};
	struct arena arena __cleanup(arena_free) = {};
	struct definition *def;
	struct diag other;

	if (scope->kind == SCOPE_ALL || (!ret && (*out)->def->written))
		return ret;
	if (!definition_parse_in(line, start, "/", &arena, &def, &other) &&
	    !is_module(def->written)) {
		scope_users(in->host, scope, &users);
		used_files_find(&inspector, &users, def->written, &files, &other);
		inspector_end(&inspector);
	}
	/* The line does not mean a module that is yet to come. */
	if (!ret && files.count) {
		target_free(*out);
		*out = NULL;
		ret = -ENOENT;
	}
	vec_for_each(f, &files) {
		/* The refusal of a file that the scope has says more than that of the daemon's. */
		if (target_new(&in->attacher, line, start, cpu, f->path, NULL, out, d))
			continue;
		(*out)->is_borrowed = f->is_borrowed;
		return 0;
	}
	return ret ? diag_code(d) : 0;
}

static bool target_has_file(const struct target *t, const struct used_file *f)
{
	const struct lease *lease = &t->resolution.file.lease;

	/* A file that would not do is tried again once it has changed. */
	if (t->def->shown && !t->resolution.attachment_count)
		return same_contents(&t->tried, &f->st);
	return holds_file(t) &&
	       same_real_file(&lease->st, &f->st, lease->is_overlaid || f->is_overlaid);
}

/* Returns the first of the probe's targets for that place in the file. A second would count twice. */
static struct target *holder_find(const struct probe *probe, const struct definition *def,
				  const struct used_file *f)
{
	for (struct target *head = probe->targets; head; head = head->next) {
		if (!streq(head->def->target ?: "", def->target ?: "") ||
		    head->def->offset != def->offset)
			continue;
		for (struct target *t = head; t; t = t->former)
			if (target_has_file(t, f))
				return t;
	}
	return NULL;
}

static void sightings_clear(sighting_list *list)
{
	vec_for_each(s, list)
		free(s->path);
	vec_free(list);
}

static void unused_drop(struct pass *p, struct target *head, u64 now)
{
	for (struct target **link = &head, *t; (t = *link);) {
		bool is_armed = holds_file(t);
		bool stays =
			!t->def->shown || t->used_ns == now ||
			(is_armed && !t->is_borrowed && t->used_ns && now < t->used_ns + UNUSED_NS);

		p->again |= t->def->shown && is_armed && stays &&
			    (t->is_borrowed || t->used_ns != now);
		if (!stays && t != head) {
			former_drop(p->in, link);
			continue;
		}
		if (!stays && is_armed)
			target_wait(p->in, t, NO_USER);
		link = &t->former;
	}
}

/* Leaves a target with no sites, which says in "sites" why the file has no probe. */
static void misfit_add(struct instance *in, struct target *head, const struct used_file *f,
		       const struct diag *d, u64 now)
{
	struct target *t = calloc(1, sizeof(*t));

	if (!t)
		return;
	t->resolution.file = PROBED_FILE_INIT;
	t->tried = f->st;
	t->used_ns = now;
	snprintf(t->waits_for, sizeof(t->waits_for), "%.*s", (int)strcspn(d->text, "\n"), d->text);
	t->def = arena_new(&t->arena, struct definition);
	if (t->def)
		*t->def = (struct definition){ head->def->source,
					       .shown = arena_strdup(&t->arena, f->path) };
	if (t->arena.failed) {
		target_free(t);
		return;
	}
	hold_mount();
	LL_PREPEND2(head->former, t, former);
}

static void file_join(struct pass *p, struct probe *probe, struct target *head,
		      const struct used_file *f, u64 now)
{
	struct instance *in = p->in;
	struct target *t = NULL;
	struct diag d;

	if (f - p->files.items < LIMIT_SCOPE_FILES)
		t = successor_arm(in, probe, head, f->path, &d);
	else
		diag_set(&d, E2BIG, 0, "the scope has more such files than the limit of %d",
			 LIMIT_SCOPE_FILES);
	if (!t) {
		/* The process that the path leads through may have exited. */
		if (refusal_is_passing(&d) || (f->is_borrowed && d.code == ENOENT && !f->is_mapped))
			p->again = true;
		else
			misfit_add(in, head, f, &d, now);
		return;
	}
	p->has_armed = true;
	p->again |= f->is_borrowed;
	t->used_ns = now;
	t->is_borrowed = f->is_borrowed;
	/* A command's own write returns only when this is done. */
	t->came_late = f->is_mapped && !p->is_commanded;
	hold_mount();
	LL_APPEND2(head, t, former);
	probe->armed = in->tracer->next_serial++;
	t->armed_ns = p->is_commanded ? 0 : now_ns();
}

/* A probe in the daemon's file would slow the whole machine for containers that have their own. */
static void own_file_spare(struct pass *p, struct target *head, u64 now)
{
	const struct scope *scope = instance_scope(p->in);
	bool spares = scope->kind == SCOPE_NAMED && !scope->is_of_units && head->used_ns != now &&
		      target_has_scope_file(head);

	if (head->def->shown || spares == head->is_spared)
		return;
	mount_lock();
	head->is_spared = spares;
	if (!spares)
		chore_queue(p->in, &p->in->refresh);
	mount_unlock();
	if (spares)
		target_wait(p->in, head, NO_USER);
}

/* A file may have been deleted, or the processes that had it may have ended. */
static void unfound_note(struct pass *p, struct target *head)
{
	hold_mount();
	vec_for_each(s, &p->in->files.known) {
		bool is_lacking = !s->is_sought && is_mapped_as(s->path, p->name);

		vec_for_each(f, &p->files)
			is_lacking &= (u32)s->inode != (u32)f->st.st_ino;
		for (const struct target *t = head; t; t = t->former)
			is_lacking &= (u32)s->inode != (u32)t->resolution.file.lease.st.st_ino;
		head->lacked_file |= is_lacking;
	}
}

static void target_update(struct pass *p, struct probe *probe, struct target *head)
{
	const char *name = head->def->written;
	u64 now = now_ns();
	struct diag d;

	if (!streq(p->name, name)) {
		vec_free(&p->files);
		p->name = "";
		if ((p->users.pids.count || p->users.roots.length) &&
		    used_files_find(p->inspector, &p->users, name, &p->files, &d)) {
			p->again = true;
			return;
		}
		p->name = name;
	}
	vec_for_each(f, &p->files) {
		struct target *holder = holder_find(probe, head->def, f);

		for (struct target *t = head; t; t = t->former)
			if (t == holder)
				t->used_ns = now;
	}
	unfound_note(p, head);
	unused_drop(p, head, now);
	vec_for_each(f, &p->files)
		if (!holder_find(probe, head->def, f))
			file_join(p, probe, head, f, now);
	own_file_spare(p, head, now);
}

static bool sightings_have(const sighting_list *list, const struct sighting *like)
{
	vec_for_each(s, list)
		if (s->inode == like->inode && s->device == like->device &&
		    s->generation == like->generation && (!s->pid || s->pid == like->pid))
			return true;
	return false;
}

/* The file may have been mapped while the probe was being put in it. */
static void lateness_note(struct instance *in, const struct sighting *s)
{
	for (struct probe *probe = in->probes; probe; probe = probe->next)
		for (struct target *head = probe->targets; head; head = head->next)
			for (struct target *t = head; t; t = t->former)
				t->came_late |= s->time_ns < t->armed_ns &&
						(u32)s->inode ==
							(u32)t->resolution.file.lease.st.st_ino;
}

void sightings_take(struct instance *in)
{
	struct users users __cleanup(users_free) = {};
	struct scope_files *files = &in->files;

	scope_users(in->host, instance_narrowest_scope(in), &users);
	hold_mount();
	if (files->fresh.count >= SIGHTINGS_MAX)
		chore_queue(in, &in->refresh);
	if (files->known.count >= SIGHTINGS_MAX)
		sightings_clear(&files->known);
	vec_for_each(s, &files->fresh) {
		bool is_outside = !pid_list_has(&users.pids, s->pid) && process_exists(s->pid);

		s->pid = 0;
		if (is_outside || sightings_have(&files->known, s) || vec_add(&files->known, *s))
			continue;
		lateness_note(in, s);
		s->path = NULL;
		chore_queue(in, &in->refresh);
	}
	sightings_clear(&files->fresh);
}

static void file_mapped(void *instance, pid_t pid, const struct mapping *m)
{
	struct sighting s = { m->device, m->inode, m->generation, m->time_ns, .pid = pid };
	struct instance *in = instance;
	struct scope_files *files = &in->files;

	if (!m->inode || sightings_have(&files->known, &s) || in->stage == INSTANCE_REMOVED)
		return;
	if (files->fresh.count < SIGHTINGS_MAX && (s.path = strdup(m->path)) &&
	    vec_add(&files->fresh, s))
		free(s.path);
	chore_queue(in, &files->sorting);
}

void scope_files_forget(struct instance *in)
{
	mappings_replace(in, &in->files.mappings, NULL);
	hold_mount();
	sightings_clear(&in->files.fresh);
	sightings_clear(&in->files.known);
	for (struct probe *probe = in->probes; probe; probe = probe->next) {
		for (struct target *head = probe->targets; head; head = head->next) {
			head->is_spared = false;
			for (struct target *t = head; t; t = t->former)
				t->used_ns = 0;
		}
	}
}

bool scope_files_follow(struct instance *in, struct inspector *inspector, bool is_commanded)
{
	const struct scope *scope = instance_narrowest_scope(in);
	struct pass p = { in, inspector, is_commanded, .name = "" };
	bool is_needed = false, has_gap;

	for (struct probe *probe = in->probes; probe; probe = probe->next)
		is_needed |= probe->targets->def->written && scope->kind != SCOPE_ALL;
	/* What the scope's processes map is watched only while it is needed. */
	mount_lock();
	has_gap = mappings_have_gap(in->files.mappings);
	mount_unlock();
	if (is_needed && (!in->files.mappings || has_gap))
		p.again = mappings_follow(in, file_mapped, &(struct diag){});
	if (in->files.mappings && (!is_needed || p.again))
		mappings_replace(in, &in->files.mappings, NULL);

	if (is_needed)
		scope_users(in->host, scope, &p.users);
	vec_for_each(s, &in->files.known)
		text_add(&p.users.paths, s->path, strlen(s->path) + 1);
	/* The probes that only end spans come first, so that nothing begins whose end goes unseen. */
	for (int only_ends = true; only_ends >= 0; only_ends--)
		for (struct probe *probe = in->probes; probe; probe = probe->next)
			for (struct target *head = probe->targets; head; head = head->next)
				if (head->def->written &&
				    (probe->taken && !probe->begun) == only_ends)
					target_update(&p, probe, head);
	vec_for_each(s, &in->files.known)
		s->is_sought = true;
	if (p.has_armed)
		probes_order(in);
	vec_free(&p.files);
	users_free(&p.users);
	return p.again;
}
