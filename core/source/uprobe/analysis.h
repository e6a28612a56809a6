/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An analysis finds the sites of one definition in its file. It runs in an inspector, and answers
 * with a sequence of findings. Each is a struct finding and a name, followed by an obstacle's text
 * or a place's arrays.
 */
#pragma once

#include "source/source.h"
#include "source/uprobe/code.h"
#include "source/uprobe/place.h"

struct finding {
	enum {
		FOUND_PLACE,
		FOUND_OBSTACLE, /* a site that must be skipped */
		FOUND_NOTE,
	} kind;
	int code; /* an obstacle's errno */
	struct user_place place;
};

typedef vec(struct binary_symbol) symbol_list;

/* A slot is a word that the loader fills in with a function's address, for the PLT to jump to. */
struct slot {
	u64 address; /* first, for by_leading_address() */
	u64 resolver;
	const char *symbol; /* NULL if it has a resolver */
};

struct analysed_file {
	struct user_code code;
	struct lease lease;
	const char *path;
	bool is_usable, has_slots;
	vec(struct slot) slots; /* by address; read when they are first needed */
	symbol_list exports; /* by name; empty until they are needed */
};

struct analysis {
	const struct definition *def;
	pid_t daemon;
	struct analysed_file files[PLACE_FILES];
	size_t file_count;
	bool has_libraries;
	bool has_matched; /* some symbol has the definition's name */
	enum convention go; /* that of compiled Go */
	const struct spot *spots; /* for spots_analyse() */
	size_t spot_count;
	struct message *answer;
	struct diag *d;
};

typedef vec(struct way) way_list;
typedef vec(struct arrival) arrival_list;

/* An analyser adds the findings to the answer. It fails only if the whole definition does. */
typedef int analyser(struct analysis *s);
int functions_analyse(struct analysis *s);
int usdts_analyse(struct analysis *s);
/* Finds the places of the spots that are no symbol's entry. */
int spots_analyse(struct analysis *s);

/* findings.c: an analyser writes its answer with these. */
void finding_add_place(struct analysis *s, const struct user_place *place);
/* Adds an obstacle, whose reason is in s->d. */
void finding_add_obstacle(struct analysis *s, const struct user_place *place);
void finding_add_note(struct analysis *s, const char *fmt, ...) __printf(2, 3);
int findings_limit_check(struct analysis *s, size_t count);

/* match.c: lists the functions that the definition names, with each address once. */
int functions_match(struct analysis *s, symbol_list *out);

/* spots.c: answers a query about the probed file. */
int file_spots_search(struct analysis *s, struct spot_query *query);

/* entry.c: refuses a place inside an instruction, and finds where its breakpoint can go. */
int breakpoint_choose(struct user_code *c, struct user_place *place, struct diag *d);

/* ways.c: finds the ways out of a function in the probed file. Free both lists even on failure. */
int ways_find(struct analysis *s, u64 address, way_list *ways, arrival_list *arrivals);

/* linkage.c */
struct callees {
	u32 file;
	u64 addresses[IMPLEMENTATIONS_MAX];
	size_t count; /* 0 if they are not known */
	bool is_certain; /* no other library can take their place */
};

/* Finds the functions whose address the loader may put in that slot of that file. */
void callees_find(struct analysis *s, u32 file, u64 slot, struct callees *out);
