// SPDX-License-Identifier: GPL-2.0-only
#include <search.h>

#include "base/budget.h"
#include "process/cgroup_names.h"

struct named_cgroup {
	u64 id;
	size_t size;
	char names[]; /* each with its NUL */
};

static struct {
	pthread_mutex_t lock;
	void *tree;
	const struct cgroup_learner *learner;
} known = { .lock = PTHREAD_MUTEX_INITIALIZER };

static int by_id(const void *a, const void *b)
{
	return compare(*(const u64 *)a, *(const u64 *)b);
}

void cgroup_names_learn_by(const struct cgroup_learner *learner)
{
	store_release(&known.learner, learner);
}

void cgroup_names_add(u64 id, const char *const names[CGROUP_NAMES])
{
	struct named_cgroup *fresh, **slot;
	size_t size = sizeof(*fresh);
	char *to;

	for (int i = 0; i < CGROUP_NAMES; i++)
		size += strlen(names[i]) + 1;
	fresh = budget_realloc(NULL, 0, size);
	if (!fresh)
		return;
	*fresh = (struct named_cgroup){ id, size };
	to = fresh->names;
	for (int i = 0; i < CGROUP_NAMES; i++)
		to = stpcpy(to, names[i]) + 1;
	hold_mutex(&known.lock);
	slot = tsearch(fresh, &known.tree, by_id);
	if (!slot || *slot != fresh)
		budget_free(fresh, size);
}

static struct named_cgroup *named_find(u64 id)
{
	struct named_cgroup **slot = tfind(&id, &known.tree, by_id);

	return slot ? *slot : NULL;
}

void cgroup_names_forget(u64 id)
{
	hold_mutex(&known.lock);
	struct named_cgroup *named = named_find(id);

	tdelete(&id, &known.tree, by_id);
	budget_free(named, named ? named->size : 0);
}

bool cgroup_name_print(u64 id, enum cgroup_name which, struct text *out)
{
	hold_mutex(&known.lock);
	const struct named_cgroup *named = named_find(id);
	const char *name = named ? named->names : NULL;

	for (enum cgroup_name i = 0; name && i < which; i++)
		name += strlen(name) + 1;
	if (name && out)
		text_puts(out, name);
	return name;
}

bool cgroup_names_ready(u64 id)
{
	const struct cgroup_learner *learner = load_acquire(&known.learner);

	return !learner || !learner->is_behind() || cgroup_name_print(id, 0, NULL);
}

void cgroup_names_load(void)
{
	const struct cgroup_learner *learner = load_acquire(&known.learner);

	if (learner && learner->is_behind())
		learner->catch_up();
}
