/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Names for addresses in user processes, even after they have exited. This keeps what each process
 * had mapped and when, and the symbols of those files.
 *
 * Threads: any; it has its own lock. Only usyms_load() waits for inspectors, and it does not hold
 * the lock while it waits.
 */
#pragma once

#include "process/opened.h"

struct usyms;

/* This says what follows a frame's function. */
enum frame_style {
	FRAME_NAME, /* nothing */
	FRAME_OFFSET, /* +0x1c, of the instruction */
	FRAME_RETURN_OFFSET, /* the same, of the return address that is one byte further */
	FRAME_LINE, /* @FILE:LINE, where that is known */
};

struct mapping {
	u64 time_ns; /* when it was mapped */
	u64 start, size, offset;
	u64 inode;
	const char *path;
	u64 device;
	u32 generation; /* the inode's, or 0 if it is not known */
};

/* A living JIT's list is looked at again after this time, since a user may have ordered one. */
extern u64 lists_due_ns;

struct usyms *usyms_new(void);
void usyms_free(struct usyms *u);

/* These record what a process did. The calls may come in any order. */
void usyms_mapped(struct usyms *u, pid_t pid, const struct mapping *m);
void usyms_began(struct usyms *u, pid_t pid, pid_t parent /* 0 for an exec */, u64 time_ns);
void usyms_exited(struct usyms *u, pid_t pid);
/* Finds the exits that happened while nobody was following. */
void usyms_sweep(struct usyms *u);
/* Says that changes are missing from that time on. A process gets names again once scanned. */
void usyms_lost(struct usyms *u, u64 time_ns);

/* Returns false if the file at that address has yet to be read; usyms_load() then reads it. */
bool usyms_ready(struct usyms *u, pid_t pid, struct period when, u64 address);
/* Works as file_lines_print() does, once usyms_ready() is true. */
bool usyms_lines(struct usyms *u, pid_t pid, struct period when, u64 address, struct text *out);
/* This also loads the names of cgroups and the lines, so it brings all that a printer can wait for. */
void usyms_load(struct usyms *u);

/* A frame may need one load for its file, and then another for its line. */
#define LOADS_MAX 2

/*
 * Appends the function's name, else FILE+OFFSET, else the address, without escaping. It also gives
 * the address if other code was mapped there later in the period. Returns whether the name can
 * change while the mappings do not, as a JIT's names can.
 */
bool usyms_name(struct usyms *u, pid_t pid, struct period when, u64 address, enum frame_style style,
		struct text *out);
/* Returns when the process's mappings had last changed as of that time, or 0 if unknown. */
u64 usyms_changed_at(struct usyms *u, pid_t pid, u64 time_ns);

/* notes.c: these add a note for "sites", or take it back. A file lacks "unwind rules" or "names". */
void stack_note_room(const char *file, const char *what, bool lacks);
void stack_note_jit(pid_t pid, const struct jit_process *p);
void stack_note_python(const char *file, bool is_other_version);
void stack_notes_print(u64 since_ns, struct text *out);
