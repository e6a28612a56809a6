// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <dirent.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/vfs.h>
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "base/escape.h"
#include "bpf/programs.h"
#include "host/host.h"
#include "kernel/system.h"
#include "process/cgroup_names.h"

#define RING_BYTES (512 << 10)
/* The kernel gives the root of the hierarchy this id. */
#define ROOT_ID 1
/* Sockets and spans outlast their cgroups, so the last of those that have gone keep an entry. */
#define GONE_ENTRIES 1024
#define ENTRY_BYTES allocation_size(hash_element_bytes(sizeof(u64), sizeof(struct cgroup_entry)))

struct live_cgroup {
	u64 id;
	bool is_seen; /* by the scan in progress */
	bool has_entry;
	u8 is_chosen[CHOICE_SLOTS];
	char container_id[CONTAINER_ID_LENGTH + 1];
	char *path, *container, *root;
	size_t size;
	UT_hash_handle hh;
};

static struct {
	pthread_mutex_t lock; /* guards all but the watch and the job */
	struct host *host;
	int top_fd, ring_fd, mkdirs_fd, rmdirs_fd; /* the last two are links */
	struct ring_buffer *ring;
	struct charge charge;
	u64 events_handled; /* of host_state.cgroup_events; any thread may load this */
	struct inspector inspector;
	struct live_cgroup *live;
	vec(u64) gone; /* the ids of the last that have gone, as a ring */
	size_t gone_count;
	struct cgroup_choice *choices[CHOICE_SLOTS];
	struct watch watch;
	struct job job;
} all = { .lock = PTHREAD_MUTEX_INITIALIZER };

int cgroup_open(const char *path, struct diag *d)
{
	static const char *const roots[] = { "", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/" };

	for (size_t i = *path != '/'; i < ARRAY_SIZE(roots); i++) {
		const char *full = path_format("%s%s", roots[i], path);
		int fd __cleanup(fd_close) = open(full, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		struct statfs fs;

		if (fd >= 0 && !fstatfs(fd, &fs) && fs.f_type == CGROUP2_SUPER_MAGIC)
			return fd_take(&fd);
	}
	return diag_fail(
		d, ENOENT, 0,
		"no cgroup \"%s\"; it must be one of version 2, such as /sys/fs/cgroup/system.slice",
		path);
}

static bool name_matches(const char *pattern, const char *name)
{
	/* A unit's name has backslashes of its own. */
	return streq(pattern, name) || !fnmatch(pattern, name, FNM_NOESCAPE);
}

static bool choice_has(const struct cgroup_choice *c, const struct live_cgroup *g)
{
	char unit[NAME_MAX + 1], service[NAME_MAX + 16];

	if (*c->id)
		return streq(c->id, g->container_id);
	if (!c->is_of_units)
		return (*g->container && name_matches(c->name, g->container)) ||
		       (strlen(c->name) >= CONTAINER_SHORT_ID &&
			skip_prefix(g->container_id, c->name));
	snprintf(service, sizeof(service), "%s.service", c->name);
	for (const char *rest = g->path; unit_next(&rest, unit);) {
		if (name_matches(c->name, unit) || streq(service, unit))
			return true;
		/* In a name that was copied from systemctl, the command has undone each \xNN. */
		unescape(unit);
		if (name_matches(c->name, unit) || streq(service, unit))
			return true;
	}
	return false;
}

/* Says whether the choice in that slot has the cgroup. Returns whether that is a change. */
static bool chosen_set(struct live_cgroup *g, u32 slot, bool is_chosen)
{
	if (g->is_chosen[slot] == is_chosen)
		return false;
	g->is_chosen[slot] = is_chosen;
	__atomic_add_fetch(&all.choices[slot]->count, is_chosen ? 1 : -1, __ATOMIC_RELEASE);
	return true;
}

static bool choices_judge(struct live_cgroup *g, bool is_there)
{
	bool has_changed = false;

	for (u32 slot = 0; slot < CHOICE_SLOTS; slot++)
		if (all.choices[slot])
			has_changed |=
				chosen_set(g, slot, is_there && choice_has(all.choices[slot], g));
	return has_changed;
}

static void entry_delete(u64 id)
{
	if (!bpf_map_delete_elem(all.host->maps.cgroups_fd, &id))
		budget_give(ENTRY_BYTES);
}

/* A cgroup that is left with no entry has its hits counted as missed, where they need one. */
static void entry_write(struct live_cgroup *g)
{
	struct cgroup_entry entry = { .unit = "-" };
	char unit[NAME_MAX + 1];
	int policy;

	memcpy(entry.is_chosen, g->is_chosen, sizeof(entry.is_chosen));
	snprintf(entry.container, sizeof(entry.container), "%s",
		 *g->container ? g->container : "-");
	snprintf(entry.path, sizeof(entry.path), "%s", g->path);
	for (const char *rest = g->path; unit_next(&rest, unit);)
		snprintf(entry.unit, sizeof(entry.unit), "%s", unit);
	cgroup_names_add(g->id, (const char *[]){ entry.container, entry.unit, entry.path });
	if (!g->has_entry && !budget_take(ENTRY_BYTES, CLAIM_PASSING))
		return;
	policy = preemption_hold();
	g->has_entry = !bpf_map_update_elem(all.host->maps.cgroups_fd, &g->id, &entry, BPF_ANY);
	if (!g->has_entry) {
		bpf_map_delete_elem(all.host->maps.cgroups_fd, &g->id);
		budget_give(ENTRY_BYTES);
	}
	preemption_release(policy);
}

/* A cgroup beneath a container's own has the name that was read for that. */
static void container_find(const char *path, struct container *out)
{
	size_t length = container_of_path(path, out);

	if (!*out->id)
		return;
	for (struct live_cgroup *g = all.live; g; g = g->hh.next) {
		if (!path[length] || strncmp(g->path, path, length) != 0 || g->path[length])
			continue;
		snprintf(out->name, sizeof(out->name), "%s", g->container);
		return;
	}
	container_read(&all.inspector, "", path, out);
}

/* The loop takes this signal for news that the instances have to catch up with. */
static void scopes_changed(void)
{
	kill(getpid(), SIGIO);
}

static void cgroup_came(u64 id, const char *path)
{
	struct container container;
	struct live_cgroup *g;
	bool is_chosen;
	size_t size;

	HASH_FIND(hh, all.live, &id, sizeof(id), g);
	if (g) {
		g->is_seen = true;
		return;
	}
	container_find(path, &container);
	size = sizeof(*g) + strlen(path) + strlen(container.name) + strlen(container.root) + 3;
	g = budget_realloc(NULL, 0, size);
	if (g) {
		*g = (struct live_cgroup){ id, .is_seen = true, .size = size };
		HASH_ADD(hh, all.live, id, sizeof(id), g);
	}
	if (!g || !g->hh.tbl) {
		budget_free(g, size);
		store_release(&host_state(all.host)->cgroups_dropped, true);
		return;
	}
	g->path = (char *)(g + 1);
	g->container = stpcpy(g->path, path) + 1;
	g->root = stpcpy(g->container, container.name) + 1;
	stpcpy(g->root, container.root);
	stpcpy(g->container_id, container.id);
	is_chosen = choices_judge(g, true);
	entry_write(g);
	if (is_chosen)
		scopes_changed();
}

static void cgroup_went(struct live_cgroup *g)
{
	size_t at = all.gone_count % LIMIT_GONE_CGROUPS;

	if (choices_judge(g, false))
		scopes_changed();
	if (at < all.gone.count)
		cgroup_names_forget(all.gone.items[at]);
	if (at < all.gone.count || vec_push(&all.gone)) {
		all.gone.items[at] = g->id;
		if (all.gone_count++ >= GONE_ENTRIES)
			entry_delete(all.gone.items[(at - GONE_ENTRIES) % LIMIT_GONE_CGROUPS]);
	} else {
		entry_delete(g->id);
	}
	HASH_DEL(all.live, g);
	budget_free(g, g->size);
}

static int event_handle(void *context, void *data, size_t size)
{
	const struct cgroup_event *event = data;
	struct live_cgroup *g;

	HASH_FIND(hh, all.live, &event->id, sizeof(event->id), g);
	if (!event->is_removal)
		cgroup_came(event->id, event->path);
	else if (g)
		cgroup_went(g);
	return 0;
}

typedef void cgroup_visitor(void *context, int fd, const char *path);

/* Visits the cgroup that is open as fd and those beneath it, to the longest path. Closes fd. */
static void subtree_visit(int fd, char path[PATH_MAX], cgroup_visitor *visit, void *context)
{
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	size_t length = strlen(path);
	const struct dirent *entry;

	if (!folder) {
		fd_close(&fd);
		return;
	}
	visit(context, fd, length ? path : "/");
	while (length < LIMIT_CGROUP_PATH && (entry = readdir(folder))) {
		const char *name = entry->d_name;

		if (entry->d_type != DT_DIR || streq(name, ".") || streq(name, ".."))
			continue;
		snprintf(path + length, PATH_MAX - length, "/%s", name);
		subtree_visit(openat(fd, name, O_RDONLY | O_CLOEXEC), path, visit, context);
	}
	closedir(folder);
}

static void scan_visit(void *context, int fd, const char *path)
{
	u64 id = inode_at(fd, "");

	if (id)
		cgroup_came(id, path);
}

static void hierarchy_scan(void)
{
	char path[PATH_MAX] = "";
	struct live_cgroup *g, *next;

	HASH_ITER(hh, all.live, g, next)
		g->is_seen = false;
	subtree_visit(openat(all.top_fd, ".", O_RDONLY | O_CLOEXEC), path, scan_visit, NULL);
	/* The scan may also have missed one for want of a descriptor. */
	HASH_ITER(hh, all.live, g, next)
		if (!g->is_seen && inode_at(all.top_fd, g->path + 1) != g->id)
			cgroup_went(g);
}

/* The count is read first, so each event that it includes is in the ring or has set the flag. */
static void events_handle(void)
{
	struct host_state *state = host_state(all.host);
	u64 events = load_acquire(&state->cgroup_events);
	bool has_gap = __atomic_exchange_n(&state->cgroups_dropped, 0, __ATOMIC_SEQ_CST);

	ring_buffer__consume(all.ring);
	if (has_gap)
		hierarchy_scan();
	inspector_end(&all.inspector);
	store_release(&all.events_handled, events);
}

static bool is_behind(void)
{
	return load_acquire(&all.events_handled) !=
	       load_acquire(&host_state(all.host)->cgroup_events);
}

static void catch_up(void)
{
	hold_mutex(&all.lock);
	events_handle();
}

static void job_run(struct job *job)
{
	catch_up();
}

/* The watch fires once, and is set again when the job has ended. */
static void ring_ready(struct watch *watch)
{
	worker_submit(all.host->pool, &all.job);
}

static void job_finish(struct job *job)
{
	watch_once(all.ring_fd, &all.watch);
}

static void following_end(void)
{
	fd_close(&all.mkdirs_fd);
	fd_close(&all.rmdirs_fd);
	ring_buffer__free(all.ring);
	all.ring = NULL;
	fd_close(&all.ring_fd);
	fd_close(&all.top_fd);
	charge_release(&all.charge);
}

static int following_begin(struct host *h, struct diag *d)
{
	static const struct cgroup_learner learner = { is_behind, catch_up };

	all.host = h;
	all.ring_fd = all.mkdirs_fd = all.rmdirs_fd = -1;
	all.top_fd = cgroup_open(".", d);
	if (inode_at(all.top_fd, "") != ROOT_ID)
		return diag_fail(d, ENOENT, 0, NO_HIERARCHY);
	if (charge_add(&all.charge, RING_BYTES, "the news of cgroups", d))
		return diag_code(d);
	all.ring_fd = map_create(BPF_MAP_TYPE_RINGBUF, "tracefs_cgroups", 0, 0, RING_BYTES, 0, d);
	if (all.ring_fd < 0)
		return all.ring_fd;
	all.mkdirs_fd = cgroups_announce(&h->maps, all.ring_fd, false, d);
	all.rmdirs_fd = cgroups_announce(&h->maps, all.ring_fd, true, d);
	if (all.mkdirs_fd < 0 || all.rmdirs_fd < 0)
		return diag_code(d);
	all.job = (struct job){ JOB_CGROUPS, job_run, .finish = job_finish };
	all.watch.ready = ring_ready;
	all.ring = ring_buffer__new(all.ring_fd, event_handle, NULL, NULL);
	if (!all.ring || watch_once(all.ring_fd, &all.watch))
		return system_refused(d, errno, "cannot follow the cgroups");
	/* A hit that belongs to no cgroup has the id 0. */
	entry_write(&(struct live_cgroup){ .path = "", .container = "" });
	/* The cgroups that are there already are found as those are whose events were dropped. */
	store_release(&host_state(all.host)->cgroups_dropped, true);
	events_handle();
	cgroup_names_learn_by(&learner);
	return 0;
}

int cgroups_follow(struct host *h, struct diag *d)
{
	int ret = 0;

	hold_mutex(&all.lock);
	if (all.ring)
		events_handle();
	else if ((ret = following_begin(h, d)))
		following_end();
	return ret;
}

/* As in the runtimes' own commands, a name goes before the start of an id. */
int cgroups_look_up(struct host *h, struct cgroup_choice *c, struct diag *d)
{
	bool is_name = c->is_of_units, is_ambiguous = false;
	const char *id = "";

	if (cgroups_follow(h, d))
		return diag_code(d);
	hold_mutex(&all.lock);
	for (struct live_cgroup *g = all.live; g; g = g->hh.next) {
		is_name |= streq(g->container, c->name);
		if (!skip_prefix(g->container_id, c->name))
			continue;
		is_ambiguous |= *id && !streq(id, g->container_id);
		id = g->container_id;
	}
	snprintf(c->id, sizeof(c->id), "%s", is_name ? "" : id);
	if (is_ambiguous && !is_name)
		return diag_fail(
			d, EINVAL, 0,
			"the ids of several containers start with \"%s\"; give more of one",
			c->name);
	return 0;
}

void cgroups_choose(struct cgroup_choice *c, const struct cgroup_choice *wanted)
{
	if (!wanted && !c->slot)
		return;
	hold_mutex(&all.lock);
	while (!c->slot || (all.choices[c->slot] && all.choices[c->slot] != c))
		c->slot++;
	all.choices[c->slot] = c;
	if (wanted) {
		c->is_of_units = wanted->is_of_units;
		c->name = wanted->name;
		memcpy(c->id, wanted->id, sizeof(c->id));
	}
	for (struct live_cgroup *g = all.live; g; g = g->hh.next)
		if (chosen_set(g, c->slot, wanted && choice_has(c, g)))
			entry_write(g);
	/* The entries of those that have gone say what an earlier choice had. */
	for (size_t i = 0; i < min(all.gone_count, GONE_ENTRIES); i++)
		entry_delete(all.gone.items[(all.gone_count - 1 - i) % LIMIT_GONE_CGROUPS]);
	if (!wanted) {
		all.choices[c->slot] = NULL;
		c->slot = 0;
	}
}

static void processes_add(void *list, int fd, const char *path)
{
	struct text text __cleanup(text_free) = {};

	text_read_file(&text, fd, "cgroup.procs");
	for (char *line, *rest = text.data; (line = text_next_line(&rest));) {
		pid_t pid = (pid_t)strtol(line, NULL, 10);

		/* A process outside the daemon's pid namespace is listed as 0. */
		if (pid)
			pid_list_add(list, pid);
	}
}

void cgroup_processes(int fd, pid_list *out)
{
	subtree_visit(fd, (char[PATH_MAX]){ "" }, processes_add, out);
}

void cgroups_users(const struct cgroup_choice *c, struct users *out)
{
	hold_mutex(&all.lock);
	for (struct live_cgroup *g = all.live; g; g = g->hh.next) {
		int fd __cleanup(fd_close) = -1;

		if (c->slot ? !g->is_chosen[c->slot] : !choice_has(c, g))
			continue;
		fd = openat(all.top_fd, g->path + 1, O_PATH | O_CLOEXEC);
		processes_add(&out->pids, fd, g->path);
		if (*g->root)
			text_add(&out->roots, g->root, strlen(g->root) + 1);
	}
}
