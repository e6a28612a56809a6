// SPDX-License-Identifier: GPL-2.0-only
#include "kernel/ksyms.h"

#define NAMES_BLOCK 65536UL
#define READ_BLOCK 65536
/* No function is this long; an address further on belongs to something else. */
#define SYMBOL_SIZE_MAX (1 << 20)

/*
 * A name is stored as: the size of the padding before its code, its type
 * letter, the name, NUL, its module, NUL.
 */
bool ksym_is_function(const struct ksym *symbol)
{
	return strchr("tTwW", symbol->name[-1]);
}

const char *ksym_module(const struct ksym *symbol)
{
	const char *module = strchr(symbol->name, '\0') + 1;

	return *module ? module : NULL;
}

struct loader {
	struct ksyms *k;
	char *room, *room_end;
	u64 padding_start;
	bool failed;
};

static bool room_provide(struct loader *l, size_t size)
{
	if ((size_t)(l->room_end - l->room) >= size)
		return true;
	l->room = arena_alloc(&l->k->names, NAMES_BLOCK);
	l->room_end = l->room ? l->room + NAMES_BLOCK : NULL;
	return l->room;
}

/* The iterator shows its last symbol once more as it stops. */
static bool is_repeat(const struct ksyms *k, u64 address, const char *name)
{
	size_t count = k->symbols.count;

	return count && k->symbols.items[count - 1].address == address &&
	       streq(k->symbols.items[count - 1].name, name);
}

/* names has size bytes: the name, NUL, the module, NUL. */
static void symbol_add(struct loader *l, u64 address, char type,
		       const char *names, size_t size)
{
	u64 padding = address - l->padding_start;
	struct ksym *symbol;

	if (size > strlen(KSYM_PADDING) &&
	    !memcmp(names, KSYM_PADDING, strlen(KSYM_PADDING))) {
		l->padding_start = address;
		return;
	}
	if (!*names || is_repeat(l->k, address, names))
		return;
	symbol = room_provide(l, size + 2) ? vec_push(&l->k->symbols) : NULL;
	if (!symbol) {
		l->failed = true;
		return;
	}
	*l->room++ = (char)(padding <= 64 ? padding : 0);
	*l->room++ = type;
	*symbol = (struct ksym){ address, l->room };
	l->room = mempcpy(l->room, names, size);
}

/* These take one symbol and return its end, or NULL if it is not all there. */
typedef char *symbol_parser(struct loader *l, char *at, char *end);

static char *packed_parse(struct loader *l, char *at, char *end)
{
	struct ksym_packed head;

	if ((size_t)(end - at) < sizeof(head))
		return NULL;
	memcpy(&head, at, sizeof(head));
	at += sizeof(head);
	if (end - at < head.size)
		return NULL;
	symbol_add(l, head.address, head.type, at, head.size);
	return at + head.size;
}

/* "ADDRESS TYPE NAME", and perhaps a tab and "[MODULE]". */
static char *line_parse(struct loader *l, char *at, char *end)
{
	char *newline = memchr(at, '\n', end - at);
	char names[KSYM_NAMES_MAX], *to = names;
	u64 address = 0;

	if (!newline)
		return NULL;
	for (; *at > ' '; at++)
		address = address << 4 | ((*at & 15) + (*at > '9' ? 9 : 0));
	if (newline - at < 4 || newline - at > KSYM_NAMES_MAX)
		return newline + 1;
	end = memchr(at, '\t', newline - at) ?: newline;
	to = mempcpy(to, at + 3, max(end - at - 3, 0));
	*to++ = '\0';
	if (newline - end > 3)
		to = mempcpy(to, end + 2, newline - end - 3);
	*to++ = '\0';
	symbol_add(l, address, at[1], names, to - names);
	return newline + 1;
}

static int symbols_parse(struct loader *l, int fd, symbol_parser *parse)
{
	char block[READ_BLOCK];
	size_t kept = 0;
	ssize_t got;

	while ((got = read(fd, block + kept, sizeof(block) - kept)) > 0) {
		char *at = block, *end = block + kept + got, *next;

		while ((next = parse(l, at, end)))
			at = next;
		if (l->failed)
			return -ENOMEM;
		kept = end - at;
		memmove(block, at, kept);
	}
	return got ? -errno : 0;
}

static int by_address(const void *a, const void *b)
{
	return compare(((const struct ksym *)a)->address,
		       ((const struct ksym *)b)->address);
}

/* The kernel's own symbols come sorted, and the modules' lie above them. */
static void symbols_sort(struct ksym *items, size_t count)
{
	size_t sorted = 1;

	while (sorted < count &&
	       items[sorted - 1].address <= items[sorted].address)
		sorted++;
	for (size_t i = sorted; i < count; i++)
		while (sorted && items[sorted - 1].address > items[i].address)
			sorted--;
	if (sorted < count)
		qsort(items + sorted, count - sorted, sizeof(*items),
		      by_address);
}

int ksyms_read(int fd, enum ksyms_format format, struct ksyms **out)
{
	struct loader l = { .k = ksyms_get(calloc(1, sizeof(*l.k))) };
	symbol_parser *parse = format == KSYMS_PACKED ? packed_parse :
							line_parse;
	int ret = l.k ? symbols_parse(&l, fd, parse) : -ENOMEM;

	if (ret) {
		ksyms_put(l.k);
		return ret;
	}
	symbols_sort(l.k->symbols.items, l.k->symbols.count);
	*out = l.k;
	return 0;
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
	vec_free(&k->symbols);
	arena_free(&k->names);
	free(k);
}

/* How many symbols start at or below the address. */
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

const struct ksym *ksyms_find(const struct ksyms *k, u64 address)
{
	size_t count = k && (s64)address < 0 ? count_up_to(k, address) : 0;
	const struct ksym *symbol;

	if (!count)
		return NULL;
	/* Of several names for one address, the kernel prints the first. */
	symbol = &k->symbols.items[count - 1];
	while (symbol > k->symbols.items &&
	       symbol[-1].address == symbol->address)
		symbol--;
	return address - symbol->address < SYMBOL_SIZE_MAX ? symbol : NULL;
}

const struct ksym *ksyms_named(const struct ksyms *k, const char *name)
{
	vec_for_each(symbol, &k->symbols)
		if (symbol->name[0] == name[0] && streq(symbol->name, name))
			return symbol;
	return NULL;
}

u64 ksyms_size(const struct ksyms *k, const struct ksym *symbol)
{
	size_t next = count_up_to(k, symbol->address);
	const struct ksym *after = &k->symbols.items[next];

	return next < k->symbols.count ?
		       after->address - after->name[-2] - symbol->address :
		       0;
}
