/* SPDX-License-Identifier: GPL-2.0-only */
/* An attachment's way into the kernel and out again, whatever its source. */
#ifndef SOURCE_ATTACHMENT_H
#define SOURCE_ATTACHMENT_H

#include "source/source.h"

/* Loads the programs, and asks the kernel all that it can without attaching. */
int attachment_check(struct attachment *a, const struct arming *arming, struct diag *d);
int attachment_attach(struct attachment *a, const struct arming *arming, struct diag *d);
/* It may then be attached again. */
void attachment_detach(struct attachment *a, const struct attacher *attacher);
/* Of one that is detached. After the first, attaching it makes its programs anew. */
void attachment_unload(struct attachment *a);
void attachment_release(struct attachment *a);

/* The hits that the kernel says it could not run the program for. */
u64 attachment_missed(const struct attachment *a, const char *event_misses);
/* Lines for "sites". */
void attachment_sites_print(const struct attachment *a, struct text *out);

/* Of all its attachments, which are detached, and then its calls and its files. */
void resolution_release(struct resolution *resolution);
void resolution_files_close(struct resolution *resolution);

#endif
