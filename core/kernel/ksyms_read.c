// SPDX-License-Identifier: GPL-2.0-only
/* Makes a struct ksyms from either form in which the kernel gives its symbols. */
#include "kernel/ksyms.h"

#define NAMES_BLOCK 65536UL
/* The iterator gives this much at once. Any symbol within that fits a NAMES_BLOCK. */
#define READ_BLOCK 32768
#define PADDING_MAX 64
#define PADDING_PREFIX "__pfx_"

struct loader {
	struct ksyms *k;
	char *room; /* where the next name goes */
	size_t room_left;
	u64 padding_start;
	vec(u64) module_paddings; /* applied last, as a module's symbols come in any order */
	size_t freed_before; /* how many freed symbols came before the last module's own */
	bool failed;
};

/* A slice is a part of what was read, and need not end with a NUL. */
struct slice {
	const char *start;
	size_t length;
};

static bool slice_is(struct slice s, const char *string)
{
	return !strncmp(string, s.start, s.length) && !string[s.length];
}

/*
 * A module's symbols come together. After all modules, ftrace lists the __init functions that they
 * have freed, whose addresses other code may have by now.
 */
static bool is_freed(struct loader *l, struct slice module)
{
	const struct lifetime *all = l->k->lifetimes.items;

	for (size_t i = module.length ? l->k->lifetimes.count : 0; i--;)
		if (slice_is(module, all[i].module))
			return i + 1 < l->k->lifetimes.count || l->k->freed.count > l->freed_before;
	return false;
}

static void symbol_add(struct loader *l, u64 address, char type, struct slice name,
		       struct slice module)
{
	struct ksyms *k = l->k;
	const struct ksym *last = k->symbols.count ? &k->symbols.items[k->symbols.count - 1] : NULL;
	ksym_array *array = is_freed(l, module) ? &k->freed : &k->symbols;
	u64 padding = address - l->padding_start;
	struct ksym_traits traits = { padding <= PADDING_MAX ? padding : 0, .type = type };
	size_t size = sizeof(traits) + name.length + module.length + 2;
	char *copy;

	/* The padding before each function has a name, which nobody wants. */
	if (name.length >= strlen(PADDING_PREFIX) &&
	    !memcmp(name.start, PADDING_PREFIX, strlen(PADDING_PREFIX))) {
		if (!module.length)
			l->padding_start = address;
		else if (vec_add(&l->module_paddings, address))
			l->failed = true;
		return;
	}
	/* The iterator shows its last symbol once more as it stops. */
	if (!name.length || (last && last->address == address && slice_is(name, last->name)))
		return;
	if (l->room_left < size) {
		l->room = arena_alloc(&k->names, NAMES_BLOCK);
		l->room_left = l->room ? NAMES_BLOCK : 0;
	}
	if (!l->room || vec_add(array, (struct ksym){ address, l->room + sizeof(traits) })) {
		l->failed = true;
		return;
	}
	copy = mempcpy(mempcpy(l->room, &traits, sizeof(traits)), name.start, name.length) + 1;
	l->room += size;
	l->room_left -= size;
	if (!module.length)
		return;
	memcpy(copy, module.start, module.length);
	if (array == &k->freed ||
	    (k->lifetimes.count && streq(k->lifetimes.items[k->lifetimes.count - 1].module, copy)))
		return;
	l->freed_before = k->freed.count;
	l->failed |= vec_add(&k->lifetimes, (struct lifetime){ copy, { 0, FOREVER } });
}

/* A parser takes one symbol and returns its end, or NULL if it is not all there. */
static const char *packed_parse(struct loader *l, const char *at, const char *end)
{
	struct ksym_packed head;
	const char *module;

	if ((size_t)(end - at) < sizeof(head))
		return NULL;
	memcpy(&head, at, sizeof(head));
	at += sizeof(head);
	if (end - at < head.name_size + head.module_size)
		return NULL;
	module = at + head.name_size;
	symbol_add(l, head.address, head.type, (struct slice){ at, strnlen(at, head.name_size) },
		   (struct slice){ module, max(head.module_size - 1, 0) });
	return module + head.module_size;
}

/* Parses "ADDRESS TYPE NAME", which may be followed by a tab and "[MODULE]". */
static const char *line_parse(struct loader *l, const char *at, const char *end)
{
	const char *newline = memchr(at, '\n', end - at), *tab;
	struct slice module = {};
	u64 address = 0;

	if (!newline)
		return NULL;
	for (; *at > ' '; at++)
		address = address << 4 | ((*at & 15) + (*at > '9' ? 9 : 0));
	if (newline - at < 4)
		return newline + 1;
	tab = memchr(at + 3, '\t', newline - at - 3) ?: newline;
	if (newline - tab > 3)
		module = (struct slice){ tab + 2, newline - tab - 3 };
	symbol_add(l, address, at[1], (struct slice){ at + 3, tab - at - 3 }, module);
	return newline + 1;
}

static int symbols_parse(struct loader *l, int fd, enum ksyms_format format)
{
	typeof(line_parse) *parse = format == KSYMS_PACKED ? packed_parse : line_parse;
	char block[READ_BLOCK];
	size_t kept = 0;
	ssize_t got;

	while ((got = read(fd, block + kept, sizeof(block) - kept)) > 0) {
		const char *at = block, *end = block + kept + got, *next;

		while ((next = parse(l, at, end)))
			at = next;
		if (l->failed)
			return -ENOMEM;
		kept = end - at;
		memmove(block, at, kept);
	}
	return got ? -errno : 0;
}

/* Sorts only the tail, since the kernel's own symbols come sorted and below the modules'. */
static void symbols_sort(struct ksym *items, size_t count)
{
	size_t sorted = 1;

	while (sorted < count && items[sorted - 1].address <= items[sorted].address)
		sorted++;
	for (size_t i = sorted; i < count; i++)
		while (sorted && items[sorted - 1].address > items[i].address)
			sorted--;
	if (sorted < count)
		qsort(items + sorted, count - sorted, sizeof(*items), by_leading_address);
}

static void module_paddings_apply(struct loader *l)
{
	const struct ksym *symbol = l->k->symbols.items, *end = symbol + l->k->symbols.count;

	vec_sort(&l->module_paddings, by_leading_address);
	vec_for_each(start, &l->module_paddings) {
		while (symbol < end && symbol->address <= *start)
			symbol++;
		if (symbol < end && symbol->address - *start <= PADDING_MAX)
			ksym_traits(symbol)->padding = symbol->address - *start;
	}
}

int ksyms_read(int fd, enum ksyms_format format, struct ksyms **out)
{
	struct loader l = { .k = ksyms_get(calloc(1, sizeof(*l.k))) };
	int ret = l.k ? symbols_parse(&l, fd, format) : -ENOMEM;

	if (ret) {
		ksyms_put(l.k);
	} else {
		symbols_sort(l.k->symbols.items, l.k->symbols.count);
		vec_sort(&l.k->freed, by_leading_address);
		module_paddings_apply(&l);
		*out = l.k;
	}
	vec_free(&l.module_paddings);
	return ret;
}
