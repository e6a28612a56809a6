// SPDX-License-Identifier: GPL-2.0-only
/* Each function of opened.h follows the task that does its work in the inspector. */
#include <bpf/bpf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/limits.h"
#include "process/needed.h"
#include "process/opened.h"

struct order {
	int number;
	size_t room;
	struct mapper by;
	struct jit_process jit;
};

/* The inspector's own. */
static struct open_file {
	char *path; /* NULL if there is none of that number */
	int fd;
	char root[ROOT_SIZE];
	struct timespec stamp;
} files[OPENED_MAX];

static void file_keep(int number, int fd, const char *path, struct opened_facts *facts)
{
	void *mapped = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);

	fstat(fd, &facts->st);
	facts->address = mapped == MAP_FAILED ? 0 : (u64)mapped;
	files[number] = (struct open_file){ strdup(path), fd, .stamp = facts->st.st_ctim };
}

static int task_run(const struct opened *o, inspector_task *task, struct order order,
		    struct parcel *given, struct parcel *answer, struct diag *d)
{
	order.number = o->number;
	parcel_put(given, &order, sizeof(order));
	return inspector_run(o->inspector, o->path, task, given, answer, d);
}

static int find_task(struct parcel *given, struct parcel *answer, struct diag *d)
{
	size_t size;
	const struct file_name *name = parcel_take_array(given, 1, &size);
	const struct order *order = parcel_take(given, sizeof(*order));
	struct opened_facts facts = { .jit = order->jit };
	char root[ROOT_SIZE] = "";
	int fd;

	if (streq(name->path, ANONYMOUS_PATH))
		fd = jit_list_open((pid_t)name->inode, order->by.time_ns, &facts.jit);
	else
		fd = mapped_file_open(name, &order->by, root);
	if (fd >= 0)
		file_keep(order->number, fd, name->path, &facts);
	/* Without its privileges, the inspector can reach another's root only by a descriptor. */
	if (fd >= 0 && *root)
		snprintf(files[order->number].root, ROOT_SIZE, "/proc/self/fd/%d",
			 open(root, O_PATH));
	parcel_put(answer, &facts, sizeof(facts));
	return 0;
}

int opened_find(struct opened *o, const struct file_name *name, const struct mapper *by,
		struct diag *d)
{
	struct parcel given = {}, answer;
	const struct opened_facts *facts;
	bool is_there;

	parcel_put(&given, name, sizeof(*name) + strlen(name->path) + 1);
	if (task_run(o, find_task, (struct order){ .by = *by, .jit = o->facts.jit }, &given,
		     &answer, d))
		return diag_code(d);
	facts = parcel_take(&answer, sizeof(*facts));
	if (facts)
		o->facts = *facts;
	is_there = facts && S_ISREG(facts->st.st_mode);
	parcel_free(&answer);
	return is_there ? 0 : diag_fail(d, ENOENT, 0, "%s is not there", o->path);
}

static int program_task(struct parcel *given, struct parcel *answer, struct diag *d)
{
	const struct order *order = parcel_take(given, sizeof(*order));
	const char *path = parcel_take_string(given);
	struct needed found[OPENED_MAX] = { { regular_file_open(path, d), (char *)path } };
	struct elf_file elf;
	size_t count;

	inspector_drop_privileges();
	if (found[0].fd < 0 || elf_file_open(&elf, found[0].fd, budget_limit(), path, d))
		return diag_code(d);
	count = needed_open(found, order->room);
	for (size_t i = 0; i < count; i++) {
		struct opened_facts facts = {};

		file_keep((int)i, found[i].fd, found[i].path, &facts);
		parcel_put(answer, &facts, sizeof(facts));
	}
	return 0;
}

int opened_program(struct inspector *in, const char *path, struct opened *out, size_t room,
		   struct diag *d)
{
	struct parcel given = {}, answer;
	const struct opened_facts *facts;
	int count = 0;

	parcel_put(&given, &(struct order){ .room = room }, sizeof(struct order));
	parcel_put_string(&given, path);
	if (inspector_run(in, path, program_task, &given, &answer, d))
		return diag_code(d);
	for (; count < (int)room && (facts = parcel_take(&answer, sizeof(*facts))); count++)
		out[count] = (struct opened){ in, path, count, *facts };
	parcel_free(&answer);
	return count;
}

static struct open_file *file_take(struct parcel *given, size_t *room, struct diag *d)
{
	const struct order *order = parcel_take(given, sizeof(*order));

	inspector_drop_privileges();
	*room = order->room;
	if (files[order->number].path)
		return &files[order->number];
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

static int elf_symbols_read(const struct open_file *f, size_t room, struct binary *b,
			    struct diag *d)
{
	struct elf_file elf;
	int ret = elf_file_open(&elf, f->fd, room, f->path, d) ?:
			  binary_read(b, &elf, f->root, f->path, d);

	elf_file_close(&elf);
	return ret ?: change_refuse(f, d);
}

static int symbols_task(struct parcel *given, struct parcel *answer, struct diag *d)
{
	size_t room;
	const struct open_file *f = file_take(given, &room, d);
	struct binary b = {};
	int ret;

	if (!f)
		return diag_code(d);
	if (streq(f->path, ANONYMOUS_PATH))
		ret = jit_list_read(&b, f->fd, room) ? diag_no_memory(d) : 0;
	else
		ret = elf_symbols_read(f, room, &b, d);
	if (!ret && binary_bytes(&b) > room)
		ret = diag_no_memory(d);
	if (!ret)
		binary_pack(&b, answer);
	binary_free(&b);
	return ret;
}

int opened_symbols(const struct opened *o, size_t room, struct binary *out, struct diag *d)
{
	struct parcel answer;
	int ret = task_run(o, symbols_task, (struct order){ .room = room }, &(struct parcel){},
			   &answer, d);

	if (!ret && (binary_unpack(out, &answer) || binary_bytes(out) > room))
		ret = diag_no_memory(d);
	parcel_free(&answer);
	return ret;
}

static int rules_task(struct parcel *given, struct parcel *answer, struct diag *d)
{
	size_t room;
	const struct open_file *f = file_take(given, &room, d);
	struct unwind_table t = {};
	int ret;

	if (!f)
		return diag_code(d);
	ret = unwind_table_make(f->fd, room, 0, &t);
	parcel_put(answer, t.rows.items, t.rows.count * sizeof(*t.rows.items));
	parcel_put(answer, t.rules.items, t.rules.count * sizeof(*t.rules.items));
	unwind_table_free(&t);
	return ret ? diag_errno(d, ret, "%s", f->path) : change_refuse(f, d);
}

/* The verifier holds the walk to its pages, whatever their rows and rules say. */
int opened_rules(const struct opened *o, size_t room, struct unwind_table *out, struct diag *d)
{
	struct parcel answer;
	int ret = task_run(o, rules_task, (struct order){ .room = room }, &(struct parcel){},
			   &answer, d);

	if (!ret &&
	    (!parcel_take_vec(&answer, &out->rows) || !parcel_take_vec(&answer, &out->rules)))
		ret = diag_no_memory(d);
	parcel_free(&answer);
	return ret;
}

static int run_task(struct parcel *given, struct parcel *answer, struct diag *d)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);
	size_t room;

	if (!file_take(given, &room, d))
		return diag_code(d);
	return bpf_prog_test_run_opts(given->fds[0], &run) ? diag_errno(d, errno, "BPF") : 0;
}

int opened_run(const struct opened *o, int program_fd, struct diag *d)
{
	struct parcel given = {}, answer;
	int ret;

	parcel_lend_fd(&given, program_fd);
	ret = task_run(o, run_task, (struct order){}, &given, &answer, d);
	parcel_free(&answer);
	return ret;
}
