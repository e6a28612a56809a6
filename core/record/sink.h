/* SPDX-License-Identifier: GPL-2.0-only */
/* Where values are printed, in which style, and with which symbols. */
#ifndef RECORD_SINK_H
#define RECORD_SINK_H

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

/* A user frame that has been printed in a table's key. Most stacks share all but their leaves. */
struct known_frame {
	u64 address, changed_ns; /* of the process's mappings, before the key's first hit */
	pid_t pid;
	bool demangles;
	u8 length;
	char word[106];
};

#define KNOWN_FRAMES 1024

struct sink {
	struct text *out;
	enum style style;
	const struct ksyms *ksyms; /* NULL gives addresses */
	struct usyms *usyms; /* the same */
	bool loads_names; /* it may wait for a file to be read */
	struct known_frame *known; /* KNOWN_FRAMES of them, for STYLE_KEY; or NULL */
	struct period when; /* of the record, or of a row's hits */
	pid_t pid; /* whose user addresses are being printed */
	bool fault, cut; /* set by a value that was */
	bool fleeting; /* set by a name that is right for this time only */
	struct text scratch; /* the owner frees it */
};

static inline bool sink_is_json(const struct sink *sink)
{
	return sink->style == STYLE_JSON;
}

/* A word, which in JSON is a string. */
void sink_word(struct sink *sink, const char *s, size_t length);
void sink_number(struct sink *sink, u64 value, bool is_signed);

#endif
