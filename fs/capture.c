// SPDX-License-Identifier: GPL-2.0-only
/*
 * capture.tar holds an instance's finite files as they were at one instant. Its snapshots are
 * printed only as they are read, each twice, since a member's size comes before its contents.
 */
#include <endian.h>
#include <tar.h>
#include <utlist.h>

#include "base/arena.h"
#include "base/escape.h"
#include "fs.h"
#include "instance/stream.h"

#define TAR_BLOCK 512UL
#define TAR_NAME_MAX 100
#define TAR_PREFIX_MAX 155
/* So many zeros follow the last member. */
#define TAR_END_SIZE (2 * TAR_BLOCK)
/* In the ustar format a member is a header, its contents, and zeros to the end of a block. */
#define tar_member_size(size) (TAR_BLOCK + ALIGN(size, TAR_BLOCK))

struct tar_header {
	char name[TAR_NAME_MAX], mode[8], uid[8], gid[8], size[12], mtime[12], checksum[8], type;
	char link[100], magic[TMAGLEN], version[TVERSLEN], owners[64], device[16];
	char prefix[TAR_PREFIX_MAX], padding[12];
};

struct tar_member {
	const char *folder, *name; /* the folder ends in a slash, or is empty */
	const struct file *file; /* for the manifest, that of capture.tar */
	struct report report; /* its subject is held */
	struct stream stream; /* a snapshot has this in place of the report's contents */
	int error; /* why it is left out */
	u64 size, end; /* the latter is the offset of the next member, or 0 until it is measured */
	struct tar_member *prev, *next;
};

struct capture {
	struct handle *handle;
	struct arena arena;
	struct tar_member *members; /* the manifest first */
	u64 size; /* 0 until a read has found the end */
	struct tar_member *printing; /* the one snapshot that may hold text */
	char buffer[32 << 10]; /* has what was read last, unless that is a snapshot's text */

	struct instant *instant; /* these serve the taking */
	struct job job;
	int result;
};

/* A number that is too large for eleven octal digits is binary, as GNU's and BSD's tar have it. */
static void tar_number_put(char field[12], u64 value)
{
	u64 big_endian = htobe64(value);

	if (value < 1ULL << 33) {
		snprintf(field, 12, "%011llo", value);
		return;
	}
	field[0] = (char)0x80;
	memcpy(field + 4, &big_endian, sizeof(big_endian));
}

static void tar_header_fill(char out[TAR_BLOCK], const char *folder, const char *name, u64 size,
			    u64 mtime_s)
{
	struct tar_header h = { .mode = "0000640", "0000000", "0000000", .magic = TMAGIC };
	unsigned int sum = 0;

	h.type = REGTYPE;
	memcpy(h.version, TVERSION, TVERSLEN);
	memcpy(h.name, name, strlen(name));
	memcpy(h.prefix, folder, *folder ? strlen(folder) - 1 : 0);
	tar_number_put(h.size, size);
	tar_number_put(h.mtime, mtime_s);
	memset(h.checksum, ' ', sizeof(h.checksum));
	for (size_t i = 0; i < sizeof(h); i++)
		sum += ((const u8 *)&h)[i];
	snprintf(h.checksum, sizeof(h.checksum), "%06o", sum);
	memcpy(out, &h, TAR_BLOCK);
}

/* Makes at once all that needs the mount lock. */
static int file_add(struct capture *c, const struct entry *entry, const char *folder,
		    const char *name)
{
	const struct file *file = entry->file;
	struct tar_member *m = arena_new(&c->arena, struct tar_member);

	name = arena_strdup(&c->arena, name);
	if (c->arena.failed)
		return -ENOMEM;
	*m = (struct tar_member){ folder, name, .file = file };
	report_init(&m->report, &entry->subject, style_of(file), file->print);
	m->report.instant = c->instant;
	subject_get(&entry->subject);
	DL_APPEND(c->members, m);

	if ((file->flags & FILE_ROOT_ONLY) && !c->handle->by_root)
		m->error = -EACCES;
	else if (strlen(name) > TAR_NAME_MAX || strlen(folder) > TAR_PREFIX_MAX)
		m->error = -ENAMETOOLONG;
	else if (file->kind == &kind_snapshot)
		m->error = stream_open_snapshot(&entry->subject, c->instant, style_of(file),
						file->encoding, &m->stream);
	else if (file->report && file->kind != &kind_slow_view)
		m->error = report_make(&m->report, file->report);
	return 0;
}

static int folder_add(struct capture *c, const struct entry *folder, const char *path)
{
	struct entry entry;
	const char *name;
	u64 index = 0;
	int ret = path ? 0 : -ENOMEM;

	while (!ret && (name = entry_child(folder, &index, &entry))) {
		const struct file *file = entry.file;

		if (file && file->kind != &kind_stream && !(file->flags & FILE_NOT_CAPTURED))
			ret = file_add(c, &entry, path, name);
		else if (!file && entry.folder != FOLDER_CPU && entry.folder != FOLDER_INSTANCES)
			ret = folder_add(c, &entry, arena_printf(&c->arena, "%s%s/", path, name));
	}
	return ret;
}

static void slow_views_make(struct capture *c, bool of_counts)
{
	for (struct tar_member *m = c->members; m; m = m->next) {
		if (m->error || m->file->kind != &kind_slow_view ||
		    of_counts != !!(m->file->flags & FILE_OF_COUNTS))
			continue;
		m->error = report_make(&m->report, m->file->report);
		if (m->error)
			report_free(&m->report);
	}
}

/* The counters come last, since they are made to agree with the tables. */
static void taking_run(struct job *job)
{
	struct capture *c = container_of(job, struct capture, job);
	struct text *manifest = &c->members->report.text;

	slow_views_make(c, false);
	c->result = instant_settle(c->instant);
	slow_views_make(c, true);
	instant_finish(c->instant, manifest);
	for (struct tar_member *m = c->members; m; m = m->next) {
		if (!m->error)
			continue;
		text_printf(manifest, "absent %s", m->folder);
		escape_word(manifest, m->name, strlen(m->name));
		text_printf(manifest, " %s\n", strerror(-m->error));
	}
	if (manifest->failed)
		c->result = -ENOMEM;
}

static void taking_finish(struct job *job)
{
	struct capture *c = container_of(job, struct capture, job);

	instant_free(c->instant);
	handle_opened(c->handle, c->result);
}

void capture_take(struct handle *h, struct capture **out)
{
	struct capture *c = *out = malloc(sizeof(**out));
	struct entry top = entry_make(FOLDER_INSTANCE, h->entry.subject, 0);

	if (!c) {
		handle_opened(h, -ENOMEM);
		return;
	}
	*c = (struct capture){ h, .job = { .run = taking_run, .finish = taking_finish } };
	c->result = instant_take(top.subject.instance, &c->instant);
	c->result = c->result ?: file_add(c, &h->entry, "", "manifest");
	c->result = c->result ?: folder_add(c, &top, "");
	if (c->result)
		taking_finish(&c->job);
	else
		tracer_render(fs.tracer, &c->job, JOB_REPORT);
}

static ssize_t snapshot_print(struct capture *c, struct tar_member *m, u64 offset, size_t size,
			      const char **data)
{
	if (c->printing && c->printing != m)
		reader_rest(c->printing->stream.reader);
	c->printing = m;
	return stream_read(&m->stream, offset, size, data);
}

static ssize_t member_read(struct capture *c, struct tar_member *m, u64 offset, size_t size,
			   const char **data)
{
	u64 wall_ns = c->handle->opened_ns + wall_offset();

	if (offset < TAR_BLOCK) {
		tar_header_fill(c->buffer, m->folder, m->name, m->size, wall_ns / NSEC_PER_SEC);
		*data = c->buffer + offset;
		return (ssize_t)min(size, TAR_BLOCK - offset);
	}
	if (offset >= TAR_BLOCK + m->size) {
		memset(c->buffer, 0, size);
		return (ssize_t)size;
	}
	if (m->stream.reader)
		return snapshot_print(c, m, offset - TAR_BLOCK, size, data);
	return report_read(&m->report, offset - TAR_BLOCK, size, c->buffer);
}

ssize_t capture_read(struct capture *c, u64 offset, size_t size, const char **data)
{
	u64 start = 0;

	*data = c->buffer;
	size = min(size, sizeof(c->buffer));
	for (struct tar_member *m = c->members; m; m = m->next) {
		const struct reader *reader = m->stream.reader;
		const char *nothing;
		ssize_t ret;

		if (m->error)
			continue;
		if (!m->end) {
			ret = reader ? snapshot_print(c, m, INT64_MAX, 1, &nothing) : 0;
			if (ret)
				return ret;
			m->size = reader ? reader_size(reader) : report_size(&m->report);
			m->end = start + tar_member_size(m->size);
		}
		if (offset < m->end)
			return member_read(c, m, offset - start, min(size, m->end - offset), data);
		start = m->end;
	}
	c->size = start + TAR_END_SIZE;
	size = min(size, c->size - min(offset, c->size));
	memset(c->buffer, 0, size);
	return (ssize_t)size;
}

u64 capture_size(const struct capture *c)
{
	return c->size;
}

void capture_free(struct capture *c)
{
	if (!c)
		return;
	for (struct tar_member *m = c->members; m; m = m->next) {
		stream_close(&m->stream);
		report_free(&m->report);
		subject_put(&m->report.subject);
	}
	arena_free(&c->arena);
	free(c);
}
