// SPDX-License-Identifier: GPL-2.0-only
/* The tree, as tables. A new file is a row here and a function in views.h. */
#include <stdio.h>
#include <utlist.h>

#include "export/export.h"
#include "views.h"

#define RECORD_FILES                                                              \
	{ "bpf", &kind_stream, NULL, 0, NULL },                                   \
		{ "bpf.json", &kind_stream, NULL, FILE_JSON, NULL },              \
		{ "snapshot", &kind_snapshot, NULL, 0, &encoding_lines },         \
	{                                                                         \
		"snapshot.json", &kind_snapshot, NULL, FILE_JSON, &encoding_lines \
	}

static const struct file top_files[] = {
	{ "ctl", &kind_ctl, NULL, FILE_ROOT_ONLY, NULL },
	{ "error", &kind_quick_view, view_error, FILE_ROOT_ONLY, NULL },
	{ "help", &kind_quick_view, view_help, 0, NULL },
	{ "status", &kind_quick_view, view_status, 0, NULL },
	{ "profile", &kind_slow_view, view_profile, 0, NULL },
	{ "metrics", &kind_slow_view, view_metrics, 0, NULL },
	{ "functions", &kind_slow_view, view_functions, 0, NULL },
	{ "events", &kind_slow_view, view_events, 0, NULL },
	RECORD_FILES,
	{ "snapshot.dat", &kind_slow_view, view_tracedat, 0, NULL },
	{ "snapshot.perfetto.json", &kind_snapshot, NULL, FILE_JSON, &encoding_perfetto },
};

static const struct file cpu_files[] = {
	{ "ctl", &kind_ctl, NULL, FILE_ROOT_ONLY, NULL },
	RECORD_FILES,
	{ "stats", &kind_slow_view, view_stats, 0, NULL },
};

static const struct file probe_files[] = {
	RECORD_FILES,
	{ "stats", &kind_slow_view, view_stats, 0, NULL },
	{ "format", &kind_quick_view, view_format, 0, NULL },
	{ "sites", &kind_quick_view, view_sites, 0, NULL },
	{ "table", &kind_slow_view, view_table, FILE_OF_TABLE, NULL },
	{ "table.json", &kind_slow_view, view_table_json, FILE_OF_TABLE, NULL },
	{ "folded", &kind_slow_view, view_folded, FILE_OF_TABLE, NULL },
	{ "flame.svg", &kind_slow_view, view_flame, FILE_OF_TABLE, NULL },
};

static const struct {
	const struct file *files;
	size_t count;
} folders[] = {
	[FOLDER_TOP] = { top_files, ARRAY_SIZE(top_files) },
	[FOLDER_CPU] = { cpu_files, ARRAY_SIZE(cpu_files) },
	[FOLDER_PROBES] = { NULL, 0 },
	[FOLDER_PROBE] = { probe_files, ARRAY_SIZE(probe_files) },
};

/* An inode number is: the folder's kind, its CPU or serial, the file's row from 1. */
#define FOLDER_SHIFT 48
#define NUMBER_SHIFT 8

static fuse_ino_t inode_of(enum folder folder, u64 number, size_t row)
{
	return (u64)folder << FOLDER_SHIFT | number << NUMBER_SHIFT | row;
}

int node_find(struct fs *fs, fuse_ino_t inode, struct entry *out)
{
	u64 number = inode % (1ULL << FOLDER_SHIFT) >> NUMBER_SHIFT;
	size_t row = inode == FUSE_ROOT_ID ? 0 : inode % (1 << NUMBER_SHIFT);
	struct tracer *t = &fs->tracer;

	*out = (struct entry){ .folder = inode >> FOLDER_SHIFT ?: FOLDER_TOP,
			       .cpu = NO_CPU,
			       .inode = inode };
	if (out->folder > FOLDER_PROBE || row > folders[out->folder].count)
		return -ENOENT;
	if (out->folder == FOLDER_CPU &&
	    (number >= (u64)t->host.cpu_count || !t->cpus[number].seen))
		return -ENOENT;
	if (out->folder == FOLDER_CPU)
		out->cpu = (int)number;
	if (out->folder == FOLDER_PROBE)
		DL_SEARCH_SCALAR(t->probes, out->probe, serial, number);
	out->file = row ? &folders[out->folder].files[row - 1] : NULL;
	if (out->folder == FOLDER_PROBE &&
	    (!out->probe || (row && (out->file->flags & FILE_OF_TABLE) && !out->probe->table)))
		return -ENOENT;
	return 0;
}

/* A probe's index is its serial, so that a listing survives removals. */
static const char *probe_child(struct fs *fs, u64 *index, struct entry *out)
{
	struct probe *probe;

	DL_FOREACH(fs->tracer.probes, probe) {
		if (probe->serial < *index)
			continue;
		*index = probe->serial + 1;
		*out = (struct entry){ FOLDER_PROBE, NO_CPU, probe, NULL,
				       inode_of(FOLDER_PROBE, probe->serial, 0) };
		return probe->name;
	}
	return NULL;
}

const char *node_child(struct fs *fs, const struct entry *parent, u64 *index, struct entry *out,
		       char name[16])
{
	fuse_ino_t base = parent->folder == FOLDER_TOP ? inode_of(FOLDER_TOP, 0, 0) : parent->inode;
	size_t files = folders[parent->folder].count;

	if (parent->folder == FOLDER_PROBES)
		return probe_child(fs, index, out);
	while (*index < files)
		if (!node_find(fs, base + ++*index, out) && out->file)
			return out->file->name;
	if (parent->folder != FOLDER_TOP)
		return NULL;
	if (*index == files && !node_find(fs, inode_of(FOLDER_PROBES, 0, 0), out)) {
		++*index;
		return "probes";
	}
	while (*index <= files + fs->tracer.host.cpu_count) {
		if (!node_find(fs, inode_of(FOLDER_CPU, (*index)++ - files - 1, 0), out)) {
			snprintf(name, 16, "cpu%d", out->cpu);
			return name;
		}
	}
	return NULL;
}

int node_lookup(struct fs *fs, const struct entry *parent, const char *name, struct entry *out)
{
	const char *child;
	char buffer[16];

	if (parent->folder == FOLDER_PROBES) {
		struct probe *probe = probe_find(&fs->tracer, name);

		return probe ? node_find(fs, inode_of(FOLDER_PROBE, probe->serial, 0), out) :
			       -ENOENT;
	}
	for (u64 index = 0; (child = node_child(fs, parent, &index, out, buffer));)
		if (streq(child, name))
			return 0;
	return -ENOENT;
}

void node_stat(const struct fs *fs, const struct entry *node, struct stat *out)
{
	const struct file *file = node->file;
	mode_t mode = !file ? S_IFDIR | 0550 :
			      S_IFREG | 0640; /* as a copy made with cp(1) should be */

	if (!fs->has_group || (file && (file->flags & FILE_ROOT_ONLY)))
		mode &= ~S_IRWXG;
	*out = (struct stat){
		.st_ino = node->inode,
		.st_mode = mode,
		.st_nlink = 1,
		.st_gid = fs->group,
		.st_blksize = file && file->kind->poll ? 128 << 10 : 0,
		.st_atim = fs->mounted,
		.st_mtim = fs->mounted,
		.st_ctim = fs->mounted,
	};
}
