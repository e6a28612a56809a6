/* SPDX-License-Identifier: GPL-2.0-only */
/* Spells out a struct path in the scratch, from its last component backwards. */
#pragma once

#include <linux/magic.h>

#include "record/locator.h"
#include "runtime/task.h"

#define DELETED " (deleted)"
#define NAME_MASK 255
/* The headers of older kernels lack this. */
#define PIDFS_MAGIC_NUMBER 0x50494446
/* Each round takes a component, or steps out of a mount. */
#define PATH_ROUNDS (2 * LIMIT_PATH_PARTS + 1)

/* A read that fails gives 0 and sets "errors", so that only the end has to test for it. */
struct climb {
	struct scratch *scratch;
	u64 dentry, mount; /* mount points to a struct vfsmount */
	u64 errors;
};

INLINE u64 climb_read(struct climb *c, u64 address)
{
	u64 word;

	c->errors |= bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

#define FOLLOW(c, holder, type, member) climb_read(c, (holder) + KERNEL_OFFSET(type, member))

INLINE void name_format(struct climb *c, const char *format, u64 *arguments, u64 count)
{
	if (bpf_snprintf((char *)c->scratch->path, LIMIT_STRING + 1, format, arguments,
			 count * sizeof(u64)) < 0)
		c->errors = -1;
	c->scratch->path_at = 0;
}

/* Makes the name that d_dname() would, for each file system that has no folders. */
INLINE void name_synthesize(struct climb *c)
{
	u64 inode = FOLLOW(c, c->dentry, dentry, d_inode);
	u64 name_and_inode[] = { FOLLOW(c, c->dentry + KERNEL_OFFSET(dentry, d_name), qstr, name),
				 FOLLOW(c, inode, inode, i_ino) };

	switch (FOLLOW(c, FOLLOW(c, c->dentry, dentry, d_sb), super_block, s_magic)) {
	case PIPEFS_MAGIC:
		return name_format(c, "pipe:[%lu]", name_and_inode + 1, 1);
	case SOCKFS_MAGIC:
		return name_format(c, "socket:[%lu]", name_and_inode + 1, 1);
	case ANON_INODE_FS_MAGIC:
		return name_format(c, "anon_inode:%pks", name_and_inode, 1);
	case PIDFS_MAGIC_NUMBER:
		return name_format(c, "anon_inode:[pidfd]", name_and_inode, 0);
	case DMA_BUF_MAGIC:
		return name_format(c, "/%pks:", name_and_inode, 1);
	case NSFS_MAGIC:
		/* A namespace's operations begin with the name of its kind. */
		*name_and_inode = climb_read(c, FOLLOW(c, FOLLOW(c, inode, inode, i_private),
						       ns_common, ops));
		return name_format(c, "%pks:[%lu]", name_and_inode, 2);
	default:
		return name_format(c, "/%pks" DELETED, name_and_inode, 1);
	}
}

/* Tells whether the file has no place in a folder, by the test that d_path() makes. */
INLINE bool is_nameless(struct climb *c)
{
	u64 operations = FOLLOW(c, c->dentry, dentry, d_op);

	return operations && FOLLOW(c, operations, dentry_operations, d_dname) &&
	       FOLLOW(c, c->mount, vfsmount, mnt_root) != c->dentry;
}

INLINE bool is_deleted(struct climb *c)
{
	return !FOLLOW(c, c->dentry + KERNEL_OFFSET(dentry, d_hash), hlist_bl_node, pprev) &&
	       FOLLOW(c, c->dentry, dentry, d_parent) != c->dentry;
}

/* Puts a slash and the dentry's name before the text so far. Fails if they do not fit. */
INLINE bool component_prepend(struct climb *c)
{
	struct scratch *s = c->scratch;
	u64 name, length, at;

	if (VOLATILE(s->path_parts)++ >= LIMIT_PATH_PARTS)
		return false;
	name = FOLLOW(c, c->dentry + KERNEL_OFFSET(dentry, d_name), qstr, name);
	length = FOLLOW(c, c->dentry + KERNEL_OFFSET(dentry, d_name), qstr, len) & NAME_MASK;
	at = VOLATILE(s->path_at) - length - 1;
	opaque(at);
	if (at > LIMIT_STRING)
		return false;
	s->path_at = at;
	s->path[at] = '/';
	bpf_probe_read_kernel(s->path + at + 1, length, (void *)name);
	return true;
}

/* Returns false if the file is cut loose from its mount, or if the path is too long. */
INLINE bool path_climb(struct climb *c, u8 *status)
{
	ROLLED
	for (int round = 0; round < PATH_ROUNDS; round++) {
		u64 parent, mount;

		if (FOLLOW(c, c->mount, vfsmount, mnt_root) == c->dentry) {
			mount = c->mount - KERNEL_OFFSET(mount, mnt);
			parent = FOLLOW(c, mount, mount, mnt_parent);
			if (parent == mount)
				return true;
			c->dentry = FOLLOW(c, mount, mount, mnt_mountpoint);
			c->mount = parent + KERNEL_OFFSET(mount, mnt);
			continue;
		}
		if (!component_prepend(c))
			break;
		parent = FOLLOW(c, c->dentry, dentry, d_parent);
		if (parent == c->dentry)
			return false;
		c->dentry = parent;
	}
	*status = STATUS_CUT;
	return false;
}

/* Returns the path's text, or NULL if unreadable. A cut path lacks its start and sets *status. */
INLINE const u8 *path_spell(struct scratch *s, u64 path, u8 *status)
{
	struct climb c = { s };
	u64 at;

	c.dentry = FOLLOW(&c, path, path, dentry);
	c.mount = FOLLOW(&c, path, path, mnt);
	if (c.errors)
		return NULL;
	s->path_at = LIMIT_STRING;
	s->path_parts = 0;
	s->path[LIMIT_STRING] = '\0';
	if (is_nameless(&c)) {
		name_synthesize(&c);
	} else {
		if (is_deleted(&c)) {
			s->path_at = LIMIT_STRING + 1 - sizeof(DELETED);
			__builtin_memcpy(s->path + LIMIT_STRING + 1 - sizeof(DELETED), DELETED,
					 sizeof(DELETED));
		}
		/* Only a whole path starts with a slash, and the root is nothing else. */
		if (!path_climb(&c, status)) {
			VOLATILE(s->path_at)++;
		} else if (VOLATILE(s->path_at) == LIMIT_STRING) {
			s->path_at = LIMIT_STRING - 1;
			s->path[LIMIT_STRING - 1] = '/';
		}
	}
	at = VOLATILE(s->path_at);
	if (c.errors || at > LIMIT_STRING)
		return NULL;
	/* clang may add before it tests, so the verifier needs a mask. */
	opaque(at);
	return s->path + (at & LIMIT_STRING);
}
