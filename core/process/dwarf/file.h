/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The debug information of a program, the kernel or a module, open in an inspector.
 *
 * The daemon knows a place in the code by its position: its offset in a program's file, or its
 * address in the running kernel. DWARF's own addresses never leave this folder.
 */
#pragma once

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "process/debug.h"
#include "process/message.h"

struct dwarf_section {
	u64 address, size;
	u64 position;
	u64 offset; /* of its bytes in the code's file, or 0 if that lacks them */
	bool is_code;
};

struct dwarf_file {
	Dwarf *dwarf;
	const char *path; /* for messages */
	int error; /* 0, -ENOMEM, or -EINVAL if it is damaged; once set, every walk ends */
	u64 steps_left; /* damaged entries could otherwise be walked for ever */

	Elf *elf, *shared_elf;
	Dwarf *shared; /* what dwz has moved to a file that several programs share */
	Dwfl *relocator; /* for a module; it owns "elf" and "dwarf" */
	Dwarf_CFI *frames;
	struct debug_file found, found_shared;
	struct elf_file *code; /* the file that has the instructions */
	vec(struct dwarf_section) sections;
	bool is_kernel;
};

/*
 * debug_file_open() describes root and path. It fails with ENODATA if the program has no debug
 * information. Close f even on failure.
 */
int dwarf_file_open(struct dwarf_file *f, struct elf_file *code, const char *root, const char *path,
		    struct diag *d);
/*
 * In the daemon: begins a task's message about the kernel, or a loaded module. It fails with
 * ENODATA if no file exists that could have the debug information, and then needs no inspector.
 * Otherwise the caller adds an item with the address of _stext.
 */
int dwarf_kernel_ask(const char *module, struct message *given, struct diag *d);
/* In the task: takes that from the message. Close f even on failure. */
int dwarf_kernel_open(struct dwarf_file *f, struct message *given, struct diag *d);
void dwarf_file_close(struct dwarf_file *f);
/* Explains f->error, and returns 0 if there is none. */
int dwarf_file_check(const struct dwarf_file *f, struct diag *d);

/* Returns NULL if the address is in no part of the running code or of its plain data. */
const struct dwarf_section *dwarf_section_at(const struct dwarf_file *f, u64 address);
/* These two return 0 for what is not in the code. */
u64 dwarf_position(const struct dwarf_file *f, u64 address);
u64 dwarf_address(const struct dwarf_file *f, u64 position);
/* Returns the contents of one of DWARF's sections, or NULL. */
const Elf_Data *dwarf_bytes(const struct dwarf_file *f, const char *name);

/* body.c: answers with an item of text, as lines.h has it, for each position in the next item. */
int places_describe(struct dwarf_file *f, struct message *given, struct message *answer,
		    struct diag *d);
