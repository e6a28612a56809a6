// SPDX-License-Identifier: GPL-2.0-only
#include "bpf/features.h"
#include "kernel/system.h"
#include "kernel/tracepoints.h"
#include "source/kprobe/events.h"

#define GROUPS_MAX 1024
#define OWNER_EXIT_WAIT_MS 5000

static int group_lock(const struct event_group *g, long number, short type)
{
	struct flock lock = { .l_type = type, .l_start = number, .l_len = 1 };

	return fcntl(g->fd, F_OFD_SETLK, &lock) ? -errno : 0;
}

/* A line that has lost its end in path_format() would be too long for the kernel as well. */
static int line_write(const struct event_group *g, const char *line)
{
	if (!strchr(line, '\n'))
		return -EINVAL;
	return write(g->fd, line, strlen(line)) < 0 ? -errno : 0;
}

/* Returns false if another tool holds the event. */
static bool event_remove(const struct event_group *g, const struct event_path *path)
{
	return line_write(g, path_format("-:%s\n", path->text)) != -EBUSY;
}

/* Returns N for a path in "PREFIX[_N][_aux]/", where no N means 1, or 0 for other groups. */
static long group_number(const struct event_group *g, const char *path)
{
	const char *rest = skip_prefix(path, g->prefix);
	long number = 1;

	if (rest && rest[0] == '_' && rest[1] >= '1' && rest[1] <= '9')
		number = strtol(rest + 1, (char **)&rest, 10);
	if (!rest || number > GROUPS_MAX)
		return 0;
	return *rest == '/' || skip_prefix(rest, "_aux/") ? number : 0;
}

/* Returns the GROUP/NAME in a line of kprobe_events. */
static struct event_path line_path(char *line)
{
	struct event_path path;

	strsep(&line, ":");
	snprintf(path.text, sizeof(path.text), "%s", strsep(&line, " ") ?: "");
	return path;
}

/* A group has two locked bytes: one says that it is owned, one that its owner is not exiting. */
static bool group_claim(const struct event_group *g, long number)
{
	if (group_lock(g, GROUPS_MAX + number, F_WRLCK))
		return false;
	/* umount returns before its daemon has cleaned up. */
	for (int waited_ms = 0; waited_ms < OWNER_EXIT_WAIT_MS; waited_ms += 10) {
		if (!group_lock(g, number, F_WRLCK))
			return true;
		usleep(10000);
	}
	group_lock(g, GROUPS_MAX + number, F_UNLCK);
	return false;
}

void event_group_leave(struct event_group *g)
{
	struct flock staying = { .l_type = F_UNLCK, .l_start = GROUPS_MAX + 1 };

	if (g->fd >= 0)
		fcntl(g->fd, F_OFD_SETLK, &staying);
}

static int group_open(struct event_group *g, struct kernel *kernel, struct diag *d)
{
	struct text events __cleanup(text_free) = {};
	long own = 1;

	g->dir = kernel_tracefs(kernel, d);
	g->fd = openat(g->dir, g->file, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (g->fd < 0)
		return system_refused(d, errno, "cannot open the kernel's kprobe_events");
	while (own <= GROUPS_MAX && !group_claim(g, own))
		own++;
	if (own > GROUPS_MAX)
		return diag_fail(d, EBUSY, 0, "more mounts and instances than the limit of %d",
				 GROUPS_MAX);
	snprintf(g->name, sizeof(g->name), own == 1 ? "%s" : "%s_%ld", g->prefix, own);

	/* A dead daemon has left the events of this group, and of any other that nobody has locked. */
	text_read_file(&events, g->dir, g->file);
	for (char *line, *rest = events.data; (line = text_next_line(&rest));) {
		struct event_path path = line_path(line);
		long number = group_number(g, path.text);

		if (!number || group_lock(g, number, F_WRLCK))
			continue;
		if (!event_remove(g, &path) && number == own)
			vec_add(&g->held, path);
		if (number != own)
			group_lock(g, number, F_UNLCK);
	}
	return 0;
}

int event_group_open(struct event_group *g, struct kernel *kernel, struct diag *d)
{
	*g = (struct event_group){ -1, -1, "kprobe_events", .prefix = "tracefs" };
	return feature_exists(kernel, FEATURE_KPROBES) ? group_open(g, kernel, d) : 0;
}

void file_event_group_open(struct event_group *g, struct kernel *kernel)
{
	*g = (struct event_group){ -1, -1, "uprobe_events", .prefix = "tracefs_file" };
	if (feature_exists(kernel, FEATURE_UPROBES) && group_open(g, kernel, &(struct diag){}))
		fd_close(&g->fd);
}

static void held_retry(struct event_group *g)
{
	size_t kept = 0;

	vec_for_each(path, &g->held)
		if (!event_remove(g, path))
			g->held.items[kept++] = *path;
	g->held.count = kept;
}

void event_group_close(struct event_group *g)
{
	held_retry(g);
	vec_free(&g->held);
	fd_close(&g->fd);
}

struct event_path kprobe_path(struct event_group *g, const char *name)
{
	struct event_path path;

	if (name) {
		snprintf(path.text, sizeof(path.text), "%s/%s", g->name, name);
		return path;
	}
	do
		snprintf(path.text, sizeof(path.text), "%s_aux/e%llu", g->name, ++g->aux_count);
	while (kprobe_id(g, &path) >= 0);
	return path;
}

int kprobe_id(const struct event_group *g, const struct event_path *path)
{
	return event_id(g->dir, path->text, ".");
}

int kprobe_path_check(struct event_group *g, const struct definition *def, struct event_path path,
		      struct diag *d)
{
	held_retry(g);
	if (kprobe_id(g, &path) < 0)
		return 0;
	return diag_fail(
		d, EBUSY, def->name_column,
		"the kernel event %s lingers, since another tool holds it; end that tool or pick another name",
		path.text);
}

int kprobe_define(struct event_group *g, const struct event_path *path, const struct site *site,
		  u32 maxactive, const char *fields)
{
	u64 address = site->address + site->offset;
	char place[PATH_MAX];

	store_release(&g->is_used, true);
	if (!site->by_address)
		path_format_in(place, "%s%s%s+%llu", site->qualifier ?: "",
			       site->qualifier ? ":" : "", site->name, site->offset);
	/* The kernel takes any two bare addresses in one event for the same site. */
	else if (g->text_start && site->address - g->text_start < INT_MAX)
		path_format_in(place, "_stext+%llu", address - g->text_start);
	else
		path_format_in(place, "0x%llx", address);
	return line_write(g, path_format("%s:%s %s%s\n",
					 maxactive ? path_format("r%u", maxactive) : "p",
					 path->text, place, fields));
}

int uprobe_define(struct event_group *g, const struct event_path *path, const char *file,
		  u64 offset, u64 semaphore)
{
	return line_write(g, path_format("p:%s %s:0x%llx(0x%llx)\n", path->text, file, offset,
					 semaphore));
}

void kprobe_remove(struct event_group *g, struct event_path *path)
{
	if (!path->text[0])
		return;
	held_retry(g);
	if (!event_remove(g, path))
		vec_add(&g->held, *path);
	*path = (struct event_path){};
}

/* kprobe_profile has no groups, but it has the order of kprobe_events. */
void event_misses_read(const struct event_group *g, struct text *out)
{
	struct text events __cleanup(text_free) = {}, profile __cleanup(text_free) = {};

	text_putc(out, '\n');
	/* Reading waits for whoever is adding or removing an event. */
	if (!load_acquire(&g->is_used))
		return;
	text_read_file(&events, g->dir, "kprobe_events");
	text_read_file(&profile, g->dir, "kprobe_profile");
	for (char *event, *row, *lines = events.data, *rows = profile.data;
	     (event = text_next_line(&lines)) && (row = text_next_line(&rows));) {
		struct event_path path = line_path(event);
		const char *name = strchr(path.text, '/');
		const char *counts = name ? skip_prefix(row + strspn(row, " "), name + 1) : NULL;

		/* The two lines disagree if the list has changed between the two reads. */
		if (counts && *counts == ' ')
			text_printf(out, "%s%s\n", path.text, strrchr(counts, ' '));
	}
}

u64 kprobe_misses(const char *misses, const struct event_path *path)
{
	char key[EVENT_PATH_MAX + 2];
	size_t length = snprintf(key, sizeof(key), "\n%s ", path->text);
	u64 sum = 0;

	while (path->text[0] && (misses = strstr(misses, key)))
		sum += strtoull(misses += length, NULL, 10);
	return sum;
}
