// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/random.h>
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "bpf/offsets.h"
#include "bpf/programs.h"
#include "host/unwinder.h"
#include "kernel/system.h"
#include "process/cfi.h"
#include "process/notes.h"
#include "process/unwind.h"

/* All rules together may take the memory limit divided by this. */
#define RULES_SHARE 8
#define FILES_MAX 4096
#define PYTHONS_MAX 256
/* A file keeps its place at least so long after a new process has used it. */
#define PROTECTED_NS (60 * NSEC_PER_SEC)
#define PAGES_FLAGS (BPF_F_MMAPABLE | BPF_F_INNER_MAP)

struct known_file {
	UT_hash_handle hh;
	struct file_identity identity;
	u64 used_ns;
	u64 retry_ns; /* when to try again if its rules found no room; else FOREVER */
	struct charge charge;
};

struct unwinder {
	pthread_mutex_t lock;
	struct walk_maps maps;
	struct charge charge;
	struct shared own_walk; /* the struct own_walk that the program identify_fd works on */
	int identify_fd;
	int blank_fd; /* stands in for any file without rules, so that no walk asks again */
	struct known_file *files;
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
	struct walk *w = &own->walk;
	struct diag ignored;
	bool is_found;

	pthread_mutex_lock(&u->lock);
	w->start = WALK_IDENTIFY;
	w->pc = file->facts.address;
	is_found = !opened_run(file, u->identify_fd, &ignored) && w->count;
	*out = own->memory.areas[0].file;
	pthread_mutex_unlock(&u->lock);
	return is_found;
}

static void file_forget(struct unwinder *u, struct known_file *file)
{
	HASH_DEL(u->files, file);
	u->bytes -= file->charge.bytes;
	charge_release(&file->charge);
	free(file);
}

static bool oldest_evict(struct unwinder *u)
{
	struct known_file *oldest = u->files;

	for (struct known_file *file = u->files; file; file = file->hh.next)
		if (file->used_ns < oldest->used_ns)
			oldest = file;
	if (!oldest || oldest->used_ns > now_ns() - min(now_ns(), PROTECTED_NS))
		return false;
	bpf_map_delete_elem(u->maps.files_fd, &oldest->identity);
	bpf_map_delete_elem(u->maps.pythons_fd, &oldest->identity);
	file_forget(u, oldest);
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
	size_t bytes = ALIGN(size, page) + page, share = budget_limit() / RULES_SHARE;
	struct diag ignored;
	void *pages;
	int fd;

	while (u->bytes + bytes > share)
		if (bytes > share || !oldest_evict(u))
			return -ENOMEM;
	if (!charge_take(charge, bytes, CLAIM_LASTING))
		return -ENOMEM;
	fd = pages_create(unwind_page_count(t), &ignored);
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

/* Returns NULL if there is no room for the file. */
static struct known_file *file_add(struct unwinder *u, const struct file_identity *identity)
{
	struct known_file *file;

	if (HASH_COUNT(u->files) == FILES_MAX && !oldest_evict(u))
		return NULL;
	file = calloc(1, sizeof(*file));
	if (!file)
		return NULL;
	file->identity = *identity;
	HASH_ADD(hh, u->files, identity, sizeof(*identity), file);
	if (file->hh.tbl)
		return file;
	free(file);
	return NULL;
}

/* Adds a file's table to the batch. The error is that of making the table, or 0. */
static void batch_add(struct unwinder *u, struct batch *b, const struct file_identity *identity,
		      const struct unwind_table *t, int error)
{
	pthread_mutex_lock(&u->lock);
	b->identities[b->count] = *identity;
	b->fds[b->count] = error ?: pages_make(u, t, &b->charges[b->count]);
	b->count++;
	pthread_mutex_unlock(&u->lock);
}

/* Returns whether the file's rules should be made now, and counts this as a use of the file. */
static bool file_needs_rules(struct unwinder *u, const struct file_identity *identity)
{
	struct known_file *file;
	bool needs;

	pthread_mutex_lock(&u->lock);
	HASH_FIND(hh, u->files, identity, sizeof(*identity), file);
	if (file)
		file->used_ns = now_ns();
	needs = file ? file->used_ns >= file->retry_ns :
		       HASH_COUNT(u->files) < FILES_MAX || oldest_evict(u);
	pthread_mutex_unlock(&u->lock);
	return needs;
}

/* Records the outcome for one file of a batch. The charge replaces any that the file had. */
static void file_settle(struct unwinder *u, const struct file_identity *identity,
			struct charge *charge, bool is_installed, int error)
{
	struct known_file *file;

	HASH_FIND(hh, u->files, identity, sizeof(*identity), file);
	if (!file && is_installed)
		file = file_add(u, identity);
	if (file && is_installed) {
		struct charge former = file->charge;

		file->charge = *charge;
		*charge = former;
		file->used_ns = identity->inode ? now_ns() : FOREVER;
		file->retry_ns = error == -ENOMEM ? now_ns() + PROTECTED_NS : FOREVER;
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
	pthread_mutex_lock(&u->lock);
	if (b->count)
		bpf_map_update_batch(u->maps.files_fd, b->identities, pages, &installed, NULL);
	for (u32 i = 0; i < b->count; i++) {
		file_settle(u, &b->identities[i], &b->charges[i], i < installed, b->fds[i]);
		fd_close(&b->fds[i]);
	}
	pthread_mutex_unlock(&u->lock);
	return installed;
}

/* If the map is full, the walks that meet the marked rules mark their stacks as cut. */
static void python_learn(struct unwinder *u, const struct opened *file,
			 const struct file_identity *identity, struct unwind_table *t)
{
	if (t->python.support > PYTHON_FOLLOWED)
		stack_note_python(file->facts.name, t->python.support == PYTHON_OTHER_VERSION);
	if (t->python.support != PYTHON_FOLLOWED)
		return;
	bpf_map_update_elem(u->maps.pythons_fd, identity, &t->python, 0);
	vec_for_each(rule, &t->rules)
		rule->is_interpreter = true;
}

bool unwinder_learn(struct unwinder *u, const struct opened *files, size_t count)
{
	struct batch b = {};

	for (const struct opened *file = files; file < files + count; file++) {
		struct file_identity identity, after;
		struct unwind_table table = {};
		struct diag ignored;
		int ret;

		if (!file_identify(u, file, &identity) || !file_needs_rules(u, &identity))
			continue;
		ret = opened_rules(file, budget_limit() / RULES_SHARE, &table, &ignored);
		/* The file may have changed while it was read, or the inspector may be lost. */
		if (file_identify(u, file, &after) && !memcmp(&after, &identity, sizeof(after))) {
			python_learn(u, file, &identity, &table);
			batch_add(u, &b, &identity, &table, ret);
			stack_note_room(file->facts.name, "unwind rules",
					b.fds[b.count - 1] == -ENOMEM);
		}
		unwind_table_free(&table);
	}
	return batch_install(u, &b);
}

/* Every process has the same vDSO as the daemon, unless the kernel was started with vdso=0. */
static int vdso_learn(struct unwinder *u)
{
	const Elf64_Ehdr *image = (const void *)getauxval(AT_SYSINFO_EHDR);
	size_t size = image ? image->e_shoff + (size_t)image->e_shnum * image->e_shentsize : 0;
	const char *signal_return =
		image ? memmem(image, size, ARCH_SIGNAL_RETURN, SIGNAL_RETURN_SIZE) : NULL;
	int fd = memfd_create("vdso", MFD_CLOEXEC);
	struct unwind_table table = {};
	struct batch b = {};

	if (write(fd, image, size) == (ssize_t)size)
		batch_add(u, &b, &(struct file_identity){ .size = VDSO_FAKE_SIZE }, &table,
			  unwind_table_make(fd, budget_limit() / RULES_SHARE,
					    signal_return ? signal_return - (const char *)image : 0,
					    &table));
	unwind_table_free(&table);
	fd_close(&fd);
	return batch_install(u, &b) ? 0 : -ENOMEM;
}

static int shared_fill(struct walk_shared *shared, struct kernel *k, struct diag *d)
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
	return walk_offsets_find(k, &shared->offsets, d);
}

static int maps_open(struct unwinder *u, struct diag *d)
{
	size_t each = hash_element_bytes(sizeof(struct file_identity), sizeof(u64));
	LIBBPF_OPTS(bpf_map_create_opts, options);
	struct walk_maps *m = &u->maps;

	if (charge_add(&u->charge, hash_map_bytes(FILES_MAX) + FILES_MAX * each, "user stacks",
		       d) ||
	    shared_open(&m->shared, "tracefs_walks", sizeof(struct walk_shared), d) ||
	    shared_open(&u->own_walk, "tracefs_walk", sizeof(struct own_walk), d))
		return diag_code(d);
	u->blank_fd = pages_create(1, d);
	if (u->blank_fd < 0)
		return u->blank_fd;
	options.inner_map_fd = u->blank_fd;
	m->files_fd = bpf_map_create(BPF_MAP_TYPE_HASH_OF_MAPS, "tracefs_files",
				     sizeof(struct file_identity), sizeof(u32), FILES_MAX,
				     &options);
	if (m->files_fd < 0)
		return system_refused(d, m->files_fd, "cannot create a BPF map");
	m->questions_fd =
		map_create(BPF_MAP_TYPE_RINGBUF, "tracefs_asked", 0, 0, getpagesize(), 0, d);
	return min(m->questions_fd, 0);
}

static int python_maps_open(struct walk_maps *m, int epoll_fd, struct diag *d)
{
	size_t each = hash_element_bytes(sizeof(struct file_identity), sizeof(struct python_build));
	struct python_shared *shared;
	int ret;

	if (shared_open(&m->python, "tracefs_python", sizeof(*shared), d) ||
	    charge_add(&m->python.charge,
		       hash_map_bytes(PYTHONS_MAX) + PYTHONS_MAX * each + PYTHON_RING_BYTES,
		       "user stacks", d))
		return diag_code(d);
	m->pythons_fd = map_create(BPF_MAP_TYPE_HASH, "tracefs_pythons",
				   sizeof(struct file_identity), sizeof(struct python_build),
				   PYTHONS_MAX, 0, d);
	m->names_fd =
		map_create(BPF_MAP_TYPE_RINGBUF, "tracefs_names", 0, 0, PYTHON_RING_BYTES, 0, d);
	if (m->pythons_fd < 0 || m->names_fd < 0)
		return diag_code(d);
	shared = m->python.memory;
	ret = getrandom(&shared->seed, sizeof(u64), GRND_INSECURE) < 0 ?
		      -errno :
		      python_names_open(m->names_fd, shared->sent, epoll_fd);
	return ret ? system_refused(d, ret, "cannot prepare for user stacks") : 0;
}

static int unwinder_open(struct unwinder *u, struct kernel *k, struct diag *d)
{
	union unwind_page blank;

	if (maps_open(u, d) || shared_fill(u->maps.shared.memory, k, d))
		return diag_code(d);
	/* Each row of the blank page leads to a page that does not exist. */
	memset(&blank, 0xff, sizeof(blank));
	if (bpf_map_update_elem(u->blank_fd, &(u32){ 0 }, &blank, 0))
		return diag_errno(d, errno, "cannot fill a BPF map");
	u->identify_fd = program_load_walk(&u->maps, u->own_walk.fd, d);
	if (u->identify_fd < 0)
		return u->identify_fd;
	return vdso_learn(u) ? diag_no_memory(d) : 0;
}

int unwinder_new(struct kernel *k, int epoll_fd, struct unwinder **out, struct diag *d)
{
	struct unwinder *u = malloc(sizeof(*u));

	if (!u)
		return diag_no_memory(d);
	*u = (struct unwinder){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.maps = { .files_fd = -1, .questions_fd = -1, .pythons_fd = -1, .names_fd = -1 },
		.identify_fd = -1,
		.blank_fd = -1
	};
	if (unwinder_open(u, k, d) || python_maps_open(&u->maps, epoll_fd, d)) {
		unwinder_free(u);
		return diag_code(d);
	}
	*out = u;
	return 0;
}

void unwinder_free(struct unwinder *u)
{
	if (!u)
		return;
	/* The analyser cannot tell that uthash's first item has no "prev". */
	while (u->files)
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc) */
		file_forget(u, u->files);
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

const struct walk_maps *unwinder_maps(const struct unwinder *u)
{
	return &u->maps;
}
