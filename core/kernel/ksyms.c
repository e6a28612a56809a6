// SPDX-License-Identifier: GPL-2.0-only
#include "kernel/ksyms.h"

/* No function is this long; an address further on belongs to something else. */
#define SYMBOL_SIZE_MAX (1 << 20)
/* A hook that lies further into a function is that of another, which has lost its name. */
#define HOOK_OFFSET_MAX 8
#define NAMES_BLOCK 65536UL
/* The iterator gives this much at once. Any symbol within that fits a NAMES_BLOCK. */
#define READ_BLOCK 32768
#define PADDING_MAX 64
#define PADDING_PREFIX "__pfx_"

int by_leading_address(const void *a, const void *b)
{
	return compare(*(const u64 *)a, *(const u64 *)b);
}

struct ksyms *ksyms_get(struct ksyms *k)
{
	if (k)
		__atomic_add_fetch(&k->refs, 1, __ATOMIC_RELAXED);
	return k;
}

void ksyms_put(struct ksyms *k)
{
	if (!k || __atomic_sub_fetch(&k->refs, 1, __ATOMIC_ACQ_REL))
		return;
	vec_for_each(unloaded, &k->unloaded)
		ksyms_put(*unloaded);
	vec_free(&k->unloaded);
	vec_free(&k->lifetimes);
	vec_free(&k->symbols);
	vec_free(&k->freed);
	arena_free(&k->names);
	free(k);
}

/* Returns how many symbols start at or below the address. */
static size_t count_up_to(const struct ksyms *k, u64 address)
{
	size_t low = 0, high = k->symbols.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (k->symbols.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/*
 * Returns how far a symbol may extend. A module's last one surely has only the guard page. Newer
 * kernels leave no such page after a module's code, and put its __init functions there.
 */
static u64 reach_of(const struct ksym *symbol, const struct ksym *next)
{
	const char *module = ksym_module(symbol);
	u64 page = getpagesize();

	if (!module || (next && streq(module, ksym_module(next) ?: "") &&
			ksym_is_function(symbol) == ksym_is_function(next)))
		return SYMBOL_SIZE_MAX;
	if (ksym_is_function(symbol) && !streq(module, "bpf"))
		return page - symbol->address % page;
	return 2 * page - symbol->address % page;
}

const struct ksym *ksyms_find(const struct ksyms *k, u64 address)
{
	size_t count = k && (s64)address < 0 ? count_up_to(k, address) : 0;
	const struct ksym *symbol, *next;

	if (!count)
		return NULL;
	/* Of several names for one address, the kernel prints the first. */
	symbol = &k->symbols.items[count - 1];
	while (symbol > k->symbols.items && symbol[-1].address == symbol->address)
		symbol--;
	next = count < k->symbols.count ? &k->symbols.items[count] : NULL;
	return address - symbol->address < reach_of(symbol, next) ? symbol : NULL;
}

/* The hooks come in rising order, so stepping on is far quicker than a search for each. */
void ksyms_hooks_add(struct ksyms *k, const void *records, size_t count, size_t size)
{
	const struct ksym *symbol = NULL, *end = k->symbols.items + k->symbols.count;

	for (size_t i = 0; i < count; i++) {
		u64 hook = *(const u64 *)(records + i * size);

		if (!symbol || hook < symbol->address)
			symbol = ksyms_find(k, hook);
		if (!symbol)
			continue;
		for (const struct ksym *next = symbol + 1; next < end && next->address <= hook;
		     next++)
			if (next->address != symbol->address)
				symbol = next;
		if (hook - symbol->address <= HOOK_OFFSET_MAX)
			ksym_traits(symbol)->is_hooked = true;
	}
}

const struct ksym *ksyms_named(const struct ksyms *k, const char *name)
{
	vec_for_each(symbol, &k->symbols)
		if (ksym_is(symbol, NULL, name))
			return symbol;
	return NULL;
}

u64 ksyms_size(const struct ksyms *k, const struct ksym *symbol)
{
	size_t next = count_up_to(k, symbol->address);
	const struct ksym *after = &k->symbols.items[next];

	if (next == k->symbols.count)
		return 0;
	return after->address - ksym_traits(after)->padding - symbol->address;
}

/* A loader makes a struct ksyms from either form in which the kernel gives its symbols. */
struct loader {
	struct ksyms *k;
	char *room; /* where the next name goes */
	size_t room_left;
	u64 padding_start;
	vec(u64) module_paddings; /* applied last, as a module's symbols come in any order */
	size_t freed_before; /* how many freed symbols came before the last module's own */
	int error;
};

/*
 * A module's symbols come together. After all modules, ftrace lists the __init functions that they
 * have freed, whose addresses other code may have by now.
 */
static bool is_freed(struct loader *l, const char *module)
{
	const struct lifetime *all = l->k->lifetimes.items;

	for (size_t i = *module ? l->k->lifetimes.count : 0; i--;)
		if (streq(module, all[i].module))
			return i + 1 < l->k->lifetimes.count || l->k->freed.count > l->freed_before;
	return false;
}

/* The module is "" for a symbol of the kernel proper. */
static void symbol_add(struct loader *l, u64 address, char type, const char *name,
		       const char *module)
{
	struct ksyms *k = l->k;
	const struct ksym *last = k->symbols.count ? &k->symbols.items[k->symbols.count - 1] : NULL;
	ksym_array *array = is_freed(l, module) ? &k->freed : &k->symbols;
	u64 padding = address - l->padding_start;
	struct ksym_traits traits = { padding <= PADDING_MAX ? padding : 0, .type = type };
	size_t length = strlen(name), size = sizeof(traits) + length + strlen(module) + 2;
	char *copy;

	/* The padding before each function has a name, which nobody wants. */
	if (length >= strlen(PADDING_PREFIX) &&
	    !memcmp(name, PADDING_PREFIX, strlen(PADDING_PREFIX))) {
		if (!*module)
			l->padding_start = address;
		else if (vec_add(&l->module_paddings, address))
			l->error = -ENOMEM;
		return;
	}
	/* The iterator shows its last symbol once more as it stops. */
	if (!length || (last && last->address == address && streq(name, last->name)))
		return;
	if (l->room_left < size) {
		l->room = arena_alloc(&k->names, NAMES_BLOCK);
		l->room_left = l->room ? NAMES_BLOCK : 0;
	}
	if (!l->room || vec_add(array, (struct ksym){ address, l->room + sizeof(traits) })) {
		l->error = -ENOMEM;
		return;
	}
	copy = mempcpy(mempcpy(l->room, &traits, sizeof(traits)), name, length) + 1;
	l->room += size;
	l->room_left -= size;
	if (!*module)
		return;
	stpcpy(copy, module);
	if (array == &k->freed ||
	    (k->lifetimes.count && streq(k->lifetimes.items[k->lifetimes.count - 1].module, copy)))
		return;
	l->freed_before = k->freed.count;
	l->error = l->error ?: vec_add(&k->lifetimes, (struct lifetime){ copy, { 0, FOREVER } });
}

/* A parser takes one symbol and returns its end, or NULL if it is not all there. */
static char *packed_parse(struct loader *l, char *at, const char *end)
{
	const struct ksym_packed *head = (const void *)at;
	char *name = at + sizeof(*head), *next;

	if (name > end || end - name < head->name_size + head->module_size)
		return NULL;
	next = name + head->name_size + head->module_size;
	/* The last byte is a NUL or junk, and this keeps both strings within the symbol. */
	next[-1] = '\0';
	symbol_add(l, head->address, head->type, head->name_size ? name : "",
		   head->module_size ? name + head->name_size : "");
	return next;
}

/* Parses "ADDRESS TYPE NAME", which may be followed by a tab and "[MODULE]". */
static char *line_parse(struct loader *l, char *at, const char *end)
{
	char *newline = memchr(at, '\n', end - at), *tab;
	u64 address = 0;

	if (!newline)
		return NULL;
	for (; *at > ' '; at++)
		address = address << 4 | ((*at & 15) + (*at > '9' ? 9 : 0));
	if (newline - at < 4)
		return newline + 1;
	tab = memchr(at + 3, '\t', newline - at - 3) ?: newline;
	*tab = '\0';
	if (tab < newline)
		newline[-1] = '\0';
	symbol_add(l, address, at[1], at + 3, newline - tab > 3 ? tab + 2 : "");
	return newline + 1;
}

static void loader_finish(struct loader *l)
{
	struct ksym *items = l->k->symbols.items;
	size_t count = l->k->symbols.count, sorted = 1, at = 0;

	/* Only the tail is sorted, since the kernel's own symbols come sorted and below the modules'. */
	while (sorted < count && items[sorted - 1].address <= items[sorted].address)
		sorted++;
	for (size_t i = sorted; i < count; i++)
		while (sorted && items[sorted - 1].address > items[i].address)
			sorted--;
	if (sorted < count)
		qsort(items + sorted, count - sorted, sizeof(*items), by_leading_address);
	vec_sort(&l->k->freed, by_leading_address);

	vec_sort(&l->module_paddings, by_leading_address);
	vec_for_each(start, &l->module_paddings) {
		while (at < count && items[at].address <= *start)
			at++;
		if (at < count && items[at].address - *start <= PADDING_MAX)
			ksym_traits(&items[at])->padding = items[at].address - *start;
	}
}

int ksyms_read(int fd, enum ksyms_format format, struct ksyms **out)
{
	typeof(line_parse) *parse = format == KSYMS_PACKED ? packed_parse : line_parse;
	struct loader l = { .k = ksyms_get(calloc(1, sizeof(*l.k))) };
	char block[READ_BLOCK];
	ssize_t kept = 0, got = 0;

	if (!l.k)
		return -ENOMEM;
	while (!l.error && (got = read(fd, block + kept, sizeof(block) - kept)) > 0) {
		char *at = block, *end = block + kept + got, *next;

		while ((next = parse(&l, at, end)))
			at = next;
		kept = end - at;
		memmove(block, at, kept);
	}
	l.error = got < 0 ? -errno : l.error;
	if (l.error) {
		ksyms_put(l.k);
	} else {
		loader_finish(&l);
		*out = l.k;
	}
	vec_free(&l.module_paddings);
	return l.error;
}
