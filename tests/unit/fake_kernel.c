// SPDX-License-Identifier: GPL-2.0-only
#include <err.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "fake_kernel.h"

#define TRACING "sys/kernel/tracing/"

static char root[PATH_MAX / 2];

static void file_write(const char *name, const void *data, size_t size)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", root, name);
	for (char *at = path + strlen(root); (at = strchr(at + 1, '/'));) {
		*at = '\0';
		mkdir(path, 0700);
		*at = '/';
	}
	file = fopen(path, "we");
	if (!file || fwrite(data, 1, size, file) != size || fclose(file))
		err(1, "%s", path);
}

void fake_kernel_write(const char *path, const char *text)
{
	file_write(path, text, strlen(text));
}

void fake_kernel_remove(const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", root, name);
	if (remove(path))
		err(1, "%s", path);
}

/* As kallsyms has them, after the address. */
static const char *const symbols[] = {
	"T vfs_read",
	"T vfs_write",
	"T vfs_open",
	"T do_open",
	"T set_mode",
	"T by_value",
	"T printk",
	"t helper.isra.0",
	"t helper.cold",
	"t inlined.cold",
	"t twin",
	"t twin",
	"T no_types",
	"T vfs_untraced",
	"T vfs_fragile",
	"T __x64_sys_openat",
	"D jiffies",
	"t widget_poll\t[widget]",
	"d widget_end\t[widget]",
};

static void symbols_write(void)
{
	struct text all = {}, traceable = {}, blacklist = {};

	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		u64 address = FAKE_TEXT + i * 0x100;
		const char *name = symbols[i] + 2;

		text_printf(&all, "%llx %s\n", address, symbols[i]);
		if (!streq(name, "vfs_untraced"))
			text_printf(&traceable, "%.*s\n", (int)strcspn(name, "\t"), name);
		if (streq(name, "vfs_fragile"))
			text_printf(&blacklist, "0x%llx-0x%llx\t%s\n", address, address + 0x100,
				    name);
	}
	fake_kernel_write("proc/kallsyms", text_string(&all));
	fake_kernel_write(TRACING "available_filter_functions", text_string(&traceable));
	fake_kernel_write("sys/kernel/debug/kprobes/blacklist", text_string(&blacklist));
	text_free(&all);
	text_free(&traceable);
	text_free(&blacklist);
}

/* A member or a parameter. A list of them ends with a zeroed one. */
struct part {
	const char *name;
	int type;
	u32 bit_offset, bit_width;
};

#define PARTS(...) ((const struct part[]){ __VA_ARGS__, {} })
#define MEMBER(name, type, byte)        \
	{                               \
		name, type, (byte)*8, 0 \
	}
#define PARAMETER(name, type)    \
	{                        \
		name, type, 0, 0 \
	}

static int checked(int ret)
{
	if (ret < 0)
		errx(1, "cannot make the BTF: %s", strerror(-ret));
	return ret;
}

static int members_add(struct btf *b, int id, const struct part *m)
{
	for (; m->type; m++)
		checked(btf__add_field(b, m->name, m->type, m->bit_offset, m->bit_width));
	return checked(id);
}

static int struct_add(struct btf *b, const char *name, u32 size, const struct part *members)
{
	return members_add(b, btf__add_struct(b, name, size), members);
}

static void function_add(struct btf *b, const char *name, int returns, const struct part *p)
{
	int proto = checked(btf__add_func_proto(b, returns));

	for (; p->name; p++)
		checked(btf__add_func_param(b, p->name, p->type));
	checked(btf__add_func(b, name, BTF_FUNC_GLOBAL, proto));
}

struct ids {
	int s32, u32, s64, u64, u8, letter, string, mode, file, path, pair, big;
};

static void scalars_add(struct btf *b, struct ids *t)
{
	t->s32 = btf__add_int(b, "int", 4, BTF_INT_SIGNED);
	t->u32 = btf__add_int(b, "unsigned int", 4, 0);
	t->s64 = btf__add_int(b, "long", 8, BTF_INT_SIGNED);
	t->u64 = btf__add_typedef(b, "size_t", btf__add_int(b, "unsigned long", 8, 0));
	t->u8 = btf__add_typedef(b, "u8", btf__add_int(b, "unsigned char", 1, 0));
	t->letter = btf__add_int(b, "char", 1, BTF_INT_SIGNED);
	t->string = btf__add_ptr(b, btf__add_const(b, t->letter));
	t->mode = btf__add_enum(b, "mode", 4);
	btf__add_enum_value(b, "MODE_OFF", 0);
	btf__add_enum_value(b, "MODE_ON", 1);
	btf__add_enum_value(b, "MODE_AUTO", 7);
}

/* A pointer to the type that is added next. */
static int pointer_ahead(struct btf *b)
{
	return btf__add_ptr(b, (int)btf__type_cnt(b) + 1);
}

static int inode_add(struct btf *b, const struct ids *t)
{
	int halves = struct_add(b, NULL, 8,
				PARTS(MEMBER("i_low", t->u32, 0), MEMBER("i_high", t->s32, 4)));
	int either = members_add(b, btf__add_union(b, NULL, 8),
				 PARTS(MEMBER("i_whole", t->u64, 0), MEMBER(NULL, halves, 0)));
	int id = btf__add_array(b, t->s32, t->u8, 6);
	int caption = btf__add_array(b, t->s32, t->letter, 100);
	int tail = btf__add_array(b, t->s32, t->letter, 0);

	return struct_add(b, "inode", 136,
			  PARTS(MEMBER("i_ino", t->u64, 0), MEMBER(NULL, either, 8),
				{ "i_dirty", t->u32, 128, 1 }, { "i_bias", t->s32, 139, 5 },
				MEMBER("i_mode", t->mode, 20), MEMBER("i_id", id, 24),
				MEMBER("i_label", caption, 32), MEMBER("i_private", t->u64, 128),
				MEMBER("i_tail", tail, 136)));
}

static void structs_add(struct btf *b, struct ids *t)
{
	int inode = btf__add_ptr(b, inode_add(b, t));
	int comm = btf__add_array(b, t->s32, t->letter, 16);
	int qstr = struct_add(b, "qstr", 16,
			      PARTS(MEMBER("len", t->u32, 4), MEMBER("name", t->string, 8)));
	int dentry = pointer_ahead(b);
	int vfsmount, mount, path, task;

	struct_add(b, "dentry", 72,
		   PARTS(MEMBER("d_hash", t->u64, 8), MEMBER("d_parent", dentry, 24),
			 MEMBER("d_name", qstr, 32), MEMBER("d_inode", inode, 48),
			 MEMBER("d_op", t->u64, 56), MEMBER("d_sb", t->u64, 64)));
	struct_add(b, "hlist_bl_node", 16, PARTS(MEMBER("pprev", t->u64, 8)));
	struct_add(b, "dentry_operations", 8, PARTS(MEMBER("d_dname", t->u64, 0)));
	struct_add(b, "super_block", 8, PARTS(MEMBER("s_magic", t->u64, 0)));
	struct_add(b, "ns_common", 8, PARTS(MEMBER("ops", t->u64, 0)));
	vfsmount = struct_add(b, "vfsmount", 8, PARTS(MEMBER("mnt_root", dentry, 0)));
	mount = pointer_ahead(b);
	struct_add(b, "mount", 24,
		   PARTS(MEMBER("mnt_parent", mount, 0), MEMBER("mnt_mountpoint", dentry, 8),
			 MEMBER("mnt", vfsmount, 16)));
	path = struct_add(b, "path", 16,
			  PARTS(MEMBER("mnt", btf__add_ptr(b, vfsmount), 0),
				MEMBER("dentry", dentry, 8)));
	t->path = btf__add_ptr(b, path);
	t->file = pointer_ahead(b);
	struct_add(b, "file", 40,
		   PARTS(MEMBER("f_flags", t->u32, 0), MEMBER("f_path", path, 16),
			 MEMBER("f_inode", inode, 32)));
	task = pointer_ahead(b);
	struct_add(b, "task_struct", 40,
		   PARTS(MEMBER("tgid", t->s32, 4), MEMBER("real_parent", task, 8),
			 MEMBER("group_leader", task, 16), MEMBER("comm", comm, 24)));
	t->pair = qstr;
	t->big = struct_add(b, "big", 64, PARTS(MEMBER("first", t->u64, 0)));
}

static void functions_add(struct btf *b, const struct ids *t)
{
	const struct part *transfer = PARTS(PARAMETER("file", t->file),
					    PARAMETER("buf", btf__add_ptr(b, t->letter)),
					    PARAMETER("count", t->u64));

	function_add(b, "vfs_read", t->s64, transfer);
	function_add(b, "vfs_write", t->s64, transfer);
	function_add(b, "vfs_open", t->s32,
		     PARTS(PARAMETER("path", t->path), PARAMETER("file", t->file)));
	function_add(b, "do_open", t->s32,
		     PARTS(PARAMETER("dfd", t->s32), PARAMETER("filename", t->string)));
	function_add(b, "set_mode", 0, PARTS(PARAMETER("mode", t->mode)));
	function_add(b, "by_value", 0,
		     PARTS(PARAMETER("pair", t->pair), PARAMETER("after", t->s32),
			   PARAMETER("big", t->big), PARAMETER("hidden", t->s32)));
	function_add(b, "printk", t->s32, PARTS(PARAMETER("fmt", t->string), PARAMETER("", 0)));
	function_add(b, "helper", t->s32, PARTS(PARAMETER("n", t->s32)));
	function_add(b, "twin", t->s32, PARTS(PARAMETER("n", t->s32)));
	function_add(b, "folded", t->s32, PARTS(PARAMETER("n", t->s32)));
}

static void btf_write(const char *path, const struct btf *b)
{
	u32 size;
	const void *data = btf__raw_data(b, &size);

	file_write(path, data, size);
}

static void types_write(void)
{
	struct btf *base = btf__new_empty(), *module;
	struct ids t;

	scalars_add(base, &t);
	structs_add(base, &t);
	functions_add(base, &t);
	btf_write("sys/kernel/btf/vmlinux", base);
	module = btf__new_empty_split(base);
	function_add(module, "widget_poll", t.s32, PARTS(PARAMETER("file", t.file)));
	btf_write("sys/kernel/btf/" FAKE_MODULE, module);
	btf__free(module);
	btf__free(base);
}

#define FIELD(declaration, offset, size, sign) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #sign ";\n"

/* clang-format off */
static const char common_fields[] =
	FIELD("unsigned short common_type", 0, 2, 0)
	FIELD("unsigned char common_flags", 2, 1, 0)
	FIELD("unsigned char common_preempt_count", 3, 1, 0)
	FIELD("int common_pid", 4, 4, 1);

static const struct {
	const char *system, *name, *fields, *print;
} events[] = {
	{ "sched", "sched_switch",
	  FIELD("char prev_comm[16]", 8, 16, 0)
	  FIELD("pid_t prev_pid", 24, 4, 1)
	  FIELD("long prev_state", 32, 8, 1),
	  "\"%s %d %s%s\", REC->prev_comm, REC->prev_pid, "
	  "(REC->prev_state & 255) ? __print_flags(REC->prev_state & 255, "
	  "\"|\", { 0x01, \"S\" }, { 0x02, \"D\" }) : \"R\", "
	  "REC->prev_state & (1 << 8) ? \"+\" : \"\"" },
	{ "sched", "sched_exec",
	  FIELD("__data_loc char[] filename", 8, 4, 0)
	  FIELD("__rel_loc char[] note", 12, 4, 0)
	  FIELD("__data_loc u32[] ids", 16, 4, 0),
	  "\"%s %s\", __get_str(filename), __get_rel_str(note)" },
	{ "net", "packet",
	  FIELD("__u8 saddr[4]", 8, 4, 0)
	  FIELD("__u8 saddr6[16]", 12, 16, 0)
	  FIELD("int state", 28, 4, 1)
	  FIELD("void * caller", 32, 8, 0)
	  FIELD("u16 mark", 41, 2, 0)
	  FIELD("char rest[]", 43, 0, 0),
	  "\"%pI4 %pI6c %s %ps %x\", REC->saddr, REC->saddr6, "
	  "__print_symbolic(REC->state, { 1, \"OPEN\" }, { 2, \"SHUT\" }), "
	  "REC->caller, REC->mark" },
	{ "syscalls", "sys_enter_openat",
	  FIELD("int __syscall_nr", 8, 4, 1)
	  FIELD("int dfd", 16, 8, 0)
	  /* This is how a kernel that clang has built spells __user, before Linux 6.17. */
	  FIELD("const char __attribute__((btf_type_tag(\"user\"))) * filename", 24, 8, 0),
	  "\"0x%08lx\", ((unsigned long)(REC->dfd))" },
};
/* clang-format on */

static void events_write(void)
{
	struct text list = {}, format = {};
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		text_printf(&list, "%s:%s\n", events[i].system, events[i].name);
		snprintf(path, sizeof(path), TRACING "events/%s/%s/format", events[i].system,
			 events[i].name);
		format.length = 0;
		text_printf(&format, "name: %s\nID: %zu\nformat:\n%s\n%s\nprint fmt: %s\n",
			    events[i].name, 100 + i, common_fields, events[i].fields,
			    events[i].print);
		fake_kernel_write(path, text_string(&format));
	}
	text_puts(&list, "kprobes:theirs\n");
	fake_kernel_write(TRACING "available_events", text_string(&list));
	fake_kernel_write(TRACING "dynamic_events", "p:kprobes/theirs vfs_read\n");
	text_free(&list);
	text_free(&format);
}

static int entry_remove(const char *path, const struct stat *st, int kind, struct FTW *ftw)
{
	return remove(path);
}

static void root_remove(void)
{
	nftw(root, entry_remove, 8, FTW_DEPTH | FTW_PHYS);
}

const char *fake_kernel_create(void)
{
	if (!*root) {
		snprintf(root, sizeof(root), "%s/fake-kernel.XXXXXX", getenv("TMPDIR") ?: "/tmp");
		if (!mkdtemp(root))
			err(1, "%s", root);
		atexit(root_remove);
	}
	symbols_write();
	types_write();
	events_write();
	fake_kernel_write(TRACING "kprobe_events", "");
	fake_kernel_write("proc/modules", FAKE_MODULE " 4096 0 - Live 0xffffffffc0000000\n");
	return root;
}

/* Every span keeps a number "n" and a string "s". */
static int kept_find(const struct attacher *attacher, const struct actions *actions,
		     struct arena *arena, const struct layout **out, struct diag *d)
{
	struct field fields[] = { field_of_type(type_find("u32"), 0),
				  field_of_type(type_find("string"), 0) };
	struct layout l = { .fields = fields, .field_count = ARRAY_SIZE(fields) };

	fields[0].name = "n";
	fields[1].name = "s";
	fields[1].can_fail = true;
	layout_arrange(&l);
	*out = layout_copy(&l, arena);
	return *out ? 0 : diag_no_memory(d);
}

int fake_resolve(const struct definition *def, struct kernel *kernel, struct arena *arena,
		 struct resolution *out, struct diag *d)
{
	return definition_resolve(
		def, &(struct attacher){ .kernel = kernel, .kept_find = kept_find }, arena, out, d);
}

bool definition_needs_host(const struct definition *def)
{
	/* A qualifier here is a uprobe's file, or a module that libkmod would seek. */
	return def->source == &source_object || def->clauses.actions.run_object ||
	       (def->source != &source_tracepoint && def->qualifier &&
		!streq(def->qualifier, FAKE_MODULE));
}
