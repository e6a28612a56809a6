// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "bpf/features.h"
#include "bpf/programs.h"
#include "host/host.h"
#include "kernel/system.h"
#include "process/cfi.h"
#include "process/files.h"

/* All rules together may take the memory limit divided by this. */
#define RULES_SHARE 8
#define FILES_MAX 4096
#define PYTHONS_MAX 256
/* A file keeps its place at least so long after a new process has used it. */
#define PROTECTED_NS (60 * NSEC_PER_SEC)
#define PAGES_FLAGS (BPF_F_MMAPABLE | BPF_F_INNER_MAP)
/* After a round that found no new file, the job rests so many times as long as it has run. */
#define REST_FACTOR 10
#define REST_MAX_NS (100 * NSEC_PER_MSEC)

struct known_file {
	struct file_identity identity;
	u64 used_ns;
	u64 retry_ns; /* when to try again if its rules found no room; else FOREVER */
	struct charge charge;
};

struct unwinder {
	struct host *host;
	struct ring_buffer *questions;
	struct watch watch;
	struct job job;
	pid_list asked; /* the processes that the job is to read */

	pthread_mutex_t lock;
	struct walk_maps maps;
	struct charge charge;
	struct shared own_walk; /* the struct own_walk that the program identify_fd works on */
	int identify_fd;
	int blank_fd; /* stands in for any file without rules, so that no walk asks again */
	vec(struct known_file) files;
	size_t bytes; /* the size of all files' rules */
};

/* An update of a map of maps waits for a grace period, so several files go in one batch. */
struct batch {
	struct file_identity identities[OPENED_MAX];
	int fds[OPENED_MAX]; /* or negative errnos */
	struct charge charges[OPENED_MAX];
	u32 count;
};

/* Runs the walk's own code to learn how it identifies the file. This waits for no file system. */
static bool file_identify(struct unwinder *u, const struct opened *file, struct file_identity *out)
{
	struct own_walk *own = u->own_walk.memory;

	hold_mutex(&u->lock);
	own->walk.start = WALK_IDENTIFY;
	own->walk.pc = file->facts.address;
	if (opened_run(file, u->identify_fd) || !own->walk.count)
		return false;
	*out = own->memory.areas[0].file;
	return true;
}

static struct known_file *file_find(struct unwinder *u, const struct file_identity *identity)
{
	vec_for_each(file, &u->files)
		if (!memcmp(&file->identity, identity, sizeof(*identity)))
			return file;
	return NULL;
}

static bool oldest_evict(struct unwinder *u)
{
	struct known_file *oldest = u->files.items;

	vec_for_each(file, &u->files)
		if (file->used_ns < oldest->used_ns)
			oldest = file;
	if (!u->files.count || oldest->used_ns > now_ns() - min(now_ns(), PROTECTED_NS))
		return false;
	bpf_map_delete_elem(u->maps.files_fd, &oldest->identity);
	bpf_map_delete_elem(u->maps.pythons_fd, &oldest->identity);
	u->bytes -= oldest->charge.bytes;
	charge_release(&oldest->charge);
	*oldest = u->files.items[--u->files.count];
	return true;
}

static int pages_create(size_t count, struct diag *d)
{
	return map_create(BPF_MAP_TYPE_ARRAY, "tracefs_rules", sizeof(u32),
			  sizeof(union unwind_page), count, PAGES_FLAGS, d);
}

/* Puts the table in a new map, and returns that or a negative errno. */
static int pages_make(struct unwinder *u, const struct unwind_table *t, struct charge *charge)
{
	size_t size = unwind_page_count(t) * sizeof(union unwind_page), page = getpagesize();
	size_t bytes = ALIGN(size, page) + page, share = budget_limit / RULES_SHARE;
	void *pages;
	int fd;

	hold_mutex(&u->lock);
	while (u->bytes + bytes > share)
		if (bytes > share || !oldest_evict(u))
			return -ENOMEM;
	if (!charge_take(charge, bytes, CLAIM_LASTING))
		return -ENOMEM;
	fd = pages_create(unwind_page_count(t), &(struct diag){});
	pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (pages == MAP_FAILED) {
		charge_release(charge);
		fd_close(&fd);
		return -ENOMEM;
	}
	unwind_pages_fill(t, pages);
	munmap(pages, size);
	u->bytes += bytes;
	return fd;
}

/* Returns whether the file's rules should be made now, and counts this as a use of the file. */
static bool file_needs_rules(struct unwinder *u, const struct file_identity *identity)
{
	hold_mutex(&u->lock);
	struct known_file *file = file_find(u, identity);

	if (!file)
		return u->files.count < FILES_MAX || oldest_evict(u);
	file->used_ns = now_ns();
	return file->used_ns >= file->retry_ns;
}

/* Records the outcome for one file of a batch. The charge replaces any that the file had. */
static void file_settle(struct unwinder *u, const struct file_identity *identity,
			struct charge *charge, bool is_installed, int error)
{
	struct known_file *file = file_find(u, identity);

	if (!file && is_installed && (u->files.count < FILES_MAX || oldest_evict(u)))
		file = vec_push(&u->files);
	if (file && is_installed) {
		struct charge former = file->charge;

		*file = (struct known_file){ *identity, .charge = *charge };
		file->used_ns = identity->inode ? now_ns() : FOREVER;
		file->retry_ns = error == -ENOMEM ? now_ns() + PROTECTED_NS : FOREVER;
		*charge = former;
	} else if (is_installed) {
		bpf_map_delete_elem(u->maps.files_fd, identity);
	}
	u->bytes -= charge->bytes;
	charge_release(charge);
}

/* Puts the batch in the kernel's map, and returns how many files went in. */
static u32 batch_install(struct unwinder *u, struct batch *b)
{
	u32 installed = b->count;
	int pages[OPENED_MAX];

	for (u32 i = 0; i < b->count; i++)
		pages[i] = b->fds[i] < 0 ? u->blank_fd : b->fds[i];
	hold_mutex(&u->lock);
	if (b->count)
		bpf_map_update_batch(u->maps.files_fd, b->identities, pages, &installed, NULL);
	for (u32 i = 0; i < b->count; i++) {
		file_settle(u, &b->identities[i], &b->charges[i], i < installed, b->fds[i]);
		fd_close(&b->fds[i]);
	}
	return installed;
}

/* Gives the kernel the rules that it lacks, for up to OPENED_MAX files. Returns whether it did. */
static bool files_learn(void *unwinder, const struct opened *files, size_t count)
{
	struct unwinder *u = unwinder;
	struct batch b = {};

	for (const struct opened *file = files; file < files + count; file++) {
		struct unwind_table t __cleanup(unwind_table_free) = {};
		struct file_identity *identity = &b.identities[b.count], after;
		int ret;

		if (!file_identify(u, file, identity) || !file_needs_rules(u, identity))
			continue;
		ret = opened_rules(file, budget_limit / RULES_SHARE, &t);
		/* The file may have changed since it was opened, or the inspector may be lost. */
		if (ret == -ESTALE || !file_identify(u, file, &after) ||
		    memcmp(&after, identity, sizeof(after)) != 0)
			continue;
		if (t.python.support > PYTHON_FOLLOWED)
			stack_note_python(file->facts.name,
					  t.python.support == PYTHON_OTHER_VERSION);
		/* If the map is full, the walks that meet the marked rules mark their stacks as cut. */
		if (t.python.support == PYTHON_FOLLOWED)
			bpf_map_update_elem(u->maps.pythons_fd, identity, &t.python, 0);
		ret = ret ?: pages_make(u, &t, &b.charges[b.count]);
		b.fds[b.count++] = ret;
		stack_note_room(file->facts.name, "unwind rules", ret == -ENOMEM);
	}
	return batch_install(u, &b);
}

/* Reads the files of processes until it has enough. Returns whether any file was new. */
static bool processes_read(struct unwinder *u, const pid_list *pids, size_t enough)
{
	refresh_list reads __cleanup(vec_free) = {};
	struct host *h = u->host;
	bool has_learnt = false;

	vec_for_each(pid, pids)
		if (reads.count < enough && (*pid != getpid() || h->settings.self))
			usyms_refreshes_begin(h->usyms, *pid, &reads);
	for (size_t at = 0; at < reads.count; at += OPENED_MAX)
		has_learnt |= refreshes_run(h->usyms, reads.items + at,
					    min(reads.count - at, OPENED_MAX), files_learn, u);
	return has_learnt;
}

void preload_processes(struct host *h, const pid_list *pids)
{
	if (h->unwinder)
		processes_read(h->unwinder, pids, OPENED_MAX);
}

int preload_program(struct host *h, const char *path, struct diag *d)
{
	struct inspector in __cleanup(inspector_end) = {};
	struct opened files[OPENED_MAX];
	int count = opened_program(&in, path, files, ARRAY_SIZE(files), d);

	if (count > 0 && h->unwinder)
		files_learn(h->unwinder, files, count);
	return min(count, 0);
}

static void answer_run(struct job *job)
{
	struct unwinder *u = container_of(job, struct unwinder, job);
	u64 began_ns = now_ns();

	if (!processes_read(u, &u->asked, SIZE_MAX))
		usleep(min((now_ns() - began_ns) * REST_FACTOR, REST_MAX_NS) / 1000);
}

static void answer_finish(struct job *job)
{
	struct unwinder *u = container_of(job, struct unwinder, job);
	struct walk_shared *shared = u->maps.shared.memory;

	u->asked.count = 0;
	memset(shared->files, 0, sizeof(shared->files));
	watch_once(u->maps.questions_fd, &u->watch);
}

static int question_take(void *asked, void *data, size_t size)
{
	if (!pid_list_has(asked, *(pid_t *)data))
		pid_list_add(asked, *(pid_t *)data);
	return 0;
}

/* The watch fires once, so that a flood of questions does not wake the loop while the job runs. */
static void questions_ready(struct watch *watch)
{
	struct unwinder *u = container_of(watch, struct unwinder, watch);

	ring_buffer__consume(u->questions);
	u->host->mappings_wanted(u->host);
	worker_submit(u->host->pool, &u->job);
}

/* Every process has the same vDSO as the daemon, unless the kernel was started with vdso=0. */
static int vdso_learn(struct unwinder *u)
{
	const Elf64_Ehdr *image = (const void *)getauxval(AT_SYSINFO_EHDR);
	size_t size = image ? image->e_shoff + (size_t)image->e_shnum * image->e_shentsize : 0;
	const char *signal_return =
		image ? memmem(image, size, ARCH_SIGNAL_RETURN, SIGNAL_RETURN_SIZE) : NULL;
	int fd __cleanup(fd_close) = memfd_create("vdso", MFD_CLOEXEC);
	struct unwind_table table __cleanup(unwind_table_free) = {};
	struct elf_file elf __cleanup(elf_file_close) = {};
	struct batch b = { .identities[0].size = VDSO_FAKE_SIZE, .count = 1 };
	u64 offset = signal_return ? signal_return - (const char *)image : 0;
	int ret;

	if (write(fd, image, size) != (ssize_t)size)
		return -ENOMEM;
	ret = elf_file_open(&elf, fd, budget_limit / RULES_SHARE, "", &(struct diag){});
	ret = ret ?: unwind_table_read(&elf, offset, &table);
	b.fds[0] = ret ?: pages_make(u, &table, b.charges);
	return batch_install(u, &b) ? 0 : -ENOMEM;
}

/* Fills in what is constant for the walks. */
static void walk_shared_fill(struct walk_shared *shared)
{
	shared->page_size = getpagesize();
	shared->secret = now_ns() * GOLDEN_RATIO | 1;
	for (int is_32_bits = 0; is_32_bits < 2; is_32_bits++) {
		int word_size = is_32_bits ? ARCH_WORD_32 : sizeof(u64);

		shared->at_entry[is_32_bits] = rule_at_entry(word_size);
		shared->by_frame_pointer[is_32_bits] = rule_by_frame_pointer(word_size);
	}
	shared->in_leaf = shared->at_entry[0];
	shared->in_leaf.kind = RULE_FRAME_POINTER;
}

static int unwinder_open(struct unwinder *u, struct diag *d)
{
	size_t key_size = sizeof(struct file_identity);
	size_t bytes = hash_map_bytes(FILES_MAX) + hash_map_bytes(PYTHONS_MAX) + PYTHON_RING_BYTES +
		       FILES_MAX * hash_element_bytes(key_size, sizeof(u64)) +
		       PYTHONS_MAX * hash_element_bytes(key_size, sizeof(struct python_build));
	LIBBPF_OPTS(bpf_map_create_opts, options);
	int ret;
	struct walk_maps *m = &u->maps;
	struct python_shared *python;
	union unwind_page blank;

	if (charge_add(&u->charge, bytes, "user stacks", d) ||
	    shared_open(&m->shared, "tracefs_walks", sizeof(struct walk_shared), d) ||
	    shared_open(&u->own_walk, "tracefs_walk", sizeof(struct own_walk), d) ||
	    shared_open(&m->python, "tracefs_python", sizeof(struct python_shared), d))
		return diag_code(d);

	u->blank_fd = pages_create(1, d);
	m->questions_fd =
		map_create(BPF_MAP_TYPE_RINGBUF, "tracefs_asked", 0, 0, getpagesize(), 0, d);
	m->pythons_fd = map_create(BPF_MAP_TYPE_HASH, "tracefs_pythons", key_size,
				   sizeof(struct python_build), PYTHONS_MAX, 0, d);
	m->names_fd =
		map_create(BPF_MAP_TYPE_RINGBUF, "tracefs_names", 0, 0, PYTHON_RING_BYTES, 0, d);
	if (u->blank_fd < 0 || m->questions_fd < 0 || m->pythons_fd < 0 || m->names_fd < 0)
		return diag_code(d);
	options.inner_map_fd = u->blank_fd;
	m->files_fd = bpf_map_create(BPF_MAP_TYPE_HASH_OF_MAPS, "tracefs_files", key_size,
				     sizeof(u32), FILES_MAX, &options);
	if (m->files_fd < 0)
		return system_refused(d, m->files_fd, "cannot create a BPF map");

	walk_shared_fill(m->shared.memory);
	/* Each row of the blank page leads to a page that does not exist. */
	memset(&blank, 0xff, sizeof(blank));
	if (bpf_map_update_elem(u->blank_fd, &(u32){ 0 }, &blank, 0))
		return diag_errno(d, errno, "cannot fill a BPF map");
	u->identify_fd = program_load_walk(u->host->kernel, m, u->own_walk.fd, d);
	if (u->identify_fd < 0)
		return u->identify_fd;
	if (vdso_learn(u))
		return diag_no_memory(d);

	python = m->python.memory;
	u->questions = ring_buffer__new(m->questions_fd, question_take, &u->asked, NULL);
	if (!u->questions || getrandom(&python->seed, sizeof(u64), GRND_INSECURE) < 0)
		ret = -errno;
	else
		ret = python_names_open(m->names_fd, python->sent) ?:
			      watch_once(m->questions_fd, &u->watch);
	return ret ? system_refused(d, ret, "cannot prepare for user stacks") : 0;
}

/* Undoes an opening that has failed. */
static void unwinder_free(struct unwinder *u)
{
	ring_buffer__free(u->questions);
	vec_for_each(file, &u->files)
		charge_release(&file->charge);
	vec_free(&u->files);
	fd_close(&u->identify_fd);
	fd_close(&u->blank_fd);
	fd_close(&u->maps.files_fd);
	fd_close(&u->maps.questions_fd);
	python_names_close();
	fd_close(&u->maps.pythons_fd);
	fd_close(&u->maps.names_fd);
	shared_close(&u->maps.python);
	shared_close(&u->maps.shared);
	shared_close(&u->own_walk);
	charge_release(&u->charge);
	free(u);
}

int preloader_open(struct host *h, struct diag *d)
{
	int ret = feature_require(h->kernel, FEATURE_UNWIND, d);
	struct unwinder *u;

	if (ret)
		return ret == -EOPNOTSUPP ? 0 : ret;
	hold_mutex(&h->unwinder_start_lock);
	if (h->unwinder)
		return 0;
	u = malloc(sizeof(*u));
	if (!u)
		return diag_no_memory(d);
	*u = (struct unwinder){
		.host = h,
		.watch.ready = questions_ready,
		.job = { JOB_PRELOAD, .run = answer_run, .finish = answer_finish },
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.maps = { .files_fd = -1, .questions_fd = -1, .pythons_fd = -1, .names_fd = -1 },
		.identify_fd = -1,
		.blank_fd = -1
	};
	if (unwinder_open(u, d)) {
		unwinder_free(u);
		return diag_code(d);
	}
	h->unwinder = u;
	store_release(&h->maps.walk, &u->maps);
	return 0;
}
