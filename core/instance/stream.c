// SPDX-License-Identifier: GPL-2.0-only
#include "host/pipeline.h"
#include "instance/internal.h"
#include "instance/stream.h"

static int stream_init(struct stream *s, struct instance *in, enum style style)
{
	assert_mount_locked();
	*s = (struct stream){ in, .style = style };
	store_release(&lists_due_ns, now_ns());
	if (!in->printers[style])
		in->printers[style] = printer_new(style, in->store.layouts);
	return in->printers[style] ? 0 : -ENOMEM;
}

int stream_open(const struct subject *subject, enum style style, const struct encoding *encoding,
		pid_t reader, bool by_root, struct stream *s)
{
	struct instance *in = subject->instance;
	struct bookmark *bookmarks = in->cpus[store_index(&in->store, subject->cpu)].bookmarks;
	/* The mount's group has bookmarks of its own, so that it cannot take what waits for root. */
	int which = (encoding == &encoding_pretty ? 2 : style == STYLE_JSON) + 3 * by_root;
	struct diag d;

	if (stream_init(s, in, style))
		return -ENOMEM;
	if (in->host->settings.overwrite) {
		diag_set(&d, EOPNOTSUPP, 0,
			 "with -o overwrite the records stay in the kernel "
			 "and there are no streams; read a snapshot file");
		refusal_keep(in, reader, NULL, &d);
		return -d.code;
	}
	if (by_root && !in->host->settings.self && !(s->pipeline = pipeline_new(in->host)))
		return -ENOMEM;
	if (subject->probe)
		bookmarks = subject->probe->bookmarks;
	if (reader_new_stream(&in->store, selection_of(subject), encoding, &bookmarks[which],
			      &s->reader))
		return -ENOMEM;
	s->counted = true;
	in->readers++;
	return 0;
}

int stream_open_snapshot(const struct subject *subject, const struct instant *instant,
			 enum style style, const struct encoding *encoding, struct stream *s)
{
	struct snapshot *snapshot = NULL;
	int ret = stream_init(s, subject->instance, style);

	ret = ret ?: subject_snapshot(subject, instant, &snapshot);
	ret = ret ?: reader_new_snapshot(snapshot, encoding, &s->reader);
	snapshot_put(snapshot);
	return ret;
}

void stream_close(struct stream *s)
{
	assert_mount_locked();
	if (s->counted)
		s->instance->readers--;
	pipeline_free(s->pipeline);
	reader_free(s->reader);
	printer_free(s->own_printer);
	charge_release(&s->charge);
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

struct printer *stream_printer(const struct stream *s)
{
	struct instance *in = s->instance;

	assert_mount_locked();
	printer_prepare(in->printers[s->style], in->host->ksyms, in->host->usyms);
	return in->printers[s->style];
}

ssize_t stream_read(struct stream *s, u64 offset, size_t size, const char **data)
{
	struct tracer *t = s->instance->tracer;
	ssize_t got;

	if (s->is_lent)
		return reader_read(s->reader, s->own_printer, offset, size, data);
	got = reader_read(s->reader, stream_printer(s), offset, size, data);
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
	s->is_lent = true;
	s->ksyms = ksyms_get(h->ksyms);
	printer_prepare(s->own_printer, s->ksyms, h->usyms);
	return true;
}

void stream_take_back(struct stream *s)
{
	assert_mount_locked();
	reader_take_back(s->reader);
	ksyms_put(s->ksyms);
	s->is_lent = false;
}
