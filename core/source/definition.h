/* SPDX-License-Identifier: GPL-2.0-only */
/* Parses and prints a definition. */
#pragma once

#include "source/source.h"

/* Tells whether the text starts as a definition does, and not as a command. */
bool definition_starts(const char *text);

/* Parses line from byte start on. On success *out points into the arena. */
#define definition_parse(line, start, ...) definition_parse_in(line, start, NULL, __VA_ARGS__)
/* Takes the target for one in a file, and that file to be at the path, whatever the line says. */
int definition_parse_in(const char *line, size_t start, const char *path, struct arena *arena,
			struct definition **out, struct diag *d);

/* Prints a definition in canonical form, which parses to the same definition again. */
void definition_print(const struct definition *def, struct text *out);
