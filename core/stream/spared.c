// SPDX-License-Identifier: GPL-2.0-only
#include "stream/spared.h"

#define BLOCK_MIN (16UL << 10)
/* Up to this size, a block is granted even when records and keys have filled the budget. */
#define BLOCK_SMALL (256UL << 10)

/* This says which of a history's spared records are to stay. */
struct choice {
	const struct feed *cleared;
	bool drops_removed;
	size_t count, bytes;
};

static size_t bytes_of(const struct tracefs_record *record)
{
	return TRACEFS_PADDED(record->size) + sizeof(struct spared_slot);
}

/* Marks each share's last records as staying, up to a quota of bytes for each. */
static void records_choose(struct store *s, int index, size_t quota, struct choice *c)
{
	const struct spared *all = &s->histories[index].spared;

	c->count = c->bytes = 0;
	for (size_t i = 0; i < all->count; i++) {
		struct share *share = store_share(s, index, spared_record(all, i));

		share->newer = share->held - share->spared;
		share->newer_bytes = 0;
	}
	for (size_t i = all->count; i--;) {
		const struct tracefs_record *record = spared_record(all, i);
		const struct feed *feed = record_feed(s->layouts, record);
		struct share *share = store_share(s, index, record);
		bool is_unwanted = feed &&
				   (feed == c->cleared || (c->drops_removed && !feed->state));
		bool stays;

		share->newer_bytes += bytes_of(record);
		stays = share->newer++ < SPARED_RECORDS && share->newer_bytes <= quota &&
			!is_unwanted;
		spared_slot(all, i)->stays = stays;
		c->count += stays;
		c->bytes += stays ? bytes_of(record) : 0;
	}
}

static void record_put(struct spared *all, const struct tracefs_record *record, u64 position)
{
	*spared_slot(all, all->count++) = (struct spared_slot){ position, .offset = all->used };
	memcpy((u8 *)all->block->data + all->used, record, TRACEFS_PADDED(record->size));
	all->used += TRACEFS_PADDED(record->size);
}

/* Moves the chosen records to a new block, since snapshots may be reading the old one. */
static int block_renew(struct store *s, int index, size_t size)
{
	struct history *h = &s->histories[index];
	enum claim claim = size <= BLOCK_SMALL ? CLAIM_PASSING : CLAIM_LASTING;
	struct spared fresh = {};

	fresh.block = budget_malloc(sizeof(*fresh.block) + size, claim);
	if (!fresh.block)
		return -ENOMEM;
	*fresh.block = (struct spared_block){ .refs = 1, .size = size };
	for (size_t i = 0; i < h->spared.count; i++) {
		const struct tracefs_record *record = spared_record(&h->spared, i);
		struct share *share = store_share(s, index, record);

		if (spared_slot(&h->spared, i)->stays) {
			record_put(&fresh, record, spared_slot(&h->spared, i)->position);
			continue;
		}
		share->spared--;
		share_drop(share, h, 1, record_weight(record));
	}
	history_spared_free(h);
	h->spared = fresh;
	return 0;
}

bool spared_add(struct store *s, int index, const struct tracefs_record *record, u64 position)
{
	struct spared *all = &s->histories[index].spared;
	size_t needed = all->used + all->count * sizeof(struct spared_slot) + bytes_of(record);

	if (!all->block || needed > all->block->size) {
		/* Half of the new block is left free, so that records are seldom moved. */
		size_t history_bytes = s->histories[index].capacity * CHUNK_SIZE;
		size_t most = min(max(history_bytes, SPARED_MIN), SPARED_MAX) / 2, quota = most;
		struct choice c = { .drops_removed = true };

		do {
			records_choose(s, index, quota, &c);
			quota = quota * 2 / 3;
		} while (c.bytes > most);
		if (block_renew(s, index, max(c.bytes + max(c.bytes, bytes_of(record)), BLOCK_MIN)))
			return false;
	}
	record_put(all, record, position);
	store_share(s, index, record)->spared++;
	return true;
}

int spared_trim(struct store *s, int index, const struct feed *cleared)
{
	const struct spared *all = &s->histories[index].spared;
	struct choice c = { .cleared = cleared };

	records_choose(s, index, SIZE_MAX, &c);
	return c.count == all->count ? 0 : block_renew(s, index, all->block->size);
}
