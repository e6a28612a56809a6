// SPDX-License-Identifier: GPL-2.0-only
/* FUSE's requests about names: finding and listing them, and making and removing instances. */
#include <utlist.h>

#include "fs.h"
#include "splice.h"

#define CACHE_SECONDS 3600.0

/* Probes and instances come and go, and each open of a file needs its size noted afresh. */
static double cache_seconds(const struct entry *entry)
{
	bool may_go = entry->subject.probe || entry->subject.span ||
		      instance_serial(entry->subject.instance);

	return may_go || entry->file ? 0 : CACHE_SECONDS;
}

static void reply_entry(fuse_req_t req, const struct entry *entry)
{
	struct fuse_entry_param reply = { .ino = entry_id(entry) };

	reply.attr_timeout = reply.entry_timeout = cache_seconds(entry);
	entry_stat(fuse_req_userdata(req), entry, &reply.attr);
	reply.attr.st_size = splice_noted_size(entry);
	fuse_reply_entry(req, &reply);
}

void on_lookup(fuse_req_t req, fuse_ino_t inode, const char *name)
{
	struct fs *fs = fuse_req_userdata(req);
	struct entry parent, entry;

	if (entry_find(fs, inode, &parent) || entry_lookup(fs, &parent, name, &entry)) {
		fuse_reply_err(req, ENOENT);
		return;
	}
	ctl_alias_choose(fs, &entry);
	reply_entry(req, &entry);
}

static const struct entry *open_entry_find(const struct fs *fs, fuse_ino_t inode)
{
	const struct handle *h;

	DL_FOREACH(fs->handles, h)
		if (entry_id(&h->entry) == inode)
			return &h->entry;
	return NULL;
}

void on_getattr(fuse_req_t req, fuse_ino_t inode, struct fuse_file_info *fi)
{
	struct fs *fs = fuse_req_userdata(req);
	struct entry found;
	/* The files of a removed probe or instance last for those who have them open. */
	const struct entry *entry = entry_find(fs, inode, &found) ? open_entry_find(fs, inode) :
								    &found;
	struct stat st;

	if (!entry) {
		fuse_reply_err(req, ENOENT);
		return;
	}
	/* With fi the kernel asks for lseek(SEEK_END). Tools such as tac would believe the 0. */
	if (fi && entry->file && entry->file->kind->is_finite) {
		fuse_reply_err(req, ESPIPE);
		return;
	}
	entry_stat(fs, entry, &st);
	splice_keep_size(fs, entry, fi);
	fuse_reply_attr(req, &st, cache_seconds(entry));
}

/* Truncating ctl, as ">" does, is taken and changes nothing. */
void on_setattr(fuse_req_t req, fuse_ino_t inode, struct stat *st, int which,
		struct fuse_file_info *fi)
{
	bool of_owner = which & (FUSE_SET_ATTR_MODE | FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID);
	struct entry entry;

	if (entry_find(fuse_req_userdata(req), inode, &entry))
		fuse_reply_err(req, ENOENT);
	else if (!entry.file || !entry.file->kind->write || of_owner)
		fuse_reply_err(req, EPERM);
	else
		on_getattr(req, inode, fi);
}

/* The entry of a listing at *offset, which it advances. "." and ".." come first. */
static const char *listing_next(struct fs *fs, const struct entry *parent, off_t *offset,
				struct entry *out, char name[CHILD_NAME_MAX])
{
	const char *found;
	u64 index;

	if (*offset < 2) {
		*out = *parent;
		return (*offset)++ ? ".." : ".";
	}
	index = *offset - 2;
	found = entry_child(fs, parent, &index, out, name);
	*offset = (off_t)index + 2;
	return found;
}

void on_readdir(fuse_req_t req, fuse_ino_t inode, size_t size, off_t offset,
		struct fuse_file_info *fi)
{
	struct fs *fs = fuse_req_userdata(req);
	char buffer[4096], own_name[CHILD_NAME_MAX];
	struct entry parent, entry;
	size_t used = 0;

	size = entry_find(fs, inode, &parent) ? 0 : min(size, sizeof(buffer));
	while (used < size) {
		const char *name = listing_next(fs, &parent, &offset, &entry, own_name);
		struct stat st;
		size_t needed;

		if (!name)
			break;
		entry_stat(fs, &entry, &st);
		needed = fuse_add_direntry(req, buffer + used, size - used, name, &st, offset);
		if (needed > size - used)
			break;
		used += needed;
	}
	fuse_reply_buf(req, buffer, used);
}

/* Only root, and only in "instances". */
static bool may_change(fuse_req_t req, fuse_ino_t inode, struct entry *parent)
{
	return !fuse_req_ctx(req)->uid && !entry_find(fuse_req_userdata(req), inode, parent) &&
	       parent->folder == FOLDER_INSTANCES;
}

static void mkdir_done(void *req, struct instance *made, int result)
{
	struct fs *fs = fuse_req_userdata(req);
	struct entry entry;

	fs->jobs--;
	if (result) {
		fuse_reply_err(req, -result);
		return;
	}
	entry = entry_of_instance(made);
	reply_entry(req, &entry);
}

void on_mkdir(fuse_req_t req, fuse_ino_t inode, const char *name, mode_t mode)
{
	struct fs *fs = fuse_req_userdata(req);
	struct entry parent;

	if (!may_change(req, inode, &parent)) {
		fuse_reply_err(req, EACCES);
		return;
	}
	fs->jobs++;
	instance_make(fs->tracer, name, fuse_req_ctx(req)->pid, mkdir_done, req);
}

static void rmdir_done(void *req)
{
	struct fs *fs = fuse_req_userdata(req);

	fs->jobs--;
	fuse_reply_err(req, 0);
}

void on_rmdir(fuse_req_t req, fuse_ino_t inode, const char *name)
{
	struct fs *fs = fuse_req_userdata(req);
	struct entry parent, entry;

	if (!may_change(req, inode, &parent)) {
		fuse_reply_err(req, EACCES);
	} else if (entry_lookup(fs, &parent, name, &entry)) {
		fuse_reply_err(req, ENOENT);
	} else {
		fs->jobs++;
		instance_remove(entry.subject.instance, rmdir_done, req);
	}
}
