/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A mount's tracer is the host, and the instances with their probes. The filesystem sees only the
 * headers of this folder, and of those neither internal.h nor batch.h.
 *
 * Threads: the thread that opens a tracer is the loop, and holds the mount lock until it closes the
 * tracer. The calls need the mount lock. Callbacks come with it held, on any thread.
 */
#pragma once

#include "base/diag.h"
#include "base/text.h"
#include "base/worker.h"
#include "host/settings.h"

struct tracer;
struct instance;
struct instant;
struct probe;
struct span;

/* A subject is what a folder and its files are about. */
struct subject {
	struct instance *instance;
	int cpu; /* or NO_CPU */
	struct probe *probe; /* or NULL */
	struct span *span; /* or NULL */
	u64 map; /* for a map's file, its index in the probe; for a type's, type_name_hash() */
};

/* A process may open one tracer. Close *out whatever this returns, and then exit. */
int tracer_open(const struct settings *settings, struct tracer **out, struct diag *d);
/* Stops every instance and cancels their requests, since the mount is about to go. */
void tracer_leave(struct tracer *t);
/* Removes the instances and ends the threads. No subject may be held. Accepts NULL. */
void tracer_close(struct tracer *t);

/* Has changed() called whenever a reader may have something new. NULL ends that. */
void tracer_notify(struct tracer *t, void (*changed)(void));
/* Runs a job that makes a file in the pool. It waits only for jobs of the same kind. */
void tracer_render(struct tracer *t, struct job *job, enum job_kind kind);

/* On a refusal the instance is NULL, and the top's "error" tells the caller why. */
typedef void instance_made(void *context, struct instance *instance, int result);
void instance_make(struct tracer *t, const char *name, pid_t caller, instance_made *made,
		   void *context);
/*
 * Removes an instance. Its name goes at once, and its readers get an end of file. removed(), if
 * set, is called when the kernel is clean, or at once if a request is under way, since that request
 * may be waiting for the caller.
 */
void instance_remove(struct instance *in, void (*removed)(void *context), void *context);

/*
 * Instances, probes and spans have rising serial numbers, which no two share; the top's is 0. The
 * "from" calls return the first with at least that serial, or NULL if there is none.
 */
struct instance *instance_from(const struct tracer *t, u64 serial);
/* Returns when it was stopped, or 0 while it runs. Any thread may call it. */
u64 instance_stopped_ns(const struct instance *in);
/* Updates each probe's "missed" and its inlets' counts. Any worker may call it. */
void instance_count_missed(struct instance *in);
int instance_cpu_count(const struct instance *in);
/* Returns whether the instance has ever seen that CPU online. */
bool instance_has_cpu(const struct instance *in, int cpu);

struct probe *probe_named(const struct instance *in, const char *name);
struct probe *probe_from(const struct instance *in, u64 serial);
bool probe_has_table(const struct probe *probe);
bool probe_has_trees(const struct probe *probe);
/* Returns the name of the i-th map of the probe's object that has files, or NULL past the last. */
const char *probe_map_name(const struct probe *probe, size_t i);

struct span *span_from(const struct instance *in, u64 serial);

/* Finds the instance, probe or span with that serial. The subject has no CPU. */
bool subject_find(const struct tracer *t, u64 serial, struct subject *out);
u64 subject_serial(const struct subject *s);
const char *subject_name(const struct subject *s);
/* These tell roughly how much a subject's files have to show. */
u64 subject_record_bytes(const struct subject *s);
u64 subject_row_count(const struct subject *s);
/* A held subject stays valid when it is removed. */
void subject_get(const struct subject *s);
void subject_put(const struct subject *s);

/* Keeps a refusal for the "error" file of that thread's process. line may be NULL. */
void refusal_keep(struct instance *in, pid_t thread, const char *line, const struct diag *d);
/* Prints the line, a caret and the cause. Any thread may call it. */
void refusal_print(const char *line, const struct diag *d, struct text *out);
