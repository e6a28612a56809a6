// SPDX-License-Identifier: GPL-2.0-only
/*
 * A flood must not cost a quiet probe its records. So a record that its history evicts is spared
 * while it is among its probe's last SPARED_RECORDS there. It keeps its position, and readers find
 * it before the history's chunks.
 *
 * Spared records take at most as much memory as the history may, within SPARED_MIN and SPARED_MAX.
 * If that is too little, the probes that have the most bytes there give up their oldest.
 */
#include "stream/store.h"

#define SPARED_MIN (1UL << 20)
#define SPARED_MAX (64UL << 20)
#define BLOCK_MIN (16UL << 10)
/* Up to this size, a block is granted even when records and keys have filled the budget. */
#define BLOCK_SMALL (256UL << 10)

static size_t bytes_of(const struct tracefs_record *record)
{
	return TRACEFS_PADDED(record->size) + sizeof(struct spared_slot);
}

/* Marks each share's last records as staying, up to a quota of bytes for each. Returns their sum. */
static size_t records_choose(struct store *s, int index, size_t quota, const struct feed *cleared,
			     bool drops_removed)
{
	const struct spared *all = &s->histories[index].spared;
	size_t bytes = 0;

	for (size_t i = 0; i < all->count; i++) {
		struct share *share = store_share(s, index, spared_record(all, i));

		share->newer = share->held - share->spared;
		share->newer_bytes = 0;
	}
	for (size_t i = all->count; i--;) {
		const struct tracefs_record *record = spared_record(all, i);
		const struct feed *feed = record_feed(s->layouts, record);
		struct share *share = store_share(s, index, record);
		bool is_unwanted = feed && (feed == cleared || (drops_removed && !feed->state));
		bool stays;

		share->newer_bytes += bytes_of(record);
		stays = share->newer++ < SPARED_RECORDS && share->newer_bytes <= quota &&
			!is_unwanted;
		spared_slot(all, i)->stays = stays;
		bytes += stays ? bytes_of(record) : 0;
	}
	return bytes;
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
		size_t kept;

		while ((kept = records_choose(s, index, quota, NULL, true)) > most)
			quota = quota * 2 / 3;
		if (block_renew(s, index, max(kept + max(kept, bytes_of(record)), BLOCK_MIN)))
			return false;
	}
	record_put(all, record, position);
	store_share(s, index, record)->spared++;
	return true;
}

int spared_trim(struct store *s, int index, const struct feed *cleared)
{
	const struct spared *all = &s->histories[index].spared;
	size_t used = all->used + all->count * sizeof(struct spared_slot);

	if (records_choose(s, index, SIZE_MAX, cleared, false) == used)
		return 0;
	return block_renew(s, index, all->block->size);
}
