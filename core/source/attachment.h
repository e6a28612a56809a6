/* SPDX-License-Identifier: GPL-2.0-only */
/* These functions put an attachment into the kernel and take it out, whatever its source. */
#pragma once

#include "source/source.h"

/* Loads the programs unless they are loaded, and attaches them, or in a trial checks them. */
int attachment_attach(struct attachment *a, const struct arming *arming, struct diag *d);
/* The attachment may then be attached again. */
void attachment_detach(struct attachment *a, const struct attacher *attacher);
/* Closes the programs of a detached attachment, so that attaching it makes them anew. */
void attachment_unload(struct attachment *a);

/* Lets the programs record again, if the modules in a->uses are those that are loaded. */
void attachment_uses_confirm(struct attachment *a);

size_t resolution_site_count(const struct resolution *resolution);

/* Returns the hits for which the kernel says that it could not run the program. */
u64 attachment_missed(const struct attachment *a, const char *event_misses);

/* Frees all that a detached attachment has outside its arena. */
void attachment_release(struct attachment *a);
/* Releases all attachments, which must be detached, and then the calls and the files. */
void resolution_release(struct resolution *resolution);
void resolution_files_close(struct resolution *resolution);
