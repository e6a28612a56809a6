// SPDX-License-Identifier: GPL-2.0-only
#include "host/pipeline.h"
#include "instance/internal.h"
#include "instance/stream.h"

struct stream {
	struct instance *instance;
	enum style style;
	struct reader *reader;
	struct pipeline *pipeline; /* NULL if its readers are traced like anyone */
	bool counted; /* it is counted among the instance's readers */
	/* The rest serves reads without the mount lock, and is unset until the first. */
	struct printer *own_printer;
	struct ksyms *ksyms;
	struct charge charge;
};

static int stream_new(struct instance *in, enum style style, struct stream **out)
{
	assert_mount_locked();
	*out = calloc(1, sizeof(**out));
	if (!in->printers[style])
		in->printers[style] = printer_new(style, in->store.layouts);
	if (!*out || !in->printers[style])
		return -ENOMEM;
	(*out)->instance = in;
	(*out)->style = style;
	return 0;
}

int stream_open(const struct subject *subject, enum style style, const struct encoding *encoding,
		pid_t reader, bool by_root, struct stream **out)
{
	struct instance *in = subject->instance;
	struct bookmark *bookmarks = in->cpus[store_index(&in->store, subject->cpu)].bookmarks;
	/* The mount's group has bookmarks of its own, so that it cannot take what waits for root. */
	int which = (encoding == &encoding_pretty ? 2 : style == STYLE_JSON) + 3 * by_root;
	struct diag d;

	if (stream_new(in, style, out))
		return -ENOMEM;
	if (in->host->settings.overwrite) {
		diag_set(&d, EOPNOTSUPP, 0,
			 "with -o overwrite the records stay in the kernel "
			 "and there are no streams; read a snapshot file");
		refusal_keep(in, reader, NULL, &d);
		return -d.code;
	}
	if (by_root && !in->host->settings.self) {
		(*out)->pipeline = pipeline_new(in->host);
		if (!(*out)->pipeline)
			return -ENOMEM;
	}
	if (subject->probe)
		bookmarks = subject->probe->bookmarks;
	if (reader_new_stream(&in->store, selection_of(subject), encoding, &bookmarks[which],
			      &(*out)->reader))
		return -ENOMEM;
	(*out)->counted = true;
	in->readers++;
	return 0;
}

int stream_open_snapshot(const struct subject *subject, const struct instant *instant,
			 enum style style, const struct encoding *encoding, struct stream **out)
{
	struct snapshot *snapshot = NULL;
	int ret = stream_new(subject->instance, style, out);

	ret = ret ?: subject_snapshot(subject, instant, &snapshot);
	ret = ret ?: reader_new_snapshot(snapshot, encoding, &(*out)->reader);
	snapshot_put(snapshot);
	return ret;
}

void stream_close(struct stream *s)
{
	if (!s)
		return;
	assert_mount_locked();
	if (s->counted)
		s->instance->readers--;
	pipeline_free(s->pipeline);
	reader_free(s->reader);
	printer_free(s->own_printer);
	charge_release(&s->charge);
	free(s);
}

void stream_track_reader(struct stream *s, pid_t thread)
{
	if (s->pipeline)
		pipeline_track_reader(s->pipeline, thread);
}

bool stream_may_reply(const struct stream *s)
{
	return !s->pipeline || pipeline_is_known(s->pipeline);
}

static void symbols_load(struct job *job)
{
	usyms_load(container_of(job, struct tracer, symbols_job)->host.usyms);
}

static void symbols_loaded(struct job *job)
{
	container_of(job, struct tracer, symbols_job)->symbols_queued = false;
}

ssize_t stream_read(struct stream *s, u64 offset, size_t size, const char **data)
{
	struct instance *in = s->instance;
	struct tracer *t = in->tracer;
	struct printer *printer = in->printers[s->style];
	ssize_t got;

	assert_mount_locked();
	printer_prepare(printer, in->host->ksyms, in->host->usyms);
	got = reader_read(s->reader, printer, offset, size, data);
	if (got != -ENODATA)
		return got;
	if (!t->symbols_queued) {
		t->symbols_queued = true;
		t->symbols_job =
			(struct job){ JOB_SYMBOLS, symbols_load, .finish = symbols_loaded };
		worker_submit(t->host.pool, &t->symbols_job);
	}
	return -EBUSY;
}

struct reader *stream_reader(const struct stream *s)
{
	return s->reader;
}

bool stream_lead(struct stream *s, u64 offset, const char **data)
{
	struct instance *in = s->instance;

	printer_prepare(in->printers[s->style], in->host->ksyms, in->host->usyms);
	return reader_lead(s->reader, in->printers[s->style], offset, data);
}

bool stream_lend(struct stream *s, u64 offset, size_t size)
{
	struct host *h = s->instance->host;

	assert_mount_locked();
	if (!reader_lend(s->reader, offset, size))
		return false;
	if (!s->own_printer && charge_take(&s->charge, PRINTER_BYTES, CLAIM_LASTING))
		s->own_printer = printer_new(s->style, s->instance->store.layouts);
	if (!s->own_printer) {
		charge_release(&s->charge);
		reader_take_back(s->reader);
		return false;
	}
	s->ksyms = ksyms_get(h->ksyms);
	printer_prepare(s->own_printer, s->ksyms, h->usyms);
	return true;
}

ssize_t stream_read_lent(struct stream *s, u64 offset, size_t size, const char **data)
{
	return reader_read(s->reader, s->own_printer, offset, size, data);
}

void stream_take_back(struct stream *s)
{
	assert_mount_locked();
	reader_take_back(s->reader);
	ksyms_put(s->ksyms);
}
