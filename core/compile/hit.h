/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A probe's program and a call in a user's object both follow this hit protocol:
 *
 *   hit_begin()   finds this CPU's counters
 *   hit_admit()   leaves uncounted if the probe is off, the instance stopped or the process
 *                 outside the scope; and as "excluded" if it is the daemon's or a reader's doing.
 *                 For the end of a span, both were judged at its begin
 *   hit_claim()   finds room for the record
 *   ...           the caller filters, thins and fills in the record, or updates a table
 *   hit_submit()  hands the record over
 *   hit_end()     counts, and gives the room back
 *
 * Counting. Past the scope, every exit adds one to exactly one counter, so that
 * hits = recorded + filtered + excluded + skipped + lost. Before the claim the caller leaves
 * through out.early[COUNTER], and after it through out.recorded, filtered, skipped, unsent
 * or unkept.
 *
 * Loss. A lost hit adds one to the probe's counter, whose value every later record of that probe
 * and CPU carries, so the daemon knows where the gap is. It also adds one to its CPU's "entered"
 * and "lost", which tells the daemon of a gap that no record follows.
 *
 * Waking. The first record after a quiet spell wakes the daemon; stream/drain.h has the rest. No
 * record would tell it of a "do stop", or of a record too big for an empty ring, so those are
 * followed by a doorbell: a record with no content, which is dropped on arrival.
 */
#pragma once

#include "compile/emitter.h"

void hit_begin(struct emitter *e, label no_cpu);
/*
 * With is_in_scope, the scope has been judged already. This also leaves as "missed" if a module
 * that the plan relies on has been unloaded since.
 */
void hit_admit(struct emitter *e, bool is_in_scope);
/* These are parts of hit_admit(). The first leaves uncounted if the probe is off. */
void hit_check_switch(struct emitter *e);
void hit_check_cpu(struct emitter *e, label other);
void hit_check_stop(struct emitter *e, label stopped);
void hit_check_exclusion(struct emitter *e);
/* The size is that of the fields, and matters for a record on the stack. */
void hit_claim(struct emitter *e, int fixed_size);
/* Gives the record's room back, on an exit that is not counted. */
void hit_release(struct emitter *e);
/* Takes $time, after the claim. With is_record_time, that is to be the record's TIME as well. */
void hit_time(struct emitter *e, bool is_record_time);
/* The header must have the id and the site. A NULL layout is that of a user's own record. */
void hit_submit(struct emitter *e, const struct layout *layout);
/* Code falls into this as recorded, and out of it at out.uncounted. */
void hit_end(struct emitter *e);

/* Leaves through out.unsent or out.unkept: for that cause, unless R0 has OUTCOME_NESTED. */
void hit_lose(struct emitter *e, const label *exits, enum loss cause);
/* Takes back a hit that was counted towards the action "limit". */
void hit_refund_limit(struct emitter *e);

/* Fills in the header's id, and its site if the hook has that there. */
void emit_identity(struct emitter *e, u16 id);
/* Fills in the task and the time of the record's header. */
void emit_stamp(struct emitter *e);
