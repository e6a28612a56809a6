// SPDX-License-Identifier: GPL-2.0-only
/* Each function of opened.h follows the task that does its work in the inspector. */
#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "process/dwarf/file.h"
#include "process/opened.h"
#include "process/search.h"

/* Each task's message begins with this. */
struct request {
	int number;
	size_t limit; /* on the bytes of memory, or for program_task() on the files */
	struct mapper by;
	struct jit_process jit;
};

/* Only an inspector uses this table. */
static struct open_file {
	char *path; /* NULL if no file has that number */
	int fd;
	char root[32];
	struct timespec stamp;
	size_t max_bytes; /* for the task in progress */
} files[OPENED_MAX];

static void file_keep(int number, int fd, const char *path, struct opened_facts *facts)
{
	void *mapped = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);

	fstat(fd, &facts->st);
	facts->address = mapped == MAP_FAILED ? 0 : (u64)mapped;
	snprintf(facts->name, sizeof(facts->name), "%s", basename(path));
	files[number] = (struct open_file){ strdup(path), fd, .stamp = facts->st.st_ctim };
}

/* Runs a task whose message has the request, and then that item. */
static int task_run(const struct opened *o, inspector_task *task, struct request request,
		    const void *item, size_t size, struct message *answer, struct diag *d)
{
	struct message given = {};

	request.number = o->number;
	message_put(&given, &request, sizeof(request));
	message_put(&given, item, size);
	return inspector_run(o->inspector, o->path, task, &given, answer, d);
}

/* Before Linux 6.8 a mapping of an overlay's file shows the inode beneath, and stat() may not. */
static bool maps_as(int fd, const struct file_name *name)
{
	u64 end = (u64)mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0) + getpagesize();
	struct text maps __cleanup(text_free) = {};
	const char *line = path_format("%llx r--p 00000000 %02x:%02x %llu ", end,
				       major(name->device), minor(name->device), name->inode);

	text_read_file(&maps, AT_FDCWD, "/proc/self/maps");
	return strstr(text_string(&maps), line);
}

/* Returns a descriptor or -1. Another file at that path would give wrong names, and is refused. */
static int path_try(const char *path, const struct file_name *name)
{
	int fd __cleanup(fd_close) = regular_file_open(path, &(struct diag){});
	struct statfs system;
	long generation = 0;
	struct stat st;

	if (fd < 0 || fstat(fd, &st) || fstatfs(fd, &system))
		return -1;
	if (system.f_type == BTRFS_SUPER_MAGIC && name->generation &&
	    !ioctl(fd, FS_IOC_GETVERSION, &generation) && (u32)generation != name->generation)
		return -1;
	/* Both make up devices for stat(), and overlayfs may change the inode's top bits. */
	if (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC)
		return (u32)st.st_ino == (u32)name->inode || maps_as(fd, name) ? fd_take(&fd) : -1;
	return st.st_ino == name->inode && st.st_dev == name->device ? fd_take(&fd) : -1;
}

/* Returns a descriptor or -1, and gives the process under whose root the file's paths are, or 0. */
static int mapped_file_open(const struct file_name *name, const struct mapper *by, pid_t *pid)
{
	/* While the file is mapped, this link leads to it even if it has been deleted. */
	const char *link = path_format("/proc/%d/map_files/%llx-%llx", by->pids[0], by->start,
				       by->start + by->size);
	int fd = path_try(link, name);

	for (size_t i = 0; i < ARRAY_SIZE(by->pids) && by->pids[i]; i++) {
		*pid = by->pids[i];
		if (fd < 0)
			fd = path_try(path_format("/proc/%d/root%s", *pid, name->path), name);
		if (fd >= 0)
			return fd;
	}
	*pid = 0;
	return path_try(name->path, name);
}

static int find_task(struct message *given, struct message *answer, struct diag *d)
{
	const struct request *request = message_take(given, sizeof(*request));
	const struct file_name *name = message_take_array(given, 1, &(size_t){ 0 });
	struct opened_facts facts = { .jit = request->jit };
	pid_t pid = 0;
	int fd;

	if (streq(name->path, ANONYMOUS_PATH))
		fd = jit_list_open((pid_t)name->inode, request->by.time_ns, &facts.jit);
	else
		fd = mapped_file_open(name, &request->by, &pid);
	if (fd >= 0)
		file_keep(request->number, fd, name->path, &facts);
	/* Without its privileges, the inspector can reach another's root only by a descriptor. */
	if (pid)
		snprintf(files[request->number].root, sizeof(files->root), "/proc/self/fd/%d",
			 open(path_format("/proc/%d/root", pid), O_PATH));
	message_put(answer, &facts, sizeof(facts));
	return 0;
}

int opened_find(struct opened *o, const struct file_name *name, struct mapper by, struct diag *d)
{
	struct message answer __cleanup(message_free) = {};
	const struct opened_facts *facts;

	if (task_run(o, find_task, (struct request){ .by = by, .jit = o->facts.jit }, name,
		     sizeof(*name) + strlen(name->path) + 1, &answer, d))
		return diag_code(d);
	facts = message_take(&answer, sizeof(*facts));
	if (facts)
		o->facts = *facts;
	if (!facts || !S_ISREG(facts->st.st_mode))
		return diag_fail(d, ENOENT, 0, "%s is not there", o->path);
	return 0;
}

static int program_task(struct message *given, struct message *answer, struct diag *d)
{
	const struct request *request = message_take(given, sizeof(*request));
	const char *path = message_take_string(given);
	struct needed found[OPENED_MAX] = { { regular_file_open(path, d), (char *)path } };
	struct elf_file elf;
	size_t count;

	inspector_drop_privileges();
	if (found[0].fd < 0 || elf_file_open(&elf, found[0].fd, budget_limit, path, d))
		return diag_code(d);
	count = needed_open(found, request->limit);
	for (size_t i = 0; i < count; i++) {
		struct opened_facts facts = {};

		file_keep((int)i, found[i].fd, found[i].path, &facts);
		message_put(answer, &facts, sizeof(facts));
	}
	return 0;
}

int opened_program(struct inspector *in, const char *path, struct opened *out, size_t max_count,
		   struct diag *d)
{
	struct message answer __cleanup(message_free) = {};
	const struct opened_facts *facts;
	int count = 0;

	if (task_run(&(struct opened){ in, .path = path }, program_task,
		     (struct request){ .limit = max_count }, path, strlen(path) + 1, &answer, d))
		return diag_code(d);
	for (; count < (int)max_count && (facts = message_take(&answer, sizeof(*facts))); count++)
		out[count] = (struct opened){ in, path, count, *facts };
	return count;
}

/* Begins a task about an open file. Returns the file, or NULL with the diag filled in. */
static struct open_file *file_take(struct message *given, struct diag *d)
{
	const struct request *request = message_take(given, sizeof(*request));

	inspector_drop_privileges();
	files[request->number].max_bytes = request->limit;
	if (files[request->number].path)
		return &files[request->number];
	diag_set(d, EBADF, 0, "the file is no longer open");
	return NULL;
}

static int change_refuse(const struct open_file *f, struct diag *d)
{
	struct stat st;

	if (!fstat(f->fd, &st) && !memcmp(&st.st_ctim, &f->stamp, sizeof(f->stamp)))
		return 0;
	return diag_fail(d, ESTALE, 0, "%s changed while it was being read", f->path);
}

static int symbols_task(struct message *given, struct message *answer, struct diag *d)
{
	const struct open_file *f = file_take(given, d);
	struct binary b __cleanup(binary_free) = {};
	struct elf_file elf = {};
	int ret;

	if (!f)
		return diag_code(d);
	if (streq(f->path, ANONYMOUS_PATH))
		ret = jit_list_read(&b, f->fd, f->max_bytes) ? diag_no_memory(d) : 0;
	else if (!(ret = elf_file_open(&elf, f->fd, f->max_bytes, f->path, d)))
		ret = binary_read(&b, &elf, f->root, f->path, d) ?: change_refuse(f, d);
	elf_file_close(&elf);
	if (ret || binary_bytes(&b) > f->max_bytes)
		return ret ?: diag_no_memory(d);
	binary_pack(&b, answer);
	return 0;
}

int opened_symbols(const struct opened *o, size_t max_bytes, struct binary *out)
{
	struct message answer __cleanup(message_free) = {};
	struct diag d;

	if (task_run(o, symbols_task, (struct request){ .limit = max_bytes }, NULL, 0, &answer, &d))
		return diag_code(&d);
	return binary_unpack(out, &answer) || binary_bytes(out) > max_bytes ? -ENOMEM : 0;
}

static int rules_task(struct message *given, struct message *answer, struct diag *d)
{
	const struct open_file *f = file_take(given, d);
	struct unwind_table t __cleanup(unwind_table_free) = {};
	struct elf_file elf;
	int ret;

	if (!f)
		return diag_code(d);
	ret = elf_file_open(&elf, f->fd, f->max_bytes, "", d) ?: unwind_table_read(&elf, 0, &t);
	elf_file_close(&elf);
	t.python = python_build_read(f->fd);
	vec_for_each(rule, &t.rules)
		rule->is_interpreter = t.python.support == PYTHON_FOLLOWED;
	message_put(answer, &t.python, sizeof(t.python));
	message_put_vec(answer, &t.rows);
	message_put_vec(answer, &t.rules);
	return ret ? diag_errno(d, ret, "%s", f->path) : change_refuse(f, d);
}

/* The answer needs no check: whatever it says, the verifier keeps the walk inside its pages. */
int opened_rules(const struct opened *o, size_t max_bytes, struct unwind_table *out)
{
	struct message answer __cleanup(message_free) = {};
	const struct python_build *python;
	struct diag d;

	if (task_run(o, rules_task, (struct request){ .limit = max_bytes }, NULL, 0, &answer, &d))
		return diag_code(&d);
	python = message_take(&answer, sizeof(*python));
	if (python)
		out->python = *python;
	if (!message_take_vec(&answer, &out->rows) || !message_take_vec(&answer, &out->rules))
		return -ENOMEM;
	return out->rows.count && out->rules.count ? 0 : -ENOMEM;
}

static int lines_task(struct message *given, struct message *answer, struct diag *d)
{
	const struct open_file *f = file_take(given, d);
	struct dwarf_file dwarf;
	struct elf_file elf;

	if (!f || elf_file_open(&elf, f->fd, budget_limit, f->path, d) ||
	    dwarf_file_open(&dwarf, &elf, f->root, f->path, d))
		return diag_code(d);
	return places_describe(&dwarf, given, answer, d) ?: change_refuse(f, d);
}

int opened_lines(const struct opened *o, const u64 *offsets, size_t count, struct message *answer,
		 struct diag *d)
{
	return task_run(o, lines_task, (struct request){}, offsets, count * sizeof(*offsets),
			answer, d);
}

static int run_task(struct message *given, struct message *answer, struct diag *d)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);

	if (!file_take(given, d))
		return diag_code(d);
	return bpf_prog_test_run_opts(given->fds[0], &run) ? diag_errno(d, errno, "BPF") : 0;
}

int opened_run(const struct opened *o, int program_fd)
{
	struct message given = {}, answer __cleanup(message_free) = {};

	message_put(&given, &(struct request){ .number = o->number }, sizeof(struct request));
	message_lend_fd(&given, program_fd);
	return inspector_run(o->inspector, o->path, run_task, &given, &answer, &(struct diag){});
}
