// SPDX-License-Identifier: GPL-2.0-only
/* Makes a struct ksyms from either form in which the kernel gives its symbols. */
#include "kernel/ksyms.h"

#define NAMES_BLOCK 65536UL
/* The iterator gives this much at once. Any symbol within that fits a NAMES_BLOCK. */
#define READ_BLOCK 32768
#define PADDING_MAX 64

struct loader {
	struct ksyms *k;
	char *room, *room_end;
	u64 padding_start;
	vec(u64) module_paddings; /* applied last, as a module's symbols come in any order */
	size_t freed_before; /* how many freed symbols came before the last module's own */
	bool failed;
};

static bool room_provide(struct loader *l, size_t size)
{
	if (l->room && (size_t)(l->room_end - l->room) >= size)
		return true;
	l->room = arena_alloc(&l->k->names, NAMES_BLOCK);
	l->room_end = l->room ? l->room + NAMES_BLOCK : NULL;
	return l->room;
}

/* A slice is a part of what was read, and need not end with a NUL. */
struct slice {
	const char *start;
	size_t length;
};

static bool is_padding(struct slice name)
{
	static const char prefix[] = "__pfx_";

	return name.length >= strlen(prefix) && !memcmp(name.start, prefix, strlen(prefix));
}

/* The iterator shows its last symbol once more as it stops. */
static bool is_repeat(const struct ksyms *k, u64 address, struct slice name)
{
	const struct ksym *last = k->symbols.count ? &k->symbols.items[k->symbols.count - 1] : NULL;

	return last && last->address == address && !strncmp(last->name, name.start, name.length) &&
	       !last->name[name.length];
}

/*
 * A module's symbols come together. After all modules, ftrace lists the __init functions that they
 * have freed, whose addresses other code may have by now.
 */
static bool is_freed(struct loader *l, struct slice module)
{
	const struct lifetime *all = l->k->lifetimes.items;

	for (size_t i = module.length ? l->k->lifetimes.count : 0; i--;)
		if (!strncmp(all[i].module, module.start, module.length) &&
		    !all[i].module[module.length])
			return i + 1 < l->k->lifetimes.count || l->k->freed.count > l->freed_before;
	return false;
}

static void lifetime_add(struct loader *l, const char *module)
{
	size_t count = l->k->lifetimes.count;

	if (count && streq(l->k->lifetimes.items[count - 1].module, module))
		return;
	l->freed_before = l->k->freed.count;
	if (vec_add(&l->k->lifetimes, (struct lifetime){ module, { 0, FOREVER } }))
		l->failed = true;
}

static void symbol_add(struct loader *l, u64 address, struct ksym_traits traits, struct slice name,
		       struct slice module)
{
	size_t size = sizeof(traits) + name.length + module.length + 2;
	ksym_array *array = is_freed(l, module) ? &l->k->freed : &l->k->symbols;
	u64 padding = address - l->padding_start;
	struct ksym *symbol;

	/* The padding before each function has a name, which nobody wants. */
	if (is_padding(name)) {
		if (!module.length)
			l->padding_start = address;
		else if (vec_add(&l->module_paddings, address))
			l->failed = true;
		return;
	}
	if (!name.length || is_repeat(l->k, address, name))
		return;
	symbol = room_provide(l, size) ? vec_push(array) : NULL;
	if (!symbol) {
		l->failed = true;
		return;
	}
	traits.padding = padding <= PADDING_MAX ? padding : 0;
	l->room = mempcpy(l->room, &traits, sizeof(traits));
	*symbol = (struct ksym){ address, l->room };
	l->room = (char *)mempcpy(l->room, name.start, name.length) + 1;
	if (module.length) {
		l->room = mempcpy(l->room, module.start, module.length);
		if (array == &l->k->symbols)
			lifetime_add(l, l->room - module.length);
	}
	l->room++;
}

/* A parser takes one symbol and returns its end, or NULL if it is not all there. */
typedef const char *symbol_parser(struct loader *l, const char *at, const char *end);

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
	symbol_add(l, head.address, (struct ksym_traits){ .type = head.type },
		   (struct slice){ at, strnlen(at, head.name_size) },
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
	symbol_add(l, address, (struct ksym_traits){ .type = at[1] },
		   (struct slice){ at + 3, tab - at - 3 }, module);
	return newline + 1;
}

static int symbols_parse(struct loader *l, int fd, symbol_parser *parse)
{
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
			((struct ksym_traits *)symbol->name)[-1].padding = symbol->address - *start;
	}
}

int ksyms_read(int fd, enum ksyms_format format, struct ksyms **out)
{
	struct loader l = { .k = ksyms_get(calloc(1, sizeof(*l.k))) };
	symbol_parser *parse = format == KSYMS_PACKED ? packed_parse : line_parse;
	int ret = l.k ? symbols_parse(&l, fd, parse) : -ENOMEM;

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
