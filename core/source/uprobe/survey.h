/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A survey finds the sites of one definition in its file. It runs in an inspector, and answers with
 * a row of findings. Each is a struct finding and a name, and then a text or the place's arrays.
 */
#ifndef SOURCE_UPROBE_SURVEY_H
#define SOURCE_UPROBE_SURVEY_H

#include "source/source.h"
#include "source/uprobe/code.h"
#include "source/uprobe/place.h"

struct finding {
	enum {
		FOUND_PLACE,
		FOUND_OBSTACLE, /* to a site, which is skipped */
		FOUND_NOTE,
	} kind;
	int code; /* of an obstacle */
	struct user_place place;
};

typedef vec(struct binary_symbol) symbol_list;

struct slot {
	u64 address, resolver;
	const char *symbol; /* NULL if it has a resolver */
};

struct surveyed_file {
	struct user_code code;
	struct lease lease;
	const char *path;
	bool is_usable;
	/* The slots that its PLT jumps through, by address; empty until they are needed. */
	vec(struct slot) slots;
	symbol_list exports; /* by name; empty until they are needed */
};

struct survey {
	const struct definition *def;
	pid_t daemon;
	struct surveyed_file files[PLACE_FILES];
	size_t file_count;
	bool has_libraries;
	struct parcel *answer;
	struct diag *d;
};

typedef vec(struct way) way_list;
typedef vec(struct arrival) arrival_list;

/* These fail only if the whole definition does. Each gives the survey's findings. */
typedef int surveyor(struct survey *s);
int functions_survey(struct survey *s);
int marks_survey(struct survey *s);

/* findings.c */
void finding_add_place(struct survey *s, const struct user_place *place);
/* With what the survey's diag says. */
void finding_add_obstacle(struct survey *s, const struct user_place *place);
void finding_add_note(struct survey *s, const char *fmt, ...) __printf(2, 3);
int findings_limit_check(struct survey *s, size_t count);

/* match.c: the functions that the definition names, with each place once. */
int functions_match(struct survey *s, symbol_list *out);

/* entry.c: refuses a place inside an instruction, and finds where its breakpoint can go. */
int place_settle(struct user_code *c, struct user_place *place, struct diag *d);

/* ways.c: of the function at that address of the probed file. Free both whatever it returns. */
int ways_find(struct survey *s, u64 address, way_list *ways, arrival_list *arrivals);

/* linkage.c */
struct callees {
	u32 file;
	u64 addresses[IMPLEMENTATIONS_MAX];
	size_t count; /* 0 if they are not known */
	bool is_certain; /* no other library can take their place */
};

/* The functions whose address the loader may put in that slot of that file. */
void callees_find(struct survey *s, u32 file, u64 slot, struct callees *out);
void survey_close(struct survey *s);

#endif
