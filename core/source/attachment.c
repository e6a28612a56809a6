// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <sys/ioctl.h>

#include "kernel/modules.h"
#include "kernel/system.h"
#include "source/hooks.h"

#define UPROBE_TYPE "/sys/bus/event_source/devices/uprobe/type"
#define UPROBE_RETURN 1
#define UPROBE_SEMAPHORE_SHIFT 32

int unit_link_add(struct unit *u, int fd)
{
	int *link = fd < 0 ? NULL : vec_push(&u->links);

	if (link)
		*link = fd;
	else if (fd >= 0)
		close(fd);
	return link ? 0 : fd < 0 ? fd : -ENOMEM;
}

static int program_set(int fd, int program_fd)
{
	int ret = fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd) ? -errno : 0;

	if (ret)
		close(fd);
	return ret ?: fd;
}

int unit_perf_attach(struct unit *u, struct perf_event_attr *attr, int program_fd)
{
	attr->disabled = 1;
	return unit_link_add(u, program_set(perf_open_anywhere(attr), program_fd));
}

int unit_event_attach(struct unit *u, int id, int program_fd)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .config = id };
	int ret = min(id, 0);

	/*
	 * Until the main program is there, nothing clears what the user's leaves.
	 * The reset keeps that from the next hit of any probe that runs one.
	 */
	if (!ret && u->run_fd >= 0 && program_fd == u->main_fd) {
		ret = unit_perf_attach(u, &attr, u->reset_fd);
		ret = ret ?: unit_perf_attach(u, &attr, u->run_fd);
	}
	return ret ?: unit_perf_attach(u, &attr, program_fd);
}

static int tracepoint_attach(struct unit *u, struct attacher *a, const char *name, struct diag *d)
{
	int ret = unit_event_attach(u, (int)u->plan->id, u->main_fd);

	return ret ? system_refused(d, ret, "the kernel refused the tracepoint") : 0;
}

static int uprobe_check(struct unit *u, struct attacher *a, struct diag *d)
{
	if (system_number(UPROBE_TYPE) >= 0)
		return 0;
	return diag_fail(
		d, EOPNOTSUPP, 0,
		"this kernel has no uprobes (CONFIG_UPROBE_EVENTS); the nearest is a c probe with $ustack");
}

static int uprobe_attach(struct unit *u, struct attacher *a, const char *name, struct diag *d)
{
	const struct definition *def = u->plan->def;
	struct perf_event_attr attr = {
		.type = system_number(UPROBE_TYPE),
		.config = def->semaphore << UPROBE_SEMAPHORE_SHIFT,
		.uprobe_path = (u64)def->scope,
		.probe_offset = u->plan->sites[0].offset,
	};
	int ret = uprobe_check(u, a, d);

	if (ret)
		return ret;
	if (plan_needs_entry(u->plan))
		ret = unit_perf_attach(u, &attr, u->entry_fd);
	attr.config |= def->is_return ? UPROBE_RETURN : 0;
	ret = ret ?: unit_perf_attach(u, &attr, u->main_fd);
	return ret ? system_refused(d, ret, "the kernel refused the uprobe") : 0;
}

static int fentry_prepare(struct unit *u, struct attacher *a, struct diag *d)
{
	const char *module = u->plan->sites[0].scope;
	struct program_kind *kind = &u->maps.kind;

	kind->attach_type = u->plan->def->is_return ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY;
	kind->attach_btf_id = u->plan->id;
	kind->attach_btf_fd = module ? module_btf_open(module) : 0;
	return kind->attach_btf_fd < 0 ?
		       diag_errno(d, kind->attach_btf_fd, "cannot open the BTF of %s", module) :
		       0;
}

static int fentry_attach(struct unit *u, struct attacher *a, const char *name, struct diag *d)
{
	int ret = plan_needs_entry(u->plan) ?
			  unit_link_add(u, bpf_raw_tracepoint_open(NULL, u->entry_fd)) :
			  0;

	ret = ret ?: unit_link_add(u, bpf_raw_tracepoint_open(NULL, u->main_fd));
	return ret ? system_refused(d, ret, "the kernel refused the fentry probe") : 0;
}

static int clock_start(struct unit *u, int cpu)
{
	const struct definition *def = u->plan->def;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = NSEC_PER_SEC / def->offset,
	};

	if (def->actions.one_cpu && def->actions.cpu != (u64)cpu)
		return 0;
	u->clock_fds[cpu] = program_set(perf_open(&attr, -1, cpu), u->main_fd);
	return min(u->clock_fds[cpu], 0);
}

static int clock_attach(struct unit *u, struct attacher *a, const char *name, struct diag *d)
{
	int count = a->maps->cpu_count, ret = 0;

	u->clock_fds = malloc(count * sizeof(*u->clock_fds));
	if (!u->clock_fds)
		return diag_no_memory(d);
	memset(u->clock_fds, -1, count * sizeof(*u->clock_fds));
	for (int cpu = 0; !ret && cpu < count; cpu++)
		ret = a->online[cpu] ? clock_start(u, cpu) : 0;
	return ret ? system_refused(d, ret, "cannot start the clock") : 0;
}

void unit_cpu_changed(struct unit *u, struct attacher *a, int cpu)
{
	if (!u->clock_fds)
		return;
	/* A per-CPU perf event stays dead when its CPU returns. */
	fd_close(&u->clock_fds[cpu]);
	if (a->online[cpu])
		clock_start(u, cpu);
}

static const struct hook_ops hooks[] = {
	[HOOK_KPROBE] = { kprobe_prepare, kprobe_check, kprobe_attach, BPF_PROG_TYPE_KPROBE },
	[HOOK_UPROBE] = { NULL, uprobe_check, uprobe_attach, BPF_PROG_TYPE_KPROBE },
	[HOOK_FENTRY] = { fentry_prepare, NULL, fentry_attach, BPF_PROG_TYPE_TRACING },
	[HOOK_TRACEPOINT] = { NULL, NULL, tracepoint_attach, BPF_PROG_TYPE_TRACEPOINT },
	[HOOK_CLOCK] = { NULL, NULL, clock_attach, BPF_PROG_TYPE_PERF_EVENT },
};

int unit_init(struct unit *u, const struct plan *plan, const struct plan_maps *maps, struct diag *d)
{
	*u = (struct unit){
		.plan = plan,
		.maps = *maps,
		.main_fd = -1,
		.entry_fd = -1,
		.run_fd = -1,
		.reset_fd = -1,
		.multi_fd = -1,
		.refusals = calloc(plan->site_count, sizeof(*u->refusals)),
	};
	u->maps.entries_fd = -1;
	u->maps.kind = (struct program_kind){
		.name = "tracefs_probe",
		.type = hooks[plan->hook].type,
		.kfunc_btf_fd = maps->mount->outlet.kfunc ? maps->mount->outlet.btf_fd : 0,
	};
	return u->refusals ? 0 : diag_no_memory(d);
}

static int entry_load(struct unit *u, struct diag *d)
{
	struct plan_maps maps;

	u->maps.entries_fd = entries_map_create(u->plan, u->maps.mount->cpu_count, d);
	if (u->maps.entries_fd < 0)
		return u->maps.entries_fd;
	maps = u->maps;
	maps.kind.name = "tracefs_entry";
	if (u->plan->hook == HOOK_FENTRY)
		maps.kind.attach_type = BPF_TRACE_FENTRY;
	u->entry_fd = program_load_entry(u->plan, &maps, d);
	return min(u->entry_fd, 0);
}

static int unit_load(struct unit *u, struct attacher *a, struct diag *d)
{
	const struct hook_ops *hook = &hooks[u->plan->hook];
	int ret;

	if (u->main_fd >= 0)
		return 0;
	ret = hook->prepare ? hook->prepare(u, a, d) : 0;
	if (!ret && plan_needs_entry(u->plan))
		ret = entry_load(u, d);
	if (!ret && u->run_fd >= 0 && u->reset_fd < 0) {
		u->reset_fd = program_load_reset(u->plan, &u->maps, d);
		ret = min(u->reset_fd, 0);
	}
	if (!ret)
		ret = u->main_fd = program_load_main(u->plan, &u->maps, d);
	/* The programs hold these now. */
	fd_close(&u->maps.entries_fd);
	if (u->maps.kind.attach_btf_fd > 0)
		fd_close(&u->maps.kind.attach_btf_fd);
	return min(ret, 0);
}

static int fallback_suggest(const struct unit *u, struct attacher *a, int ret, struct diag *d)
{
	if (ret && ret != -ENOMEM && u->plan->hook == HOOK_FENTRY)
		diag_append(d, "; the nearest to an f probe here is %s",
			    a->group.fd >= 0 ? "a p or r probe" :
					       "a tracepoint, from the file \"events\"");
	return ret;
}

int unit_check(struct unit *u, struct attacher *a, struct diag *d)
{
	const struct hook_ops *hook = &hooks[u->plan->hook];

	return fallback_suggest(u, a,
				unit_load(u, a, d)  ?:
					hook->check ? hook->check(u, a, d) :
						      0,
				d);
}

int unit_attach(struct unit *u, struct attacher *a, const char *name, struct diag *d)
{
	return fallback_suggest(
		u, a, unit_load(u, a, d) ?: hooks[u->plan->hook].attach(u, a, name, d), d);
}

u64 program_missed(int fd)
{
	struct bpf_prog_info info = {};
	u32 size = sizeof(info);

	return fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &size) ? 0 : info.recursion_misses;
}

u64 unit_missed(const struct unit *u, const char *misses)
{
	/* What the entry program misses shows at the return, which counts it. */
	return program_missed(u->main_fd) +
	       (u->multi_fd >= 0 ? kprobe_multi_missed(u->multi_fd) : 0) +
	       (u->event.text[0] ? kprobe_misses(misses, &u->event) : 0);
}

void unit_sites_print(const struct unit *u, struct text *out)
{
	const struct plan *plan = u->plan;

	for (size_t i = 0; i < plan->site_count; i++) {
		const struct site *site = &plan->sites[i];
		bool waiting = plan->hook == HOOK_KPROBE && !site->address &&
			       !module_is_loaded(site->scope);

		text_puts(out, u->refusals[i] ? "skipped " : waiting ? "waiting " : "attached ");
		site_print(site, plan->hook, out);
		if (u->refusals[i])
			text_printf(out, " %s", kprobe_refusal(u->refusals[i]));
		else if (waiting)
			text_puts(out, " for its module to load");
		text_putc(out, '\n');
	}
	if (u->multi_fd >= 0)
		text_puts(
			out,
			"note these sites share a kprobe-multi link, and have no kernel event for perf\n");
	else if (u->event.text[0] && !streq(strchr(u->event.text, '/') + 1, plan->def->name))
		text_printf(out,
			    "note these sites fetch differently, so their kernel event is %s\n",
			    u->event.text);
}

void unit_detach(struct unit *u, struct attacher *a)
{
	while (u->links.count)
		close(u->links.items[--u->links.count]);
	u->multi_fd = -1;
	for (int cpu = 0; u->clock_fds && cpu < a->maps->cpu_count; cpu++)
		fd_close(&u->clock_fds[cpu]);
	free(u->clock_fds);
	u->clock_fds = NULL;
	if (u->event.text[0])
		kprobe_remove(&a->group, &u->event);
	if (u->entry_event.text[0])
		kprobe_remove(&a->group, &u->entry_event);
	u->event = u->entry_event = (struct event_path){};
}

void unit_free(struct unit *u)
{
	fd_close(&u->main_fd);
	fd_close(&u->entry_fd);
	fd_close(&u->reset_fd);
	vec_free(&u->links);
	free(u->refusals);
}
