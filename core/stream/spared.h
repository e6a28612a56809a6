/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A flood must not cost a quiet probe its records. So a record that its history evicts is spared
 * while it is among its probe's last SPARED_RECORDS there. It keeps its position, and readers find
 * it before the history's chunks.
 *
 * Spared records take at most as much memory as the history may, within SPARED_MIN and SPARED_MAX.
 * If that is too little, the probes that have the most bytes there give up their oldest.
 *
 * Threads: the mount lock's holder.
 */
#pragma once

#include "stream/store.h"

#define SPARED_RECORDS 1000
#define SPARED_MIN (1UL << 20)
#define SPARED_MAX (64UL << 20)

/* Spares a record that is leaving that position. Returns false if there is no memory for it. */
bool spared_add(struct store *s, int index, const struct tracefs_record *record, u64 position);
/* Drops those that are no longer among the last, and all of one feed unless that is NULL. */
int spared_trim(struct store *s, int index, const struct feed *cleared);
