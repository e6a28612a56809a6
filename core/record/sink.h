/* SPDX-License-Identifier: GPL-2.0-only */
/* A sink says where values are printed, in which style, and with which symbols. */
#pragma once

#include "kernel/ksyms.h"
#include "process/usyms.h"
#include "record/layout.h"

/* Past this, JSON has a number as a string: readers keep them in doubles. */
#define JSON_EXACT_MAX (1ULL << 53)

enum style {
	STYLE_TEXT,
	STYLE_JSON,
	STYLE_KEY, /* as text, but strings have no quotes */
};

/* This caches a user frame's text for a table's keys, whose stacks share most of their frames. */
struct known_frame {
	u64 address, changed_ns; /* when the mappings last changed before the key's first hit */
	pid_t pid;
	bool demangles;
	u8 style, length;
	char word[105];
};

#define KNOWN_FRAMES 1024

struct sink {
	struct text *out;
	enum style style;
	const struct ksyms *ksyms; /* NULL gives addresses */
	struct usyms *usyms; /* NULL gives addresses */
	bool loads_names; /* it may wait for a file to be read */
	struct known_frame *known; /* a cache of KNOWN_FRAMES, for STYLE_KEY; or NULL */
	struct period when; /* the time of the record, or of a row's hits */
	pid_t pid; /* whose user addresses are being printed */
	bool fault, cut; /* set when a printed value was a fault, or was cut */
	bool depends_on_time; /* a name holds for this period only, so must not be cached */
	struct text scratch; /* the owner frees it */
	/* Only a printer's sink has these. */
	struct layout *const *layouts;
	s64 wall_offset_ns;
};

static inline bool sink_is_json(const struct sink *sink)
{
	return sink->style == STYLE_JSON;
}

/* Prints an escaped word, which in JSON is a string. */
void sink_word(struct sink *sink, const char *s, size_t length);
/* Prints a string, which in a record's text has quotes. */
void sink_string(struct sink *sink, const char *s, size_t length);
void sink_number(struct sink *sink, u64 value, bool is_signed);

/* A value's JSON mostly follows from its word in STYLE_KEY, in one of these ways. */
enum json_form {
	JSON_AS_WORD = 1,
	JSON_QUOTED,
	JSON_FRAMES,
	JSON_FORMS,
};

void json_form_print(enum json_form form, const char *word, struct text *out);

/* Empties and returns the scratch text. sink_word_end() then prints that as one word. */
static inline struct text *sink_word_begin(struct sink *sink)
{
	sink->scratch.length = 0;
	return &sink->scratch;
}

static inline void sink_word_end(struct sink *sink)
{
	sink_word(sink, sink->scratch.data, sink->scratch.length);
}

/* The data is all of a record's fields, with at least the fixed part. No offset in it is trusted. */
void field_print(struct sink *sink, const struct field *f, const u8 *data, size_t size);

/* Returns the bytes of a field's value, or none if its locator points out of bounds. */
struct bytes field_bytes(const struct field *f, const u8 *data, size_t size);

/* Returns false if a user address has to wait for usyms_load(). */
bool fields_ready(const struct sink *sink, const struct layout *l, const u8 *data, size_t size,
		  struct period when);

/* stack.c has the rest. These two append an unescaped name to the scratch text. */
void user_address_name(struct sink *sink, pid_t pid, u64 address, enum frame_style style);
/* An offset above slack follows as +0xN. */
void address_name(struct sink *sink, u64 address, u64 slack);

/* Prints a return address as FUNCTION+0xN. */
void caller_print(struct sink *sink, const struct field *f, u64 address);

void stack_print(struct sink *sink, const struct field *f, struct bytes stack, bool is_cut);
/* Returns false if a frame of this stack has to wait for usyms_load(). */
bool stack_ready(const struct sink *sink, const struct field *f, struct bytes stack,
		 struct period when);

/* Prints a separator, which follows each frame of a list. */
void frame_end(struct sink *sink);
/* Takes back the last separator of the list that began at start, and closes the list. */
void frames_end(struct sink *sink, size_t start);
