// SPDX-License-Identifier: GPL-2.0-only
#include <utlist.h>

#include "stream/drain.h"

#define TICK_NS (10 * NSEC_PER_MSEC)
#define POLL_NS (100 * NSEC_PER_MSEC)
/* The horizon waits this long for a record in flight. After that it arrives late, if ever. */
#define STALL_NS (500 * NSEC_PER_MSEC)

/* Stores a ring's records, each after the older records of the CPU's inlets. */
static noinline void records_interleave(struct drain_cpu *c, const struct tracefs_record *record,
					size_t count)
{
	for (; count; count--) {
		inlets_take(c->inlets, c->drain->store, record->time_ns);
		store_accept(c->drain->store, c->cpu, record, 1);
		record = (const void *)((const u8 *)record + TRACEFS_PADDED(record->size));
	}
}

static void records_take(void *context, const struct tracefs_record *record, size_t count)
{
	const struct tracefs_record *last =
		(const void *)((const u8 *)record + (count - 1) * TRACEFS_PADDED(record->size));
	struct drain_cpu *c = context;

	c->arrived += count;
	c->last_time_ns = last->time_ns;
	if (unlikely(c->inlets))
		records_interleave(c, record, count);
	else
		store_accept(c->drain->store, c->cpu, record, count);
}

static void ring_drain(struct drain_cpu *c, bool flush)
{
	struct transport *t = c->drain->transport;

	if (!c->ring)
		return;
	if (flush) {
		t->ops->flush(c->ring);
		c->since_flush = 0;
	}
	c->since_flush += t->ops->drain(c->ring);
}

/* Adds an @lost note for each gap that no record of its probe has followed yet. */
static void losses_note(struct drain_cpu *c)
{
	struct store *s = c->drain->store;
	struct feed *feed;

	/* The counters are read first, so that the notes follow the records from before them. */
	DL_FOREACH(s->feeds, feed)
		if (feed->state)
			feed->shares[c->cpu].lost_seen =
				load_acquire(&feed->state->cpus[c->cpu].of[COUNT_LOST]);
	ring_drain(c, true);
	DL_FOREACH(s->feeds, feed)
		store_note_lost(s, c->cpu, feed, feed->shares[c->cpu].lost_seen,
				max(c->last_time_ns, s->horizon_ns));
}

/* Drains one CPU. Returns whether a record from before this call is still in flight. */
static bool cpu_drain(struct drain_cpu *c, bool flush, u64 now)
{
	const struct cpu_state *state = &c->drain->state->cpus[c->cpu];
	u64 entered = load_acquire(&state->entered) - c->written_off;
	u64 before = c->arrived + c->lost, lost;
	bool was_in_flight = entered > before, progressed, more_entered;

	if (entered == before && !c->awake)
		return false;
	ring_drain(c, flush);
	lost = load_acquire(&state->lost);
	if (lost != c->lost)
		losses_note(c);
	/* Only a flush tells the module of the room that we have made. */
	else if (c->since_flush >= c->drain->transport->ring_size / 2)
		ring_drain(c, true);
	c->lost = lost;
	progressed = c->arrived + c->lost != before;

	if (progressed || !was_in_flight)
		c->stalled_since_ns = 0;
	else if (!c->stalled_since_ns)
		c->stalled_since_ns = now;
	else if (now - c->stalled_since_ns > STALL_NS)
		c->written_off += entered - before;
	/* A record that was written off may have come after all. */
	if (entered < before)
		c->written_off -= min(c->written_off, before - entered);
	more_entered = load_acquire(&state->entered) - c->written_off > entered;
	c->awake = !flush || progressed || was_in_flight || more_entered;
	return entered > c->arrived + c->lost;
}

static void call_soon(struct drain *d)
{
	if (!d->call.set)
		timer_set(&d->call, 1);
}

static void drain_pass(struct drain *d, bool flush)
{
	struct store *s = d->store;
	bool stopped = load_acquire(&d->state->stopped), awake = false, quiet_since_stop, busy;
	/* These inlets go first, so that the times that they stamp are below the horizon. */
	unsigned int needs = inlets_settle(d->cpus[s->cpu_count].inlets, s, FOREVER, stopped);
	u64 now = now_ns(), horizon = now;

	for (int cpu = 0; !d->transport->overwrite && cpu < s->cpu_count; cpu++) {
		struct drain_cpu *c = &d->cpus[cpu];
		bool in_flight = cpu_drain(c, flush, now);
		u64 complete_ns = in_flight ? c->last_time_ns : now;

		if (c->inlets)
			needs |= inlets_settle(c->inlets, s, max(complete_ns, s->horizon_ns),
					       stopped);
		horizon = min(horizon, complete_ns);
		awake |= c->awake;
	}
	s->horizon_ns = max(s->horizon_ns, horizon);
	/* After a "stop" action, a quiet pass shows that the last programs have finished. */
	d->awaits_misses |= !stopped;
	quiet_since_stop = d->stop_seen && !awake && !d->awaits_misses;
	s->ended = stopped && !d->awaits_rows && (s->ended || quiet_since_stop);
	d->stop_seen = stopped;

	busy = !d->transport->overwrite && (awake || stopped != s->ended);
	if (!d->tick.set && (busy || (needs & INLET_BUSY)))
		timer_set(&d->tick, TICK_NS);
	if (!d->poll.set && (needs & INLET_POLLED))
		timer_set(&d->poll, POLL_NS);
	if (needs & INLET_BEHIND)
		call_soon(d);
	d->passed(d);
}

void drain_now(struct drain *d)
{
	drain_pass(d, true);
}

static void tick_expired(struct timer *timer)
{
	drain_now(container_of(timer, struct drain, tick));
}

static void poll_expired(struct timer *timer)
{
	drain_now(container_of(timer, struct drain, poll));
}

static void call_expired(struct timer *timer)
{
	/* This pass does not flush, since each record would then wake us again. */
	drain_pass(container_of(timer, struct drain, call), false);
}

static void ring_ready(struct watch *watch)
{
	struct drain_cpu *c = container_of(watch, struct drain_cpu, watch);

	c->awake = true;
	call_soon(c->drain);
}

static void records_replay(void *context, const struct tracefs_record *record, size_t count)
{
	struct drain_cpu *c = context;
	const struct feed *feed = record_feed(c->drain->store->layouts, record);

	if (!feed || record->time_ns > feed->cleared_ns)
		store_accept(c->drain->store, c->cpu, record, count);
}

static int cpu_replay(struct drain_cpu *c)
{
	struct store *s = c->drain->store;
	struct feed *feed;
	int ret;

	/* An offline CPU has no ring, and its history is all that is left of its records. */
	if (!c->ring)
		return 0;
	store_empty(s, c->cpu);
	DL_FOREACH(s->feeds, feed) {
		struct share *share = &feed->shares[c->cpu];

		share->noted = share->cleared;
		if (!feed->state)
			continue;
		share->lost_seen = load_acquire(&feed->state->cpus[c->cpu].of[COUNT_LOST]);
		share->recorded_seen = load_acquire(&feed->state->cpus[c->cpu].of[COUNT_RECORDED]);
	}
	ret = c->drain->transport->ops->replay(c->ring);
	/* This counts what the ring has overwritten, and the losses that no record follows. */
	DL_FOREACH(s->feeds, feed) {
		struct share *share = &feed->shares[c->cpu];
		u64 made = share->recorded_seen - share->counts_cleared[COUNT_RECORDED], found;

		if (ret || !feed->state)
			continue;
		store_note_lost(s, c->cpu, feed, share->lost_seen, now_ns());
		found = share->weights.appended - share->weights.cleared -
			(share->noted.all - share->cleared.all);
		if (feed->makes_records && made > found)
			share_drop(share, &s->histories[c->cpu], 0, made - found);
	}
	return ret;
}

int drain_for_snapshot(struct drain *d)
{
	int ret = 0;

	for (int cpu = 0; d->transport->overwrite && !ret && cpu < d->store->cpu_count; cpu++)
		ret = cpu_replay(&d->cpus[cpu]);
	drain_now(d);
	return ret;
}

void drain_forget(struct drain *d)
{
	drain_now(d);
	for (int cpu = 0; d->transport->overwrite && cpu < d->store->cpu_count; cpu++)
		if (d->cpus[cpu].ring)
			d->cpus[cpu].ring->floor = d->transport->ops->flush(d->cpus[cpu].ring);
}

int drain_ring_add(struct drain *d, struct ring *ring)
{
	struct drain_cpu *c = &d->cpus[ring->cpu];

	c->ring = ring;
	ring->context = c;
	ring->take = d->transport->overwrite ? records_replay : records_take;
	if (d->transport->overwrite)
		return 0;
	return watch_add(ring->fd, EPOLLIN | EPOLLET, &c->watch);
}

struct ring *drain_ring_take(struct drain *d, int cpu)
{
	struct drain_cpu *c = &d->cpus[cpu];
	struct ring *ring = c->ring;

	if (!ring)
		return NULL;
	if (d->transport->overwrite)
		cpu_replay(c);
	else
		watch_remove(ring->fd);
	c->awake = true;
	drain_now(d);
	c->ring = NULL;
	return ring;
}

int drain_inlet_add(struct drain *d, struct inlet *inlet, struct diag *diag)
{
	/* The notes have no ring, so their watch only calls for a pass. */
	struct watch *watch = &d->cpus[d->store->cpu_count].watch;
	int ret = watch_add(inlet->fd, EPOLLIN | EPOLLET, watch);

	if (ret)
		return diag_errno(diag, ret, "cannot watch %s", inlet->buffer->name);
	inlet->is_on = !load_acquire(&d->state->stopped) && !load_acquire(&inlet->feed->state->off);
	LL_PREPEND(d->cpus[store_index(d->store, inlet->history_cpu)].inlets, inlet);
	call_soon(d);
	return 0;
}

struct inlet *drain_inlet_find(const struct drain *d, const struct feed *feed, int cpu)
{
	struct inlet *inlet;

	for (int i = NO_CPU; i < d->store->cpu_count; i++)
		LL_FOREACH(d->cpus[store_index(d->store, i)].inlets, inlet)
			if ((!feed || inlet->feed == feed) && (cpu == NO_CPU || inlet->cpu == cpu))
				return inlet;
	return NULL;
}

void drain_inlet_remove(struct drain *d, struct inlet *inlet)
{
	watch_remove(inlet->fd);
	LL_DELETE(d->cpus[store_index(d->store, inlet->history_cpu)].inlets, inlet);
	inlet->next = NULL;
	inlets_settle(inlet, d->store, FOREVER, true);
}

int drain_init(struct drain *d, struct transport *t, struct store *s)
{
	*d = (struct drain){ t, s, .state = t->maps->state };
	d->cpus = calloc(s->cpu_count + 1, sizeof(*d->cpus));
	if (!d->cpus)
		return -ENOMEM;
	for (int cpu = 0; cpu <= s->cpu_count; cpu++)
		d->cpus[cpu] = (struct drain_cpu){ d, { ring_ready }, .cpu = cpu };
	if (timer_open(&d->tick, tick_expired) || timer_open(&d->poll, poll_expired) ||
	    timer_open(&d->call, call_expired))
		return -errno;
	return 0;
}

void drain_free(struct drain *d)
{
	free(d->cpus);
	timer_close(&d->tick);
	timer_close(&d->poll);
	timer_close(&d->call);
}
