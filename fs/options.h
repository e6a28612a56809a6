/* SPDX-License-Identifier: GPL-2.0-only */
/* The command line, and the options after -o. */
#pragma once

#include "base/diag.h"
#include "base/text.h"
#include "host/settings.h"

struct options {
	struct settings settings;
	const char *source, *directory;
	const char *init;
	bool has_group;
	gid_t group;
	pid_t owner;
	bool foreground, read_only;
	enum {
		ASKED_MOUNT,
		ASKED_HELP,
		ASKED_VERSION,
		ASKED_CHECK,
		ASKED_LIST,
		ASKED_EXEC
	} asked;
};

/* Cuts the arguments up in place, and keeps pointers into them. */
int options_parse(int argc, char **argv, struct options *o, struct diag *d);
void options_print_usage(struct text *out);
