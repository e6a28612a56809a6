// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <sys/ioctl.h>

#include "bpf/programs.h"
#include "kernel/system.h"
#include "source/attachment.h"

/* Each function gets this many calls, since a task can be inside several. Only a few count. */
#define CALLS_PER_FUNCTION 8192
#define FUNCTIONS_COUNTED 4
/* An LRU map sets this many aside for each CPU. */
#define CALLS_PER_CPU 128
#define CACHE_LINE 64

static void calls_close(struct calls *calls)
{
	fd_close(&calls->sweeper_fd);
	span_map_close(&calls->maps);
}

/* The first attachment that needs the maps of calls opens them for its whole target. */
static int calls_provide(const struct attachment *a, const struct arming *arming, struct diag *d)
{
	const struct host_maps *host = arming->maps.instance->host;
	struct resolution *all = arming->resolution;
	struct span_maps *m = &all->calls.maps;
	/* A longjmp() leaves entries of a live task behind, which only an LRU map drops. */
	int type = a->hook.takes_lru ? BPF_MAP_TYPE_LRU_HASH : BPF_MAP_TYPE_HASH, ret;
	size_t entry_bytes = sizeof(struct call_entry) + a->plan->saved_count * sizeof(u64);
	size_t saved_count = 0, function_count = 0, room = (size_t)CALLS_PER_CPU * host->cpu_count;

	if (m->fd >= 0 && m->value_size >= entry_bytes)
		return 0;
	/* A later module's function may save more arguments. Earlier programs keep their maps. */
	calls_close(&all->calls);
	for_each_attachment(each, all) {
		saved_count = max(saved_count, each->plan->saved_count);
		function_count += a->hook.traps_fd ? each->site_count : 1;
	}
	room += CALLS_PER_FUNCTION * min(function_count, FUNCTIONS_COUNTED);
	m->key_size = sizeof(struct call_key);
	m->value_size = sizeof(struct call_entry) + saved_count * sizeof(u64);
	m->slot_size = ALIGN(m->key_size + m->value_size, CACHE_LINE);
	m->is_swept = host->task.stack && !a->hook.owner;
	ret = span_map_open(m, type, room, "the calls in progress", d);
	if (!ret)
		ret = shared_open(&m->slots, "tracefs_slots", m->slot_size << CALL_SLOTS_LOG, d);
	if (!ret && m->is_swept)
		ret = all->calls.sweeper_fd = calls_sweep_on_exits(host, m, d);
	if (ret < 0)
		calls_close(&all->calls);
	return min(ret, 0);
}

/* A user's program goes in as it is, unless a return must first be matched with its entry. */
static int handover_load(struct attachment *a, const struct program_spec *spec, struct diag *d)
{
	int fd;

	if (!a->hook.joins_ways) {
		fd = fcntl(a->hook.handover_fd, F_DUPFD_CLOEXEC, 0);
		return fd < 0 ? diag_errno(d, errno, "cannot attach the program") : fd;
	}
	fd = map_create(BPF_MAP_TYPE_PROG_ARRAY, "tracefs_next", sizeof(u32), sizeof(u32), 1, 0, d);
	if (fd < 0)
		return fd;
	/* The kernel empties such a map once no descriptor is left for it. */
	if (link_add(a, fd) || bpf_map_update_elem(fd, &(u32){ 0 }, &a->hook.handover_fd, 0))
		return diag_errno(d, errno, "cannot attach the program");
	return program_load_handover(spec, fd, d);
}

static int programs_load(struct attachment *a, const struct arming *arming, struct diag *d)
{
	const struct program_spec spec = { a->plan, &a->hook, &arming->maps,
					   &arming->resolution->calls.maps };

	if (plan_needs_entry(a->plan) || a->hook.joins_ways) {
		if (calls_provide(a, arming, d))
			return diag_code(d);
		a->entry_fd = program_load_entry(&spec, d);
		if (a->entry_fd < 0)
			return a->entry_fd;
	}
	if (a->run_fd >= 0) {
		a->reset_fd = program_load_reset(&spec, d);
		if (a->reset_fd < 0)
			return a->reset_fd;
	}
	a->main_fd = a->hook.handover_fd ? handover_load(a, &spec, d) : program_load_main(&spec, d);
	return min(a->main_fd, 0);
}

/* The count is read first, so that an unload after the check leaves the two unequal. */
void attachment_uses_confirm(struct attachment *a)
{
	struct unload_counts *counts = a->unloads.memory;
	u64 unloads;

	if (!counts)
		return;
	unloads = load_acquire(&counts->unloads);
	for (const struct module_use *use = a->uses.of; use < a->uses.of + a->uses.count; use++)
		if (!use->generation || use->generation != module_generation(use->name))
			return;
	store_release(&counts->checked, unloads);
}

static int unloads_watch(struct attachment *a, struct kernel *kernel, struct diag *d)
{
	if (!a->uses.count)
		return 0;
	if (shared_open(&a->unloads, "tracefs_unloads", sizeof(struct unload_counts), d))
		return diag_code(d);
	((struct unload_counts *)a->unloads.memory)->unloads = 1;
	for (size_t i = 0; i < a->uses.count; i++) {
		int link = unloads_follow(kernel, a->uses.of[i].name, &a->unloads, d);

		if (link < 0)
			return link;
		a->unload_links[a->unload_link_count++] = link;
	}
	a->hook.unloads_fd = a->unloads.fd;
	attachment_uses_confirm(a);
	return 0;
}

void attachment_unload(struct attachment *a)
{
	while (a->unload_link_count)
		close(a->unload_links[--a->unload_link_count]);
	shared_close(&a->unloads);
	fd_close(&a->main_fd);
	fd_close(&a->entry_fd);
	fd_close(&a->reset_fd);
	charge_release(&a->charge);
}

static int attachment_load(struct attachment *a, const struct arming *arming, struct diag *d)
{
	const struct ring_access *rings = &arming->maps.instance->rings;
	const struct source *source = a->def->source;
	int ret;

	if (a->main_fd >= 0)
		return 0;
	ret = source->prepare(a, arming, d);
	if (ret || !a->plan)
		return ret;
	a->hook.kind.name = "tracefs_probe";
	a->hook.kind.kfunc_btf_fd = rings->by_kfunc ? rings->btf_fd : 0;
	ret = unloads_watch(a, arming->attacher->kernel, d);
	ret = ret ?: (source->load_all ?: programs_load)(a, arming, d);
	if (!ret) {
		size_t bytes = program_bytes(a->main_fd) + program_bytes(a->entry_fd) +
			       program_bytes(a->reset_fd);

		bytes += source->sites_bytes ? source->sites_bytes(a, arming->attacher) :
					       a->site_count * SITE_BYTES;
		ret = charge_add(&a->charge, bytes, "the probe", d);
	}
	if (ret)
		attachment_unload(a);
	/* The programs now hold the module's BTF. */
	if (a->hook.kind.attach_btf_fd > 0)
		fd_close(&a->hook.kind.attach_btf_fd);
	return ret;
}

int attachment_attach(struct attachment *a, const struct arming *arming, struct diag *d)
{
	const struct source *source = a->def->source;
	typeof(source->attach) step = arming->is_trial ? source->check : source->attach;
	int ret = source->join && !arming->is_trial ? source->join(a, arming, d) : 0;

	if (!ret && !a->hosted) {
		ret = attachment_load(a, arming, d);
		if (!ret && step)
			ret = step(a, arming, d);
		if (ret && ret != -ENOMEM && source->advise)
			source->advise(arming->attacher, d);
	}
	a->is_attached = !ret;
	if (!ret)
		a->refusal = NULL;
	return ret;
}

void attachment_detach(struct attachment *a, const struct attacher *attacher)
{
	/* One that is attached has a refusal only while its module lacks the function. */
	if (a->is_attached && !a->is_retired)
		a->refusal = NULL;
	a->is_attached = a->follows_names = false;
	/* The links close in reverse order, so that no return is seen without its entry. */
	while (a->links.count)
		close(a->links.items[--a->links.count]);
	if (a->def->source->detach)
		a->def->source->detach(a, attacher);
}

size_t resolution_site_count(const struct resolution *resolution)
{
	size_t count = 0;

	for_each_attachment(a, resolution)
		count += a->site_count;
	return count;
}

void resolution_files_close(struct resolution *resolution)
{
	probed_file_close(&resolution->file);
	for (size_t i = 0; i < resolution->library_count; i++)
		probed_file_close(&resolution->libraries[i]);
}

void attachment_release(struct attachment *a)
{
	attachment_unload(a);
	vec_free(&a->links);
	if (a->def->source->release)
		a->def->source->release(a);
}

void resolution_release(struct resolution *resolution)
{
	for_each_attachment(a, resolution)
		attachment_release(a);
	calls_close(&resolution->calls);
	resolution_files_close(resolution);
}

u64 attachment_missed(const struct attachment *a, const char *event_misses)
{
	const struct source *source = a->def->source;

	/* What the entry's program misses shows at the return, which counts it. */
	return program_missed(a->main_fd) + (source->missed ? source->missed(a, event_misses) : 0);
}

int link_add(struct attachment *a, int fd)
{
	if (fd < 0 || !vec_add(&a->links, fd))
		return min(fd, 0);
	close(fd);
	return -ENOMEM;
}

int perf_program_set(int fd, int program_fd)
{
	int event __cleanup(fd_close) = fd;

	return fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd) ? -errno : fd_take(&event);
}

/* Opens the event disabled, which is enough for its program to run. */
static int perf_attach(struct attachment *a, int id, int program_fd)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .config = id, .disabled = 1 };

	return link_add(a, perf_program_set(perf_open_anywhere(&attr), program_fd));
}

int event_attach(struct attachment *a, int id, int program_fd)
{
	int ret = 0;

	if (id < 0)
		return id;
	/*
	 * Until the main program is attached, nothing clears what the user's program leaves. The
	 * reset program keeps such leftovers from the next hit of any probe with a "run".
	 */
	if (a->run_fd >= 0 && program_fd == a->main_fd)
		ret = perf_attach(a, id, a->reset_fd) ?: perf_attach(a, id, a->run_fd);
	return ret ?: perf_attach(a, id, program_fd);
}

int attach_refused(struct diag *d, int error, const char *what)
{
	if (error != -E2BIG)
		return system_refused(d, error, what);
	return diag_fail(d, E2BIG, 0,
			 "%s: it has the kernel's limit of %d programs already, "
			 "from all tracers together",
			 what, LIMIT_EVENT_PROGRAMS);
}
