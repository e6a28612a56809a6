// SPDX-License-Identifier: GPL-2.0-only
/* FUSE's requests about names: finding and listing them, and making and removing folders. */
#include "caller.h"
#include "instance/session.h"

void on_lookup(fuse_req_t req, fuse_ino_t inode, const char *name)
{
	struct fs *fs = fuse_req_userdata(req);
	struct entry parent, entry;

	if (entry_find(fs, inode, &parent) || entry_lookup(fs, &parent, name, &entry)) {
		fuse_reply_err(req, ENOENT);
		return;
	}
	ctl_alias_choose(fs, &entry);
	entry.is_sought = entry.folder == FOLDER_TYPES && entry.file;
	if (entry.is_sought)
		handle_open(fs, &entry, req, NULL);
	else
		entry_reply(req, &entry);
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
	if (size && !offset)
		caller_has_listed(req, &parent);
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

/* Returns the kind of the folder in which root asks for a change, or 0. */
static enum folder changed_folder(fuse_req_t req, fuse_ino_t inode, struct entry *parent)
{
	if (fuse_req_ctx(req)->uid || entry_find(fuse_req_userdata(req), inode, parent))
		return 0;
	return parent->folder;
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
	entry_reply(req, &entry);
}

void on_mkdir(fuse_req_t req, fuse_ino_t inode, const char *name, mode_t mode)
{
	struct fs *fs = fuse_req_userdata(req);
	struct entry parent;

	if (changed_folder(req, inode, &parent) != FOLDER_INSTANCES) {
		fuse_reply_err(req, EACCES);
		return;
	}
	fs->jobs++;
	instance_make(fs->tracer, name, fuse_req_ctx(req)->pid, mkdir_done, req);
}

static void rmdir_done(void *req, int result)
{
	struct fs *fs = fuse_req_userdata(req);

	fs->jobs--;
	fs->commanded_ns = now_ns();
	fuse_reply_err(req, -result);
}

static void instance_removed(void *req)
{
	rmdir_done(req, 0);
}

static void probe_rmdir(fuse_req_t req, const struct entry *probes, const char *name)
{
	struct session *session = session_open(&probes->subject);
	char line[CHILD_NAME_MAX + sizeof("-:\n")];
	int length = snprintf(line, sizeof(line), "-:%s\n", name);

	if (session)
		session_write(session, fuse_req_ctx(req)->pid, line, length, rmdir_done, req);
	else
		rmdir_done(req, -ENOMEM);
	session_close(session);
}

void on_rmdir(fuse_req_t req, fuse_ino_t inode, const char *name)
{
	struct fs *fs = fuse_req_userdata(req);
	struct entry parent, entry;
	enum folder folder = changed_folder(req, inode, &parent);

	if (folder != FOLDER_INSTANCES && folder != FOLDER_PROBES) {
		fuse_reply_err(req, EACCES);
		return;
	}
	fs->jobs++;
	if (entry_lookup(fs, &parent, name, &entry))
		rmdir_done(req, -ENOENT);
	else if (folder == FOLDER_PROBES)
		probe_rmdir(req, &parent, name);
	else
		instance_remove(entry.subject.instance, instance_removed, req);
}
