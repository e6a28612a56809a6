/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The debug information of a program, the kernel or a module, open in an inspector.
 *
 * The daemon knows a place in the code by its position: its offset in a program's file, or its
 * address in the running kernel. DWARF's own addresses never leave this folder.
 */
#pragma once

#include <bpf/btf.h>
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

/* entries.c walks and reads the entries. A walk that meets damage ends, and sets the error. */

/* Scopes, namespaces and inlined calls may nest this deep. */
#define ENTRY_DEPTH_MAX 256

/* Keeps the first error, and returns it. */
static inline int dwarf_fail(struct dwarf_file *f, int error)
{
	return f->error = f->error ?: error;
}

/* Takes what libdw has said of a step to the next entry, and tells whether there is one. */
bool entry_step(struct dwarf_file *f, int result);

#define for_each_child(f, child, parent)                                                           \
	for (Dwarf_Die child, *more_ = &child;                                                     \
	     entry_step(f, more_ ? dwarf_child(parent, &child) : dwarf_siblingof(&child, &child)); \
	     more_ = NULL)

/* Gives the entry of the unit after *unit, which is NULL at first. */
bool unit_step(struct dwarf_file *f, Dwarf_CU **unit, Dwarf_Die *out);
/* Tells whether the unit's compiler has a name that begins so. */
bool unit_is_by(Dwarf_Die *unit, const char *compiler);

/* A filter tells whether an entry is wanted. It may replace it by the one that it stands for. */
typedef bool entry_filter(Dwarf_Die *entry);
/*
 * Finds up to "room" entries of that name outside functions, also in namespaces and in imported
 * units, and returns their count. It looks in one unit, or with NULL in all.
 */
size_t declarations_find(struct dwarf_file *f, Dwarf_Die *unit, const char *name,
			 entry_filter *is_wanted, Dwarf_Die *out, size_t room);

/* These also look at the entries that this one completes. What is missing is 0, "" or NULL. */
u64 entry_number(Dwarf_Die *entry, unsigned int attribute);
const char *entry_text(Dwarf_Die *entry, unsigned int attribute);
const char *entry_name(Dwarf_Die *entry);
const char *entry_symbol(Dwarf_Die *function);
const char *entry_file(Dwarf_Die *entry, unsigned int attribute);
Dwarf_Die *entry_at(Dwarf_Die *entry, unsigned int attribute, Dwarf_Die *out);
bool entry_is_composite(Dwarf_Die *type);

/* Tells whether a query's words have that name with that first character. */
bool words_have(const char *words, char kind, const char *name);

/*
 * A sieve passes over the units that cannot have a name, by a search of their bytes. That is ten
 * times as fast as reading the kernel's.
 */
#define SIEVE_OFFSETS 4

/* A linker keeps a name as the end of any longer one, so there can be hundreds of offsets for it. */
struct sieve {
	const char *name;
	const Elf_Data *info, *strings; /* NULL if every unit must be read */
	size_t count;
	u32 offsets[SIEVE_OFFSETS]; /* all of them, if they fit */
	bool has_low_half[1 << 16]; /* indexed by the lower 16 bits of an offset */
};

void sieve_init(struct sieve *sieve, struct dwarf_file *f, const char *name);
bool unit_may_name(struct dwarf_file *f, Dwarf_Die *unit, const struct sieve *sieve);
/* Tells whether the unit's table of lines may have a file of that name, which has no folder. */
bool unit_may_have_file(struct dwarf_file *f, Dwarf_Die *unit, const char *name);

/*
 * types.c makes BTF of DWARF's types. Nearly all of a program's structs can be reached from any
 * one, so a member's pointer leads to its struct only if the query has a word for that member.
 */
struct converter {
	struct dwarf_file *file;
	struct btf *btf;
	const char *words;
	void *known; /* a tree of tsearch() */
	/* These pointers get their structs later, since those may lead back to them. */
	vec(struct open_pointer {
		u32 id;
		Dwarf_Die to;
	}) pointers;
};

/* Returns the id of the type, which is void if it is NULL. A failure sets the file's error. */
u32 type_convert(struct converter *c, Dwarf_Die *type);
/* Completes the pointers, and frees all but the BTF. */
void converter_end(struct converter *c);

/* Gives the type of a variable, a member or a result without typedefs. Returns NULL for void. */
Dwarf_Die *bare_type_of(Dwarf_Die *entry, Dwarf_Die *out);
/* Returns a member's offset in bits, or -1 if it has no fixed place in its struct. */
s64 member_bit_offset(Dwarf_Die *member);
/*
 * Finds the struct that has that name, or a typedef of that name, in one unit or with NULL in any.
 * The entry has no address if there is none, or if several differ.
 */
Dwarf_Die composite_find(struct dwarf_file *f, Dwarf_Die *unit, const char *name);

/* body.c: answers with an item of text, as lines.h has it, for each position in the next item. */
int places_describe(struct dwarf_file *f, struct message *given, struct message *answer,
		    struct diag *d);
