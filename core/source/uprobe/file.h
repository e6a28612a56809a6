/* SPDX-License-Identifier: GPL-2.0-only */
/* The daemon's side of all probes in files. A site's id is its offset in the file. */
#pragma once

#include "source/kprobe/events.h"
#include "source/uprobe/analysis.h"

/* A breakpoint has a place in a file, and one row in the map that bpf/traps.h describes. */
struct breakpoint {
	u64 offset, semaphore;
	u16 file;
	bool is_entry; /* it runs the entry's program, and not the main one */
	u32 group;
};

typedef vec(int) filter_list;

/* The attachment of a probe in a file. attach.c explains how its breakpoints go in. */
struct uprobe {
	struct attachment attachment;
	const struct resolution *resolution;
	int traps_fd; /* 0 until it is prepared */
	struct shared names;
	struct charge charge;
	vec(struct breakpoint) breakpoints; /* in the order in which they are attached */

	bool uses_link; /* or else events */
	enum trapping {
		TRAPPING_ALL, /* there is no scope to keep to */
		TRAPPING_SCOPE, /* only the scope's processes trap */
		TRAPPING_OUTSIDE, /* there is a scope, but the processes outside it trap too */
	} trapping;
	vec(struct uprobe_event {
		struct event_path path;
		int id;
	}) events;
	filter_list filters; /* the perf events that have the scope's threads trap */
};

/* This is a site's context. */
struct place_context {
	struct site_context site;
	const struct user_place *place;
};

#define place_of(checker) container_of((checker)->site, struct place_context, site)->place

/* context.c: what a place offers to expressions and to its programs. */
void place_context_fill(struct place_context *context, bool is_return, bool is_alone);
void place_hook_fill(struct hook *hook, const struct user_place *place);
int usdt_site_add(struct resolver *r, const struct site *site, struct site_context *context);

/* attach.c: the operations of a struct source. */
int uprobe_prepare(struct attachment *a, const struct arming *arming, struct diag *d);
int uprobe_attach(struct attachment *a, const struct arming *arming, struct diag *d);
void uprobe_detach(struct attachment *a, const struct attacher *attacher);
void uprobe_release(struct attachment *a);
bool uprobe_scope_changed(struct attachment *a, const struct attacher *attacher);
size_t uprobe_sites_bytes(const struct attachment *a, const struct attacher *attacher);
void uprobe_notes_print(const struct attachment *a, struct text *out);
