// SPDX-License-Identifier: GPL-2.0-only
/* This is the table of sources. */
#include "source/source.h"

static const struct source *const sources[] = {
	&source_uprobe, &source_kprobe, &source_fentry, &source_tracepoint, &source_syscall,
	&source_tree,	&source_usdt,	&source_clock,	&source_watch,	    &source_object,
};

const struct source *source_find(char letter, const char *target)
{
	for (size_t i = 0; letter && i < ARRAY_SIZE(sources); i++) {
		const struct source *source = sources[i];

		if (letter != source->letter && letter != source->return_letter)
			continue;
		if (!source->claims || source->claims(target))
			return source;
	}
	return NULL;
}

void source_letters(char out[SOURCE_LETTERS_MAX])
{
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		if (sources[i]->claims)
			continue;
		*out++ = sources[i]->letter;
		if (sources[i]->return_letter)
			*out++ = sources[i]->return_letter;
	}
	*out = '\0';
}

void sources_print_help(struct text *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		if (sources[i]->help)
			text_printf(out, "%s  %s", i == ARRAY_SIZE(sources) / 2 ? "\n  " : "",
				    sources[i]->help);
}
