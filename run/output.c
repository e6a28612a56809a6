// SPDX-License-Identifier: GPL-2.0-only
/* Chooses the mount's files to print, and copies them to the output. */
#include <poll.h>

#include "base/escape.h"
#include "run.h"

static char block[128 << 10];

/* Returns the path of the file's twin in the output's form. Not every file has one for people. */
static const char *twin_path(const struct output *out, const char *folder, const char *file)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s%s%s", folder, file, out->suffix);
	if (streq(out->suffix, ".txt") && !mount_has(path))
		snprintf(path, sizeof(path), "%s%s", folder, file);
	return path;
}

static char *flame_choose(const string_list *shown)
{
	string_list flames __cleanup(strings_free) = mount_list("flame.svg");
	struct text names = {};
	char path[PATH_MAX];

	vec_for_each(file, shown) {
		snprintf(path, sizeof(path), "%.*sflame.svg", (int)(basename(*file) - *file),
			 *file);
		if (skip_prefix(*file, "spans/") && has_suffix(*file, "/table"))
			string_add(&flames, path);
	}
	if (flames.count == 1)
		return must_have(strdup(flames.items[0]));
	if (!flames.count)
		errx(1, "a flame graph is made of a table, and there is none; "
			"try \"do count by $ustack\"");
	vec_for_each(flame, &flames)
		text_printf(&names, "%s %s", names.length ? "," : "", folder_name(*flame));
	errx(1, "a flame graph is made of one table, and there are%s; a .tar has them all",
	     text_whole(&names));
}

void output_open(struct output *out, const struct options *o, const string_list *shown)
{
	const char *name = o->output ?: "";
	string_list probes __cleanup(strings_free) = mount_list("");
	char tree[PATH_MAX];

	*out = (struct output){ .suffix = o->suffix ?: "", .stream_fd = -1 };
	if (has_suffix(name, ".svg")) {
		out->whole = flame_choose(shown);
		snprintf(tree, sizeof(tree), "probes/%s/tree", folder_name(out->whole));
		out->is_of_table = !mount_has(tree);
	} else if (has_suffix(name, ".tar")) {
		out->whole = "capture.tar";
	} else if (has_suffix(name, ".perfetto.json")) {
		out->whole = "snapshot.perfetto.json";
	}
	if (out->whole && !mount_has(out->whole))
		mount_fail(out->whole);
	out->tables = mount_list("table");
	vec_for_each(file, shown) {
		if (!**file || **file == '/' || !mount_has(twin_path(out, "", *file)))
			errx(1, "#show: the mount has no file \"%s\"", twin_path(out, "", *file));
		string_add(&out->tables, *file);
	}
	/* One probe's own stream also ends at its limit. */
	out->records = must_have(strdup(probes.count == 1 ? probes.items[0] : ""));

	if (o->output) {
		/* It appends, so that the file can be emptied or rotated meanwhile. */
		int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC | O_NOCTTY,
			      0666);

		/* The daemon does not trace what is down the pipe on a reader's descriptor 1. */
		if (fd < 0 || dup2(fd, STDOUT_FILENO) < 0)
			err(1, "%s", name);
		close(fd);
	} else if ((fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY) {
		errx(1, "standard output is closed; give -w FILE");
	}
	if (!o->suffix && isatty(STDOUT_FILENO))
		out->suffix = ".txt";
	if (streq(mount_value("status", "overwrite"), "no"))
		out->stream_fd =
			mount_open(twin_path(out, out->records, "bpf"), O_RDONLY | O_NONBLOCK);
}

static int bytes_print(const char *data, size_t size)
{
	while (size) {
		ssize_t done = write(STDOUT_FILENO, data, size);

		if (done < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ .fd = STDOUT_FILENO, .events = POLLOUT }, 1, -1);
		else if (done < 0 && errno != EINTR)
			return -errno;
		data += max(done, 0);
		size -= max(done, 0);
	}
	return 0;
}

/* It waits in poll(), since a read that waits would keep the machine from suspending. */
int output_follow(struct output *out, int watched_fd)
{
	struct pollfd fds[] = { { .fd = watched_fd, .events = POLLIN },
				{ .fd = STDOUT_FILENO },
				{ .fd = -1, .events = POLLIN } };
	struct pollfd *watched = &fds[0], *output = &fds[1], *stream = &fds[2];
	ssize_t got;
	int ret;

	while ((got = read(out->stream_fd, block, sizeof(block)))) {
		if (got < 0 && errno != EAGAIN && errno != EINTR)
			mount_fail("bpf");
		if (got > 0 && !out->whole && (ret = bytes_print(block, got)))
			return ret;
		stream->fd = got < 0 ? out->stream_fd : -1;
		if (poll(fds, ARRAY_SIZE(fds), got < 0 ? -1 : 0) <= 0)
			continue;
		if (watched->revents) {
			mount_stop();
			watched->fd = -1;
		} else if (output->revents && got < 0 && !stream->revents) {
			return -EPIPE;
		}
	}
	return 0;
}

/* Unless it is NULL, "opening" takes the place of the brace that starts each line. */
static int file_print(const char *path, const char *opening)
{
	int fd __cleanup(fd_close) = mount_open(path, O_RDONLY), ret = 0;
	struct text text __cleanup(text_free) = {};
	bool starts_line = true;
	ssize_t got;

	while (!ret && (got = TEMP_FAILURE_RETRY(read(fd, block, sizeof(block))))) {
		if (got < 0)
			mount_fail(path);
		text.length = 0;
		for (ssize_t i = 0; opening && i < got; starts_line = block[i++] == '\n')
			if (starts_line && block[i] == '{')
				text_puts(&text, opening);
			else
				text_putc(&text, block[i]);
		ret = opening ? bytes_print(text_whole(&text), text.length) :
				bytes_print(block, got);
	}
	return ret;
}

static int table_print(const struct output *out, const char *file)
{
	const char *name = folder_name(file), *path = twin_path(out, "", file);
	struct text text __cleanup(text_free) = {};

	if (out->tables.count == 1)
		return file_print(path, NULL);
	if (streq(out->suffix, ".json")) {
		text_puts(&text, "{\"of\":");
		escape_json(&text, name, strlen(name));
		text_putc(&text, ',');
		return file_print(path, text_whole(&text));
	}
	text_printf(&text, "%s# %s\n", streq(out->suffix, ".txt") ? "\n" : "", name);
	return bytes_print(text_whole(&text), text.length) ?: file_print(path, NULL);
}

int output_finish(struct output *out)
{
	int ret = 0;

	if (out->whole)
		ret = file_print(out->whole, NULL);
	else if (out->stream_fd < 0)
		ret = file_print(twin_path(out, out->records, "snapshot"), NULL);
	vec_for_each(file, &out->tables)
		if (!ret && !out->whole)
			ret = table_print(out, *file);
	/* A network file system may report a full disk only when a descriptor is closed. */
	if (!ret && close(dup(STDOUT_FILENO)))
		ret = -errno;
	return ret;
}
