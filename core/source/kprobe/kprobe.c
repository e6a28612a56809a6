// SPDX-License-Identifier: GPL-2.0-only
/* Kprobes: through a kernel event, or many at once through a multi link. */
#include <bpf/bpf.h>
#include <stdio.h>

#include "kernel/system.h"
#include "source/hooks.h"

#define DEFAULT_MAXACTIVE 1024
/* Events are armed and removed one site at a time, with a grace period each. */
#define EVENT_SITES_PREFERRED 16

static u32 maxactive_of(const struct plan *plan)
{
	return plan->def->is_return ? plan->def->maxactive ?: DEFAULT_MAXACTIVE : 0;
}

static bool kernel_has_multi(struct kernel *kernel)
{
	return kernel_function(kernel, NULL, "register_fprobe_ips").btf_id;
}

static bool wants_multi(const struct plan *plan, const struct attacher *a)
{
	const struct definition *def = plan->def;
	/* The link shares this many return slots among its sites. */
	size_t slots = plan->site_count * a->maps->cpu_count * 2;

	return plan->site_count > EVENT_SITES_PREFERRED && !def->actions.run_object &&
	       !def->offset && slots >= maxactive_of(plan) && kernel_has_multi(a->kernel);
}

int kprobe_prepare(struct unit *u, struct attacher *a, struct diag *d)
{
	if (wants_multi(u->plan, a))
		u->maps.kind.attach_type = BPF_TRACE_KPROBE_MULTI;
	return 0;
}

const char *kprobe_refusal(int error)
{
	switch (abs(error)) {
	case EILSEQ:
		return "is not at the start of an instruction";
	case EINVAL:
		return "is where the kernel allows no probe: on its blacklist, notrace, or an instruction that it patches";
	case ENOENT:
		return "is no longer in the kernel";
	case EBUSY:
		return "is held by a live patch or another tracer";
	default:
		return strerrordesc_np(abs(error)) ?: "was refused";
	}
}

static int refusal_explain(const struct unit *u, int error, struct diag *d)
{
	struct text site = {};

	site_print(&u->plan->sites[0], HOOK_KPROBE, &site);
	if (error == -EILSEQ || error == -EINVAL || error == -ENOENT || error == -EBUSY)
		diag_set(d, error == -EILSEQ ? EINVAL : -error, u->plan->def->target_column,
			 "%s %s", text_string(&site), kprobe_refusal(error));
	else if (error == -EINTR)
		diag_set(d, EINTR, 0, "interrupted");
	else
		system_refused(d, error, "the kernel refused the kprobe");
	text_free(&site);
	return diag_code(d);
}

static u64 text_start_find(struct kernel *kernel)
{
	const struct ksym *start = NULL;
	struct diag ignored;
	struct ksyms *all;

	if (!kernel_symbols(kernel, &all, &ignored))
		start = ksyms_named(all, "_stext");
	return start ? start->address : 0;
}

/* The first site settles how many of the fields this kernel can take. */
static int site_define(struct unit *u, struct attacher *a, const struct site *site, bool first)
{
	enum kprobe_fields fields = first ? FIELDS_ALL : u->event_fields;
	int ret;

	if (site->by_address && !a->group.text_start)
		a->group.text_start = text_start_find(a->kernel);
	for (;; fields++) {
		ret = kprobe_define(&a->group, &u->event, u->plan, site, maxactive_of(u->plan),
				    fields);
		if (!first || fields == FIELDS_NONE ||
		    (ret != -EINVAL && ret != -E2BIG && ret != -ENOENT))
			break;
	}
	u->event_fields = fields;
	if (!ret && plan_needs_entry(u->plan))
		ret = kprobe_define(&a->group, &u->entry_event, u->plan, site, 0, FIELDS_NONE);
	return ret;
}

static int sites_define(struct unit *u, struct attacher *a, bool fresh, struct diag *d)
{
	size_t defined = 0;

	for (size_t i = 0; i < u->plan->site_count; i++) {
		if (load_acquire(a->cancelled))
			return refusal_explain(u, -EINTR, d);
		u->refusals[i] = -site_define(u, a, &u->plan->sites[i], fresh && !defined);
		defined += !u->refusals[i];
	}
	return defined ? 0 : refusal_explain(u, -u->refusals[0], d);
}

static int events_define(struct unit *u, struct attacher *a, const char *name, struct diag *d)
{
	int ret = name ? kprobe_name_check(&a->group, u->plan->def, name, d) : 0;

	if (ret)
		return ret;
	u->event = kprobe_path(&a->group, name);
	if (plan_needs_entry(u->plan))
		u->entry_event = kprobe_path(&a->group, NULL);
	return sites_define(u, a, true, d);
}

int kprobe_check(struct unit *u, struct attacher *a, struct diag *d)
{
	/* Among many sites some will do, and to ask would take long. */
	return u->plan->site_count > EVENT_SITES_PREFERRED ? 0 : events_define(u, a, NULL, d);
}

static int multi_attach(struct unit *u, int program_fd, u32 flags)
{
	const struct plan *plan = u->plan;
	unsigned long *addresses = calloc(plan->site_count, sizeof(*addresses));
	LIBBPF_OPTS(bpf_link_create_opts, options, .kprobe_multi.flags = flags,
		    .kprobe_multi.addrs = addresses);
	int fd;

	if (!addresses)
		return -ENOMEM;
	for (size_t i = 0; i < plan->site_count; i++)
		if (!u->refusals[i])
			addresses[options.kprobe_multi.cnt++] = plan->sites[i].address;
	fd = bpf_link_create(program_fd, 0, BPF_TRACE_KPROBE_MULTI, &options);
	free(addresses);
	u->multi_fd = fd;
	return unit_link_add(u, fd);
}

/* Returns whether it found a site to leave out. */
static bool untraceable_refuse(struct unit *u, struct kernel *kernel)
{
	struct diag ignored;
	struct ksyms *all;
	bool found = false;

	if (kernel_symbols(kernel, &all, &ignored))
		return false;
	for (size_t i = 0; i < u->plan->site_count; i++) {
		const struct ksym *symbol = ksyms_find(all, u->plan->sites[i].address);

		if (symbol && kernel_forbids(kernel, symbol, CERTAIN)) {
			u->refusals[i] = EINVAL;
			found = true;
		}
	}
	return found;
}

/* One site without a hook fails the whole link, and a glob may have let one pass. */
static int multi_attach_possible(struct unit *u, struct attacher *a, int program_fd, u32 flags)
{
	int ret = multi_attach(u, program_fd, flags);

	if (ret == -EINVAL && untraceable_refuse(u, a->kernel))
		ret = multi_attach(u, program_fd, flags);
	return ret;
}

int kprobe_attach(struct unit *u, struct attacher *a, const char *name, struct diag *d)
{
	bool entry = plan_needs_entry(u->plan);
	int ret;

	/* The entry first, so that every return that is seen has had one. */
	if (u->maps.kind.attach_type == BPF_TRACE_KPROBE_MULTI) {
		ret = (entry ? multi_attach_possible(u, a, u->entry_fd, 0) : 0) ?:
			      multi_attach_possible(
				      u, a, u->main_fd,
				      u->plan->def->is_return ? BPF_F_KPROBE_MULTI_RETURN : 0);
		return ret ? system_refused(d, ret, "the kernel refused the kprobes") : 0;
	}
	ret = events_define(u, a, name, d);
	if (ret)
		return ret;
	ret = (entry ? unit_event_attach(u, kprobe_id(&a->group, &u->entry_event), u->entry_fd) : 0) ?:
		      unit_event_attach(u, kprobe_id(&a->group, &u->event), u->main_fd);
	return ret ? system_refused(d, ret, "cannot arm the kprobe") : 0;
}

bool unit_can_host(const struct unit *host, const struct plan *plan)
{
	return host->event.text[0] && plan->hook == HOOK_KPROBE &&
	       plan->site_count <= EVENT_SITES_PREFERRED &&
	       streq(host->plan->signature, plan->signature);
}

int unit_attach_to(struct unit *u, const struct unit *host, struct attacher *a, struct diag *d)
{
	int ret;

	u->event = host->event;
	u->entry_event = host->entry_event;
	u->event_fields = host->event_fields;
	ret = sites_define(u, a, false, d);
	u->hosted = true;
	/* They stay the host's to remove. */
	u->event = u->entry_event = (struct event_path){};
	return ret;
}

u64 kprobe_multi_missed(int link_fd)
{
	/* struct bpf_link_info as of Linux 6.7; older kernels leave it zero. */
	struct {
		u32 type, id, program_id;
		u64 addresses;
		u32 count, flags;
		u64 missed;
	} info = {};
	u32 size = sizeof(info);

	return bpf_obj_get_info_by_fd(link_fd, &info, &size) ? 0 : info.missed;
}
