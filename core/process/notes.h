/* SPDX-License-Identifier: GPL-2.0-only */
/* The latest reasons why user stacks lack frames or names, for "sites". Threads: any. */
#pragma once

#include "process/jit.h"

/* These add a note, or take it back. A file may lack its "unwind rules" or its "names". */
void stack_note_room(const char *file, const char *what, bool lacks);
void stack_note_jit(pid_t pid, const struct jit_process *p);
void stack_note_python(const char *file, bool is_other_version);
void stack_notes_print(u64 since_ns, struct text *out);
