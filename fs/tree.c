// SPDX-License-Identifier: GPL-2.0-only
/* The tree, as tables. A new file is a row here and a function in reports.h. */
#include "export/export.h"
#include "fs.h"
#include "kernel/types.h"

/* The "help" file must fit one screen. */
static const char help_files[] =
	"Files (see tracefs(5)); bpf, snapshot, table and open also as .txt and .json\n"
	"  ctl error status profile metrics functions events types/NAME bpf snapshot\n"
	"  snapshot.dat snapshot.perfetto.json capture.tar cpuN/{ctl,stats,bpf,snapshot}\n"
	"  probes/NAME/{bpf,snapshot,stats,format,sites,table,folded,flame.svg,tree,maps}\n"
	"  spans/NAME/{open,table,stats,folded,flame.svg}\n"
	"  mkdir instances/NAME makes a private tracer with all of these\n"
	"Commands for ctl (see tracefs-ctl(5))\n";

static const char help_examples[] =
	"Examples\n"
	"  echo 'p:open do_sys_openat2 filename' > ctl; cat bpf.txt\n"
	"  echo 'r:fail do_sys_openat2 filename $retval:errno if $retval < 0' > ctl\n"
	"  echo 't:exec sched:sched_process_exec' > ctl; cat probes/exec/bpf.json\n"
	"  echo 'r:lat vfs_read do hist $latency' > ctl; cat probes/lat/table.txt\n"
	"  echo 'c:cpu 99hz do count by $ustack' > ctl; cp probes/cpu/flame.svg ~\n";

static int report_help(struct report *r)
{
	text_puts(&r->text, help_files);
	commands_print_help(&r->text);
	text_puts(&r->text, help_examples);
	return 0;
}

/* clang-format off */
#define RECORD_FILES \
	{ "bpf", &kind_stream, .encoding = &encoding_lines }, \
	{ "bpf.json", &kind_stream, .flags = FILE_JSON, &encoding_lines }, \
	{ "bpf.txt", &kind_stream, .encoding = &encoding_pretty }, \
	{ "snapshot", &kind_snapshot, .encoding = &encoding_lines }, \
	{ "snapshot.json", &kind_snapshot, .flags = FILE_JSON, &encoding_lines }, \
	{ "snapshot.txt", &kind_snapshot, .encoding = &encoding_pretty }

#define TABLE_FILES \
	{ "table", &kind_slow_view, report_table, FILE_OF_TABLE, .print = rows_print_table }, \
	{ "table.json", &kind_slow_view, report_table, FILE_OF_TABLE | FILE_JSON, \
	  .print = rows_print_json }, \
	{ "table.txt", &kind_slow_view, report_table, FILE_OF_TABLE, .print = rows_print_pretty }, \
	{ "folded", &kind_slow_view, report_table, FILE_OF_TABLE | FILE_OF_TREES, \
	  .print = rows_print_folded }, \
	{ "flame.svg", &kind_slow_view, report_table, FILE_OF_TABLE | FILE_OF_TREES, \
	  .print = flame_print }
/* clang-format on */

static const struct file instance_files[] = {
	{ "ctl", &kind_ctl, report_commands, .flags = FILE_ROOT_ONLY },
	{ "error", &kind_quick_view, report_error, .flags = FILE_ROOT_ONLY | FILE_NOT_CAPTURED },
	{ "help", &kind_quick_view, report_help, .flags = FILE_NOT_CAPTURED },
	{ "status", &kind_quick_view, .report = report_status },
	{ "profile", &kind_slow_view, report_profile, .flags = FILE_OF_COUNTS },
	{ "metrics", &kind_slow_view, report_metrics, .flags = FILE_NOT_CAPTURED },
	{ "functions", &kind_slow_view, report_functions,
	  .flags = FILE_LISTING | FILE_NOT_CAPTURED },
	{ "events", &kind_slow_view, report_events, .flags = FILE_LISTING | FILE_NOT_CAPTURED },
	RECORD_FILES,
	{ "snapshot.dat", &kind_slow_view, .report = report_tracedat },
	{ "snapshot.perfetto.json", &kind_snapshot, .flags = FILE_JSON, &encoding_perfetto },
	{ "capture.tar", &kind_capture, .flags = FILE_NOT_CAPTURED },
};

static const struct file cpu_files[] = {
	{ "ctl", &kind_ctl, report_commands, .flags = FILE_ROOT_ONLY },
	RECORD_FILES,
	{ "stats", &kind_slow_view, report_stats, .flags = FILE_OF_COUNTS },
};

static const struct file probe_files[] = {
	RECORD_FILES,
	{ "stats", &kind_slow_view, report_stats, .flags = FILE_OF_COUNTS },
	{ "format", &kind_quick_view, .report = report_format },
	{ "sites", &kind_quick_view, .report = report_sites },
	TABLE_FILES,
	{ "tree", &kind_snapshot, .flags = FILE_OF_TREES, &encoding_trees },
	{ "tree.json", &kind_snapshot, .flags = FILE_OF_TREES | FILE_JSON, &encoding_trees },
};

static const struct file span_files[] = {
	{ "open", &kind_slow_view, .report = report_open },
	{ "open.json", &kind_slow_view, report_open, .flags = FILE_JSON },
	{ "open.txt", &kind_slow_view, report_open, .print = rows_print_pretty },
	{ "stats", &kind_quick_view, .report = report_span_stats },
	TABLE_FILES,
};

/* Each map has these, with its own name for "MAP". */
static const struct file map_files[] = {
	{ "MAP", &kind_slow_view, .report = report_map },
	{ "MAP.json", &kind_slow_view, report_map, .flags = FILE_JSON },
};

static const struct file any_type = { "type", &kind_slow_view, report_type, .flags = FILE_LISTING };

/* A kind of folder that has no files holds only folders. */
static const struct {
	const struct file *files;
	size_t count;
	enum folder parent; /* this and the name are set if the name is fixed */
	const char *name;
} folders[] = {
	[FOLDER_INSTANCE] = { instance_files, ARRAY_SIZE(instance_files) },
	[FOLDER_CPU] = { cpu_files, ARRAY_SIZE(cpu_files) },
	[FOLDER_PROBE] = { probe_files, ARRAY_SIZE(probe_files) },
	[FOLDER_SPAN] = { span_files, ARRAY_SIZE(span_files) },
	[FOLDER_PROBES] = { NULL, 0, FOLDER_INSTANCE, "probes" },
	[FOLDER_INSTANCES] = { NULL, 0, FOLDER_INSTANCE, "instances" },
	[FOLDER_SPANS] = { NULL, 0, FOLDER_INSTANCE, "spans" },
	[FOLDER_MAPS] = { map_files, ARRAY_SIZE(map_files), FOLDER_PROBE, "maps" },
	[FOLDER_TYPES] = { &any_type, 1, FOLDER_INSTANCE, "types" },
};

/*
 * An inode number is made of the folder's kind, the serial of its probe, span or instance,
 * its CPU or map, and the file's row from 1. So the daemon keeps nothing for names in use.
 * A type's file is the top instance's, and has the hash of its name for the two in the middle.
 * FUSE's id for a file is that number and an alias; see ctl_alias_choose().
 */
#define FOLDER_SHIFT 60
#define ALIAS_SHIFT 52
#define SERIAL_SHIFT 20
#define PART_SHIFT 7

static u64 bits_between(fuse_ino_t inode, int low, int high)
{
	return inode % (1ULL << high) >> low;
}

struct entry entry_make(enum folder folder, struct subject subject, size_t row)
{
	u64 serial = subject_serial(&subject);
	u64 part = subject.cpu == NO_CPU ? subject.map : (u64)subject.cpu;
	struct entry entry = { .folder = folder, .subject = subject };

	entry.file = row ? &folders[folder].files[row - 1] : NULL;
	entry.inode = (u64)folder << FOLDER_SHIFT | serial << SERIAL_SHIFT | part << PART_SHIFT |
		      row;
	if (folder == FOLDER_INSTANCE && !serial && !row)
		entry.inode = FUSE_ROOT_ID;
	return entry;
}

static bool entry_exists(const struct entry *entry)
{
	const struct probe *probe = entry->subject.probe;

	if (entry->folder == FOLDER_CPU)
		return instance_has_cpu(entry->subject.instance, entry->subject.cpu);
	if (entry->folder == FOLDER_INSTANCES)
		return !subject_serial(&entry->subject);
	if (entry->folder == FOLDER_MAPS)
		return probe && probe_map_name(probe, entry->subject.map);
	if (!probe || !entry->file || !(entry->file->flags & (FILE_OF_TABLE | FILE_OF_TREES)))
		return true;
	if (probe_has_table(probe))
		return entry->file->flags & FILE_OF_TABLE;
	return probe_has_trees(probe) && (entry->file->flags & FILE_OF_TREES);
}

int entry_find(fuse_ino_t inode, struct entry *out)
{
	u64 serial = bits_between(inode, SERIAL_SHIFT, ALIAS_SHIFT);
	size_t row = bits_between(inode, 0, PART_SHIFT);
	enum folder folder = inode >> FOLDER_SHIFT;
	struct subject subject;

	if (inode == FUSE_ROOT_ID) {
		folder = FOLDER_INSTANCE;
		row = 0;
	}
	if (folder == FOLDER_TYPES && row)
		serial = 0;
	if (folder >= ARRAY_SIZE(folders) || row > folders[folder].count ||
	    !subject_find(fs.tracer, serial, &subject))
		return -ENOENT;
	if (folder == FOLDER_CPU)
		subject.cpu = (int)bits_between(inode, PART_SHIFT, SERIAL_SHIFT);
	if (folder == FOLDER_MAPS)
		subject.map = bits_between(inode, PART_SHIFT, SERIAL_SHIFT);
	if (folder == FOLDER_TYPES && row)
		subject.map = bits_between(inode, PART_SHIFT, ALIAS_SHIFT);
	*out = entry_make(folder, subject, row);
	out->alias = bits_between(inode, ALIAS_SHIFT, FOLDER_SHIFT);
	return entry_exists(out) ? 0 : -ENOENT;
}

fuse_ino_t entry_id(const struct entry *entry)
{
	return entry->inode | (u64)entry->alias << ALIAS_SHIFT;
}

/* The index of a probe, a span or an instance is its serial, so that a listing survives removals. */
static const char *serial_child(const struct entry *parent, u64 *index, struct entry *out)
{
	struct subject s = { parent->subject.instance, .cpu = NO_CPU };

	if (parent->folder == FOLDER_PROBES && (s.probe = probe_from(s.instance, *index)))
		*out = entry_make(FOLDER_PROBE, s, 0);
	else if (parent->folder == FOLDER_SPANS && (s.span = span_from(s.instance, *index)))
		*out = entry_make(FOLDER_SPAN, s, 0);
	else if (parent->folder == FOLDER_INSTANCES &&
		 (s.instance = instance_from(fs.tracer, max(*index, 1))))
		*out = entry_make(FOLDER_INSTANCE, s, 0);
	else
		return NULL;
	*index = subject_serial(&s) + 1;
	return subject_name(&s);
}

/* Finds the nth child that a folder with files may have. Returns its name, or NULL past the last. */
static const char *possible_child(const struct entry *parent, u64 n, struct entry *out)
{
	static char name[NAME_MAX + 1];
	size_t files = folders[parent->folder].count;
	struct subject subject = parent->subject;

	if (parent->folder == FOLDER_MAPS) {
		subject.map = n / files;
		*out = entry_make(FOLDER_MAPS, subject, n % files + 1);
		if (!entry_exists(out))
			return NULL;
		snprintf(name, sizeof(name), "%s%s", probe_map_name(subject.probe, subject.map),
			 map_files[n % files].name + strlen("MAP"));
		return name;
	}
	if (n < files) {
		*out = entry_make(parent->folder, subject, n + 1);
		return folders[parent->folder].files[n].name;
	}
	n -= files;
	for (enum folder folder = 0; folder < ARRAY_SIZE(folders); folder++) {
		if (folders[folder].parent == parent->folder && !n--) {
			*out = entry_make(folder, subject, 0);
			return folders[folder].name;
		}
	}
	if (parent->folder != FOLDER_INSTANCE)
		return NULL;
	subject.cpu = (int)n;
	*out = entry_make(FOLDER_CPU, subject, 0);
	snprintf(name, sizeof(name), "cpu%d", subject.cpu);
	return n < (u64)instance_cpu_count(subject.instance) ? name : NULL;
}

const char *entry_child(const struct entry *parent, u64 *index, struct entry *out)
{
	const char *name;

	if (!folders[parent->folder].count || parent->folder == FOLDER_TYPES)
		return serial_child(parent, index, out);
	do
		name = possible_child(parent, (*index)++, out);
	while (name && !entry_exists(out));
	return name;
}

int entry_lookup(const struct entry *parent, const char *name, struct entry *out)
{
	const char *child;

	if (parent->folder == FOLDER_TYPES) {
		fuse_ino_t folder = (u64)FOLDER_TYPES << FOLDER_SHIFT;

		return entry_find(folder | type_name_hash(name) << PART_SHIFT | 1, out);
	}
	if (parent->folder == FOLDER_PROBES) {
		struct subject subject = parent->subject;

		subject.probe = probe_named(subject.instance, name);
		*out = entry_make(FOLDER_PROBE, subject, 0);
		return subject.probe ? 0 : -ENOENT;
	}
	for (u64 index = 0; (child = entry_child(parent, &index, out));)
		if (streq(child, name))
			return 0;
	return -ENOENT;
}

struct stat entry_stat(const struct entry *entry)
{
	const struct file *file = entry->file;
	bool takes_rmdir = entry->folder == FOLDER_INSTANCES || entry->folder == FOLDER_PROBES;
	mode_t mode = S_IFDIR | (takes_rmdir ? 0750 : 0550);

	if (file)
		mode = S_IFREG | (file->kind == &kind_ctl ? 0640 : 0440);
	if (!fs.options.has_group || (file && (file->flags & FILE_ROOT_ONLY)))
		mode &= ~S_IRWXG;
	return (struct stat){
		.st_ino = entry->inode,
		.st_mode = mode,
		.st_nlink = 1,
		.st_gid = fs.options.group,
		.st_blksize = file && file->kind->poll ? 128 << 10 : 0,
		.st_atim = fs.mounted,
		.st_mtim = fs.mounted,
		.st_ctim = fs.mounted,
	};
}
